"""One table of a `files` source."""

import codecs
from typing import Any, Literal

from pydantic import Field, GetJsonSchemaHandler, field_validator, model_validator
from pydantic_core import CoreSchema

from plantgate.config.base import ConfigPath, Section


class FileTable(Section):
    """Everything but `path` is found from the file. The other keys settle what a file leaves open."""

    path: ConfigPath
    """A file or a glob."""
    time_format: str | None = None
    """How dates are spelled, in strptime codes. `excel` for a spreadsheet's day numbers."""
    missing: tuple[str | int | float, ...] = ()
    """Values that mean "no reading"."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between cells."""
    encoding: str | None = None
    """The text encoding, such as cp1251."""
    header_line: int | None = Field(default=None, ge=0, le=1000)
    """The line that holds the column names, from 1. 0 for none."""
    sheet: str | None = None
    """A workbook's sheet."""
    text: tuple[str, ...] = ()
    """Columns to keep as text, exactly as written."""
    file_column: str | None = Field(default=None, min_length=1)
    """Adds a column of this name that holds each row's file name, without its ending."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        # `properties` and `required` say nothing about a string, so the path alone passes too.
        described = handler(schema)
        handler.resolve_ref_schema(described)["type"] = ["string", "object"]
        return described

    @field_validator("time_format")
    @classmethod
    def _in_codes(cls, spelling: str | None) -> str | None:
        if spelling not in (None, "excel") and "%" not in str(spelling):
            raise ValueError(f'{spelling!r} is no time format. Use strptime codes, such as "%d/%m/%Y %H:%M".')
        return spelling

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding. Use a name such as utf-8 or cp1251.") from None
        return name and codecs.lookup(name).name
