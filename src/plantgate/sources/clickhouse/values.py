"""ClickHouse's types, by the names that it gives them."""

import re
from collections.abc import Callable
from typing import Any

from plantgate.core.query import ValueType
from plantgate.sources.values import shortest_single

_WRAPPERS = r"(?:(?:Nullable|LowCardinality)\(|SimpleAggregateFunction\(\w+, )*"
_FAMILIES: dict[ValueType, str] = {
    "interval": "Interval",
    "integer": "U?Int",
    "float": "B?Float",
    "decimal": "Decimal",
    "boolean": "Bool",
    "text": "String|FixedString|Enum|IPv",
    # A DateTime is an instant, whether or not its column names a zone.
    "timestamptz": "DateTime",
    "date": "Date",
    "time": "Time",
    "uuid": "UUID",
    "json": "JSON|Map",
    "array": "Array|Tuple|Nested",
}
_TYPE = re.compile(f"{_WRAPPERS}(?:{'|'.join(f'(?P<{kind}>{names})' for kind, names in _FAMILIES.items())})")


def value_type(declared: str) -> ValueType:
    match = _TYPE.match(declared)
    return next((kind for kind in _FAMILIES if match and match[kind]), "unknown")


def is_nullable(declared: str) -> bool:
    return declared.startswith(("Nullable(", "LowCardinality(Nullable("))


def cell_reader(declared: str) -> Callable[[Any], object] | None:
    """The driver gives an interval as a bare count, pads a FixedString with NULs, and widens a Float32."""
    if interval := re.match(_WRAPPERS + r"Interval(\w+)", declared):
        unit = interval[1].lower()
        return lambda count: count if count is None else f"{count} {unit}{'' if abs(count) == 1 else 's'}"
    if re.match(_WRAPPERS + "FixedString", declared):
        return lambda text: text and text.rstrip("\0")
    if re.match(_WRAPPERS + "Float32", declared):
        return lambda number: number and shortest_single(number)
    if declared.startswith("Array(") and (read := cell_reader(declared.removeprefix("Array("))):
        return lambda items: list(map(read, items))
    return None
