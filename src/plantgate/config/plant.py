"""The `plant` section: the user's tables under the agreed column names."""

import re
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from plantgate.config.base import Duration, Section
from plantgate.core.suggest import did_you_mean


class Mapped(Section):
    source: str
    sql: str
    """One SELECT that yields the agreed column names."""


class Timed(Mapped):
    epoch: Literal["s", "ms", "us", "ns"] | None = None
    """Times are numbers of this unit since 1970."""


class Telemetry(Timed):
    max_age: Duration = timedelta(minutes=15)
    """An older reading decides nothing."""
    units: dict[str, str] = Field(default_factory=dict)
    """The unit of each metric."""


class Incidents(Timed):
    id_pattern: re.Pattern[str] | None = None
    """What an incident's id looks like."""


class Events(Timed):
    margin: Duration = timedelta(hours=24)
    """How long before an incident opens, and after it closes, an event on its asset joins its timeline."""


class Live(Section):
    source: str
    topic: str | None = None
    """An MQTT topic, with {asset} and {metric} as whole segments."""
    asset: str | None = None
    """The asset, where no topic names it."""
    metrics: dict[str, str] = Field(default_factory=dict)
    """Each metric's path in a JSON payload, or its OPC UA node id."""
    units: dict[str, str] = Field(default_factory=dict)
    """The unit of each metric."""
    max_age: Duration = timedelta(minutes=15)
    """An older reading decides nothing."""

    @model_validator(mode="after")
    def _names_its_readings(self) -> Self:
        if self.topic is None:
            if not (self.asset and self.metrics):
                raise ValueError("Give a `topic` for MQTT, or `asset` and the node ids under `metrics` for OPC UA.")
            return self
        segments = self.topic.split("/")
        for segment in segments:
            if not re.fullmatch(r"\{asset\}|\{metric\}|[+#]|[^{}+#\x00]*", segment):
                raise ValueError(f"{segment!r} cannot be part of a topic. {{asset}}, {{metric}}, + and # stand alone.")
        if "#" in segments[:-1]:
            raise ValueError("# can only end a topic. Use + for one segment.")
        if max(map(segments.count, ("{asset}", "{metric}"))) > 1:
            raise ValueError("{asset} and {metric} can each stand once in a topic. Use + for other segments.")
        if ("{asset}" in segments) == bool(self.asset):
            raise ValueError("Name the asset once: put {asset} in the topic, or else give `asset`.")
        return self

    @model_validator(mode="after")
    def _units_are_of_its_metrics(self) -> Self:
        lists_them_all = self.metrics and "{metric}" not in (self.topic or "")
        for name in self.units:
            if lists_them_all and name not in self.metrics:
                fix = did_you_mean(name, self.metrics, "Add it there, or take it out.")
                raise ValueError(f"`units` names {name}, which is not under `metrics`. {fix}")
        return self


class PlantSettings(Section):
    assets: Mapped | None = None
    thresholds: Mapped | None = None
    telemetry: tuple[Telemetry, ...] = ()
    live: tuple[Live, ...] = ()
    incidents: Incidents | None = None
    events: tuple[Events, ...] = ()
