"""Values to and from MySQL's text protocol."""

from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from decimal import Decimal
from math import isfinite
from typing import Any

from asyncmy.constants import FIELD_TYPE as FIELD
from asyncmy.converters import conversions

from plantgate.core.query import ValueType
from plantgate.sources.failures import query_failed
from plantgate.sources.values import parse_json

_BINARY_CHARSET = 63
_TYPES: dict[int, ValueType] = {
    FIELD.TINY: "integer", FIELD.SHORT: "integer", FIELD.INT24: "integer", FIELD.LONG: "integer",
    FIELD.LONGLONG: "integer", FIELD.YEAR: "integer", FIELD.BIT: "integer",
    FIELD.FLOAT: "float", FIELD.DOUBLE: "float", FIELD.DECIMAL: "decimal", FIELD.NEWDECIMAL: "decimal",
    FIELD.DATE: "date", FIELD.DATETIME: "timestamp", FIELD.TIMESTAMP: "timestamptz", FIELD.TIME: "time",
    FIELD.JSON: "json", FIELD.NULL: "unknown",
}  # fmt: skip

# Every other cell arrives as bytes, so that one which is not UTF-8 cannot fail its row inside the driver.
DECODERS = {
    code: conversions[code]
    for code, kind in _TYPES.items()
    if kind in ("integer", "float", "date", "timestamp", "timestamptz")
} | {FIELD.BIT: int.from_bytes}


def value_type(field: Any) -> ValueType:
    return _TYPES.get(field.type_code) or ("bytes" if field.charsetnr == _BINARY_CHARSET else "text")


def row_reader(fields: Sequence[Any], offset: timezone) -> Callable[[Sequence[Any]], list[Any]]:
    """A TIMESTAMP is an instant, which the server shows at the session's offset. A zero date stays text."""
    readers: dict[ValueType, Callable[[Any], object]] = {
        "text": _text,
        "time": _text,
        "decimal": lambda cell: Decimal(cell.decode()),
        "json": lambda cell: parse_json(_text(cell)),
        "timestamptz": lambda cell: cell.replace(tzinfo=offset) if isinstance(cell, datetime) else cell,
    }
    steps = [(place, readers[kind]) for place, kind in enumerate(map(value_type, fields)) if kind in readers]

    def read(row: Sequence[Any]) -> list[Any]:
        cells = list(row)
        for place, reader in steps:
            if cells[place] is not None:
                cells[place] = reader(cells[place])
        return cells

    return read


def _text(cell: bytes) -> str:
    return cell.decode(errors="replace")


def literal(link: Any, value: object, offset: timezone) -> str:
    if isinstance(value, float) and not isfinite(value):
        raise query_failed(f"MySQL has no number {value}", "Give a finite number.")
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(offset)
    # The spaces keep it from joining a word or a minus sign beside it.
    return f" {link.escape(value)} "
