"""Requests to an HTTP source."""

from typing import Any, Literal

from pydantic import Field

from plantgate.config.base import Section


class Request(Section):
    path: str
    """Below the source's URL. Each {parameter} stays one segment."""
    query: dict[str, str | int | float | bool] = Field(default_factory=dict)


class ReadRequest(Request):
    rows: str | None = None
    """The dotted path to the list of rows in the response."""


class WriteRequest(Request):
    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    body: Any = None
