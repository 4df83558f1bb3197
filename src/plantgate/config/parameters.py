"""One parameter of a tool, in JSON Schema's words. Built-in tools declare theirs the same way."""

from typing import Literal

from plantgate.config.base import Section
from plantgate.core.caller import Scalar


class Parameter(Section):
    type: Literal["string", "integer", "number", "boolean", "asset"] = "string"
    description: str | None = None
    default: Scalar | None = None
    required: bool | None = None
    """By default, a parameter is required unless it has a default."""
    enum: tuple[Scalar, ...] | None = None
    minimum: int | float | None = None
    maximum: int | float | None = None
    minLength: int | None = None
    maxLength: int | None = None
    pattern: str | None = None
    format: Literal["date", "date-time"] | None = None

    @property
    def is_required(self) -> bool:
        return self.default is None if self.required is None else self.required
