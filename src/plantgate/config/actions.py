"""The `actions` section."""

from typing import Any, Literal

from pydantic import Field

from plantgate.config.base import Name, Section
from plantgate.config.parameters import Parameter
from plantgate.config.requests import WriteRequest


class Precondition(Section):
    source: str
    sql: str
    message: str


class Run(Section):
    source: str
    topic: str | None = None
    payload: Any = None
    request: WriteRequest | None = None
    sql: str | None = None


class ActionSettings(Section):
    description: str
    parameters: dict[Name, Parameter] = Field(default_factory=dict)
    effect: str
    require: tuple[Precondition, ...] = ()
    approval: Literal["person", "second_person"] = "person"
    run: Run
