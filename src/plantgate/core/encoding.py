"""The one spelling of values as JSON: exact, and safe for hosts that parse it with JavaScript."""

import dataclasses
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from itertools import repeat
from math import isfinite, isnan
from operator import attrgetter
from typing import Any
from uuid import UUID

import orjson

_LARGEST_EXACT_INTEGER = 2**53 - 1
_DEEPEST = 128
_ORDINARY_YEARS = range(1974, 9999)
_ALREADY_PLAIN = frozenset({str, bool, type(None), date, UUID})
_ROWS_WORTH_TRANSPOSING = 8


_HAND_BACK_WHAT_NEEDS_CARE = (
    orjson.OPT_STRICT_INTEGER
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_SUBCLASS
)


def encode(value: Any, zone: tzinfo, rows: int = 0) -> bytes:
    """`value` as JSON. `rows` says roughly how large it is, which changes only the speed."""
    if rows < _ROWS_WORTH_TRANSPOSING:
        try:
            json = orjson.dumps(
                value, lambda item: orjson.Fragment(orjson.dumps(plain(item, zone))), _HAND_BACK_WHAT_NEEDS_CARE
            )
            # NaN and the infinities are the one thing that orjson changes without asking: to null.
            if b"null" not in json:
                return json
        except orjson.JSONEncodeError:
            pass
    return orjson.dumps(plain(value, zone))


def plain(value: Any, zone: tzinfo, depth: int = 0) -> Any:
    """`value` in the types that orjson writes without loss. Stamps that have a zone move to `zone`."""
    kind = type(value)
    if kind in _ALREADY_PLAIN:
        return value
    if kind is int:
        return value if abs(value) <= _LARGEST_EXACT_INTEGER else format(Decimal(value), "f")
    if kind is float:
        return value if isfinite(value) else _non_finite(value)
    if kind is datetime:
        return _stamp(value, zone)
    if kind is Decimal:
        return format(value, "f")
    if depth > _DEEPEST:
        return f"(nested deeper than {_DEEPEST} levels)"
    depth += 1
    if kind is dict:
        return {
            str(key): item if type(item) in _ALREADY_PLAIN else plain(item, zone, depth) for key, item in value.items()
        }
    if kind is list or kind is tuple:
        if len(value) >= _ROWS_WORTH_TRANSPOSING and _are_rows(value):
            return list(zip(*(_column(cells, zone, depth + 1) for cells in zip(*value, strict=True)), strict=True))
        return [item if type(item) in _ALREADY_PLAIN else plain(item, zone, depth) for item in value]
    return plain(_as_common_type(value), zone, depth)


def _are_rows(items: Sequence[Any]) -> bool:
    return set(map(type, items)) == {tuple} and len(set(map(len, items))) == 1 and len(items[0]) > 0


def _column(cells: tuple[Any, ...], zone: tzinfo, depth: int) -> Sequence[Any]:
    """Judges a whole column at C speed, since most columns need no change."""
    kinds = set(map(type, cells))
    if kinds == {datetime}:
        return _stamps(cells, zone)
    # Only an exponent sets `str` apart from the slower `format`.
    if kinds == {Decimal} and "E" not in "".join(texts := list(map(str, cells))).upper():
        return texts
    kinds.discard(type(None))
    if kinds <= _ALREADY_PLAIN:
        return cells
    if kinds == {float} and isfinite(sum(filter(None, cells))):
        return cells
    if kinds == {int} and max(map(abs, filter(None, cells)), default=0) <= _LARGEST_EXACT_INTEGER:
        return cells
    return [None if cell is None else plain(cell, zone, depth) for cell in cells]


def _stamps(cells: tuple[datetime, ...], zone: tzinfo) -> Sequence[datetime | str]:
    offsets = list(map(attrgetter("tzinfo"), cells))
    if offsets.count(None) == len(cells) or (offsets.count(UTC) == len(cells) and zone.utcoffset(None) == timedelta()):
        return cells
    if all(offsets) and all(year in _ORDINARY_YEARS for year in set(map(attrgetter("year"), cells))):
        return list(map(datetime.astimezone, cells, repeat(zone)))
    return [_stamp(cell, zone) for cell in cells]


def _non_finite(value: float) -> str:
    return "NaN" if isnan(value) else "Infinity" if value > 0 else "-Infinity"


def _stamp(value: datetime, zone: tzinfo) -> datetime | str:
    if value.tzinfo is None:
        return value
    if value.year in _ORDINARY_YEARS:
        return value.astimezone(zone)
    # Zones had offsets with seconds until 1972, which orjson rounds. The first and last years can overflow.
    return (value.astimezone(zone) if 1 < value.year < 9999 else value).isoformat()


def _as_common_type(value: Any) -> object:
    match value:
        case Enum():
            return value.value
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case timedelta():
            return f"-{-value}" if value < timedelta(0) else str(value)
        case datetime():
            return datetime.combine(value.date(), value.timetz())
        case date() | time():
            return value.isoformat()
        case int():
            return int(value)
        case float():
            return float(value)
        case list() | tuple():
            return list(value)
        case Mapping():
            return dict(value)
        case set() | frozenset():
            return sorted(value, key=str)
        # A procedure may return a pydantic model or a NumPy value.
        case _ if unpack := getattr(value, "model_dump", None) or getattr(value, "tolist", None):
            return unpack()
        case _ if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        case _:
            return str(value)
