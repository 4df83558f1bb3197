"""The `actions` section."""

import re
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from plantgate.config.base import Duration, Name, Section
from plantgate.config.parameters import Parameter
from plantgate.config.requests import WriteRequest

Approval = Literal["person", "second_person"]


class Precondition(Section):
    source: str
    sql: str
    """A read that must return a row, at the preview and again just before running."""
    message: str
    """What the caller is told when it returns none."""


class Run(Section):
    source: str
    topic: str | None = None
    """The MQTT topic to publish on. Each {parameter} stays inside one level."""
    payload: JsonValue = None
    """The MQTT message: text as it is, anything else as JSON."""
    request: WriteRequest | None = None
    """The HTTP request to send."""
    sql: str | None = None
    """One statement for a writable source."""

    @model_validator(mode="after")
    def _one_effect(self) -> Self:
        if sum(effect is not None for effect in (self.topic, self.request, self.sql)) != 1:
            raise ValueError("`run` needs exactly one of `topic`, `request` and `sql`.")
        if self.topic is None and self.payload is not None:
            raise ValueError("`payload` goes with `topic`. An HTTP request takes `body` inside `request`.")
        if isinstance(self.payload, str) and re.match(r'\s*(\[|\{\s*").*\{[\w-]+\}', self.payload, re.DOTALL):
            raise ValueError("A value could break out of JSON that is written as text. Write `payload` as a mapping.")
        if self.topic is not None and (not self.topic or "+" in self.topic or "#" in self.topic):
            raise ValueError("An action publishes on one topic. Write it out, without + or #.")
        return self


class ActionTerms(Section):
    """What every action states, whether the config or a Python function carries it out."""

    description: str
    title: str | None = None
    parameters: dict[Name, Parameter] = Field(default_factory=dict)
    effect: str
    """The sentence that a person approves. Each {parameter} is replaced by its value."""
    approval: Approval = "person"
    """With second_person, the approver must be someone other than the caller."""
    expires: Duration = timedelta(minutes=15)
    """How long a request waits for a decision, and then how long an approval stays good."""

    @property
    def plain_parameters(self) -> dict[str, Parameter]:
        """All but the assets, which an action resolves itself, with no guessing."""
        return {name: parameter for name, parameter in self.parameters.items() if parameter.type != "asset"}

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if taken := sorted({"idempotency_key", "action_id"} & self.parameters.keys()):
            raise ValueError(f"Every action already has `{taken[0]}`. Give this parameter another name.")
        return self


class ActionSettings(ActionTerms):
    require: tuple[Precondition, ...] = ()
    run: Run
