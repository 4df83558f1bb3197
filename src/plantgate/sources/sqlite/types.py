"""SQLite types its values and not its columns, so a column's type is judged from both."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson

from plantgate.core.query import ValueType

# The first that a declared type contains counts. From INT on, this is SQLite's own order for affinity.
_DECLARED: tuple[tuple[str, ValueType], ...] = (
    ("TIMESTAMPTZ", "timestamptz"), ("WITH TIME ZONE", "timestamptz"), ("DATETIMEOFFSET", "timestamptz"),
    ("TIMESTAMP", "timestamp"), ("DATETIME", "timestamp"), ("DATE", "date"), ("TIME", "time"), ("BOOL", "boolean"),
    ("JSON", "json"), ("UUID", "uuid"), ("INTERVAL", "interval"),
    ("INT", "integer"), ("CHAR", "text"), ("CLOB", "text"), ("TEXT", "text"), ("BLOB", "bytes"),
    ("REAL", "float"), ("FLOA", "float"), ("DOUB", "float"), ("DEC", "decimal"), ("NUMERIC", "decimal"),
)  # fmt: skip
_KEPT_AS_TEXT = {"timestamp", "timestamptz", "date", "time", "json", "uuid", "interval"}
_STORED: dict[type, ValueType] = {int: "integer", float: "float", str: "text", bytes: "bytes"}
_ZONED = re.compile(r"\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)$")


def declared_type(declared: str) -> ValueType:
    declared = declared.upper()
    return next((name for word, name in _DECLARED if word in declared), "unknown")


def result_types(declared: Sequence[ValueType], rows: Sequence[tuple[Any, ...]]) -> list[ValueType]:
    if not rows:
        return list(declared)
    return [_column_type(name, values) for name, values in zip(declared, zip(*rows, strict=True), strict=True)]


def _column_type(declared: ValueType, values: tuple[Any, ...]) -> ValueType:
    stored = set(map(type, values)) - {type(None)}
    if not stored:
        return declared
    if stored == {str} and declared in ("timestamp", "timestamptz"):
        return (
            "timestamptz" if _ZONED.search(next(value for value in values if value is not None)[:40]) else "timestamp"
        )
    if stored == {str} and declared in _KEPT_AS_TEXT:
        return declared
    if stored == {int, float}:
        return "float"
    return _STORED[stored.pop()] if len(stored) == 1 else "unknown"


def storable(value: object) -> object:
    """A parameter as SQLite would store it: times as its own date functions spell them."""
    if isinstance(value, datetime | date | time | UUID):
        return str(value)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and abs(value) < 2**63 and value == int(value) else float(value)
    if isinstance(value, list | tuple | dict):
        return orjson.dumps(value, default=storable, option=orjson.OPT_PASSTHROUGH_DATETIME).decode()
    return value
