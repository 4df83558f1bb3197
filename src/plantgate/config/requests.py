"""Requests to an HTTP source."""

from typing import Literal

from pydantic import Field, JsonValue, field_validator

from plantgate.config.base import Section


class Request(Section):
    path: str
    """Below the source's URL. Each {parameter} stays one segment."""
    query: dict[str, str | int | float | bool] = Field(default_factory=dict)
    """The query string. An entry whose {parameter} was left out is not sent."""

    @field_validator("path")
    @classmethod
    def _below_the_source(cls, path: str) -> str:
        if not path.startswith("/") or path.startswith("//"):
            raise ValueError("A path starts with one slash, such as /assets/{asset_id}. The host is the source's.")
        if "?" in path or "#" in path:
            raise ValueError("A path holds no ? or #. Move the query string to the `query` key.")
        if ".." in path.split("/"):
            raise ValueError("A path stays below the source's URL. Remove the .. and shorten that URL instead.")
        return path


class ReadRequest(Request):
    rows: str | None = None
    """The dotted path to the list of rows in the response."""
    columns: tuple[str, ...] = ()
    """The fields of each row to show, as dotted paths. By default, all of them."""
    next: str | None = None
    """The dotted path to the field by which a paged API says that more rows exist."""


class WriteRequest(Request):
    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    body: JsonValue = None
    """Sent as JSON."""
