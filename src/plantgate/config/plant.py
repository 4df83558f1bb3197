"""The `plant` section: the user's tables under the agreed column names."""

import re
from datetime import timedelta
from typing import Literal

from pydantic import Field

from plantgate.config.base import Duration, Section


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


class PlantSettings(Section):
    assets: Mapped | None = None
    thresholds: Mapped | None = None
    telemetry: tuple[Telemetry, ...] = ()
    live: tuple[Live, ...] = ()
    incidents: Incidents | None = None
    events: tuple[Events, ...] = ()
