"""How values cross the wire.

Text, integers, doubles, booleans and bytes use the driver's own codecs. All else travels as the server's text,
because the driver's binary codecs turn a month into 30 days and `0.1::real` into 0.10000000149, and fail on a
BC date or on a type that they do not know. Text also lets the server parse a parameter as the type it needs.
"""

from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import orjson
from asyncpg.protocol import BUILTIN_TYPE_NAME_MAP

from plantgate.core.query import ValueType
from plantgate.sources.values import parse_json

Convert = Callable[[Any], object]


def _or_text(parse: Callable[[str], object]) -> Convert:
    """For `infinity`, BC dates and years past 9999, which Python cannot hold."""

    def decode(text: str) -> object:
        try:
            return parse(text)
        except ValueError:
            return text

    return decode


def _time_of_day(text: str) -> time | str:
    """Python has no end of the day, and from 3.14 on takes it for the start."""
    return text if text.startswith("24") else time.fromisoformat(text)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
    if isinstance(value, dict | list | tuple):
        return orjson.dumps(value, default=str).decode()
    return str(value)


class NarrowTypeError(ValueError):
    """A number that the inferred integer type cannot hold, though it can be compared with it."""

    def __init__(self, wider_type: str) -> None:
        super().__init__("it is not a whole number within the type's range")
        self.wider_type = wider_type


def _as_integer(bits: int, value: Any) -> int:
    number = int(value)
    if number != value and not isinstance(value, str):
        raise NarrowTypeError("numeric")
    if (size := max(number, ~number).bit_length()) >= bits:
        # Beside a bigint, unlike a numeric, an index on a smaller integer still serves.
        raise NarrowTypeError("bigint" if size < 64 else "numeric")
    return number


def _as_boolean(value: object) -> bool:
    spelling = str(value).lower()
    if spelling not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(f"{value!r} is neither true nor false")
    return spelling in ("true", "t", "1")


def _as_bytes(value: Any) -> bytes:
    return value.encode() if isinstance(value, str) else memoryview(value).tobytes()


def _on_wall_clock(zone: ZoneInfo, value: object) -> object:
    """The server drops the offset of a value for a zone-less type, so it must be the stored zone's."""
    moment = _or_text(datetime.fromisoformat)(value) if isinstance(value, str) else value
    return moment.astimezone(zone) if isinstance(moment, datetime) and moment.tzinfo else value


def _each(convert: Convert, value: object) -> object:
    if isinstance(value, list | tuple | set | frozenset):
        return [_each(convert, item) for item in value]
    return None if value is None else convert(value)


def _each_of(name: ValueType, convert: Convert, value: object) -> object:
    """A list of ids can be long, and mostly fits as it is."""
    types = set(map(type, value)) if isinstance(value, list) else None
    if isinstance(value, list) and (name, types) in (("text", {str}), ("integer", {int})):
        ends = [min(value), max(value)] if name == "integer" else []
        if _each(convert, ends) == ends:
            return value
    return _each(convert, value)


class _Type(NamedTuple):
    """Either `decode` reads the server's text, or the driver's codec is used and `fit` readies a value for it."""

    name: ValueType
    array: int
    decode: Convert | None = None
    fit: Convert | None = None


_TYPES = {
    16: _Type("boolean", 1000, fit=_as_boolean),
    17: _Type("bytes", 1001, fit=_as_bytes),
    18: _Type("text", 1002, str),
    19: _Type("text", 1003, fit=_as_text),
    20: _Type("integer", 1016, fit=partial(_as_integer, 64)),
    21: _Type("integer", 1005, fit=partial(_as_integer, 16)),
    23: _Type("integer", 1007, fit=partial(_as_integer, 32)),
    25: _Type("text", 1009, fit=_as_text),
    26: _Type("integer", 1028, int),
    114: _Type("json", 199, parse_json),
    700: _Type("float", 1021, float),
    701: _Type("float", 1022, fit=float),
    1042: _Type("text", 1014, fit=_as_text),
    1043: _Type("text", 1015, fit=_as_text),
    1082: _Type("date", 1182, _or_text(date.fromisoformat)),
    1083: _Type("time", 1183, _time_of_day),
    1114: _Type("timestamp", 1115, _or_text(datetime.fromisoformat)),
    1184: _Type("timestamptz", 1185, _or_text(datetime.fromisoformat)),
    1186: _Type("interval", 1187, str),
    1266: _Type("time", 1270, _time_of_day),
    1700: _Type("decimal", 1231, Decimal),
    2950: _Type("uuid", 2951, str),
    3802: _Type("json", 3807, parse_json),
}
_ELEMENT_OF_ARRAY = {known.array: oid for oid, known in _TYPES.items()}


def value_type(oid: int) -> ValueType:
    if oid in _ELEMENT_OF_ARRAY:
        return "array"
    return _TYPES[oid].name if oid in _TYPES else "unknown"


def parameter_fitter(oid: int, zone: ZoneInfo) -> Convert:
    """Readies any value for a parameter of the type that the server inferred."""
    if oid in _ELEMENT_OF_ARRAY:
        element = _ELEMENT_OF_ARRAY[oid]
        return partial(_each_of, value_type(element), parameter_fitter(element, zone))
    if oid not in _TYPES:
        return _as_literal
    known = _TYPES[oid]
    return partial(_on_wall_clock, zone) if known.name in ("timestamp", "date") else known.fit or _as_text


def _as_literal(value: object) -> str:
    """A list for a type that is not known here is meant for an array of it, such as of an enum or citext."""
    if not isinstance(value, list | tuple):
        return _as_text(value)
    escaped = (None if item is None else _as_text(item).replace("\\", "\\\\").replace('"', '\\"') for item in value)
    return "{" + ",".join("NULL" if item is None else f'"{item}"' for item in escaped) + "}"


def install_codecs(settings: Any, oids: Iterable[int] = ()) -> None:
    """Sets up the built-in types, or these further ones, with no query: the driver would ask the server for each."""
    for oid in oids or {*BUILTIN_TYPE_NAME_MAP.values(), *_TYPES} - _ELEMENT_OF_ARRAY.keys():
        decode = _TYPES[oid].decode if oid in _TYPES else str
        if decode:
            settings.add_python_codec(oid, value_type(oid), "", [], "scalar", _as_text, decode, "text")
    blank = dict.fromkeys(("ns", "name", "range_subtype", "attrtypoids", "basetype"), "")
    settings.register_data_types(
        [{**blank, "oid": array, "elemtype": element, "elemdelim": ","} for array, element in _ELEMENT_OF_ARRAY.items()]
    )
