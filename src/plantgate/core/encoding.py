"""The one spelling of values as JSON: exact, and safe for hosts that parse it with JavaScript."""

import dataclasses
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from math import isfinite, isnan
from typing import Any
from uuid import UUID

_LARGEST_EXACT_INTEGER = 2**53 - 1
_DEEPEST = 64
_ALREADY_PLAIN = frozenset({str, bool, type(None), date, UUID})
_ROWS_WORTH_TRANSPOSING = 8


def plain(value: Any, zone: tzinfo, depth: int = 0) -> Any:
    """`value` in the types that orjson writes without loss. Stamps that have a zone move to `zone`."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if isinstance(value, list | tuple | dict) and depth > _DEEPEST:
        return f"(nested deeper than {_DEEPEST} levels)"
    match value:
        case list() | tuple():
            if len(value) >= _ROWS_WORTH_TRANSPOSING and _are_rows(value):
                return list(zip(*(_column(cells, zone, depth + 2) for cells in zip(*value, strict=True)), strict=True))
            return [item if type(item) is str else plain(item, zone, depth + 1) for item in value]
        case dict():
            return {str(key): plain(item, zone, depth + 1) for key, item in value.items()}
        case Enum():
            return plain(value.value, zone, depth)
        case int():
            return int(value) if abs(value) <= _LARGEST_EXACT_INTEGER else format(Decimal(value), "f")
        case float():
            return float(value) if isfinite(value) else _non_finite(value)
        case datetime():
            return _stamp(value, zone)
        case Decimal():
            return format(value, "f")
        case _:
            return _uncommon(value, zone, depth)


def _are_rows(items: Sequence[Any]) -> bool:
    return set(map(type, items)) == {tuple} and len(set(map(len, items))) == 1 and len(items[0]) > 0


def _column(cells: tuple[Any, ...], zone: tzinfo, depth: int) -> Sequence[Any]:
    """Judges a whole column at C speed, since most columns need no change."""
    kinds = set(map(type, cells))
    kinds.discard(type(None))
    if kinds <= _ALREADY_PLAIN:
        return cells
    if kinds == {float} and isfinite(sum(filter(None, cells))):
        return cells
    if kinds == {int} and max(map(abs, filter(None, cells)), default=0) <= _LARGEST_EXACT_INTEGER:
        return cells
    if kinds == {datetime}:
        return [cell and _stamp(cell, zone) for cell in cells]
    if kinds == {Decimal}:
        return [None if cell is None else format(cell, "f") for cell in cells]
    return [plain(cell, zone, depth) for cell in cells]


def _non_finite(value: float) -> str:
    return "NaN" if isnan(value) else "Infinity" if value > 0 else "-Infinity"


def _stamp(value: datetime, zone: tzinfo) -> datetime | str:
    if value.tzinfo is None:
        return value if type(value) is datetime else value.isoformat()
    if 1973 < value.year < 9999 and type(value) is datetime:
        return value.astimezone(zone)
    # Zones had offsets with seconds until 1972, which orjson rounds. The first and last years can overflow.
    return (value.astimezone(zone) if 1 < value.year < 9999 else value).isoformat()


def _uncommon(value: Any, zone: tzinfo, depth: int) -> Any:
    match value:
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case timedelta():
            return f"-{-value}" if value < timedelta(0) else str(value)
        case date() | time():
            return value.isoformat()
        case Mapping():
            return plain(dict(value), zone, depth)
        case set() | frozenset():
            return plain(sorted(value, key=str), zone, depth)
        # A procedure may return a pydantic model or a NumPy value.
        case _ if unpack := getattr(value, "model_dump", None) or getattr(value, "tolist", None):
            return plain(unpack(), zone, depth)
        case _ if dataclasses.is_dataclass(value):
            return plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, zone, depth)
        case _:
            return str(value)
