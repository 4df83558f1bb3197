"""The `tools` and `prompts` sections."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from plantgate.config.base import Name, Section
from plantgate.config.parameters import Parameter
from plantgate.config.requests import ReadRequest
from plantgate.core.suggest import did_you_mean

_PLACEHOLDER = re.compile(r"\{(\{[\w-]+\})\}|\{([A-Za-z_][\w-]*)\}")


class NamedTool(Section):
    description: str
    """Tells the model when to use the tool."""
    title: str | None = None
    """Shown to people. By default, the tool's name in words."""
    source: str
    sql: str | None = None
    """One SELECT. Each `:name` is a bound parameter."""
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
    """What the user fills in. Each is required."""
    text: str
    """Each {argument} is replaced by its value. {{word}} stands for {word} itself."""

    def filled(self, values: Mapping[str, str]) -> str:
        return _PLACEHOLDER.sub(lambda match: match[1] or values[match[2]], self.text)

    @model_validator(mode="after")
    def _placeholders_are_declared(self) -> Self:
        for _escaped, name in _PLACEHOLDER.findall(self.text):
            if name and name not in self.arguments:
                otherwise = f"Add it to `arguments`, or write {{{{{name}}}}} to keep the braces."
                fix = did_you_mean(name, self.arguments, otherwise)
                raise ValueError(f"The text uses {{{name}}}, which is not an argument. {fix}")
        return self
