"""The `tools` and `prompts` sections."""

from typing import Self

from pydantic import Field, model_validator

from plantgate.config.base import Name, Section
from plantgate.config.parameters import Parameter
from plantgate.config.requests import ReadRequest


class NamedTool(Section):
    description: str
    title: str | None = None
    source: str
    sql: str | None = None
    request: ReadRequest | None = None
    parameters: dict[Name, Parameter] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_way_to_read(self) -> Self:
        if (self.sql is None) == (self.request is None):
            raise ValueError("A tool needs either `sql` or `request`. Give exactly one.")
        return self


class Prompt(Section):
    description: str
    arguments: tuple[Name, ...] = ()
    text: str
