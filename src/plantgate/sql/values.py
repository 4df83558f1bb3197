"""Which values a column can be compared with, with no risk of an error."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

from plantgate.core.query import ValueType
from plantgate.sql.dialects.engine import Engine

Kind = Literal["null", "boolean", "integer", "number", "moment", "text", "moment text", "uuid text", "other"]

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?(Z|[+-](0\d|1[0-4])(:[0-5]\d)?)?)?)?", re.ASCII)
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_WHOLE_NUMBERS = re.compile(r"(?:(?:0|-?[1-9][0-9]{0,17}+),)*+")

MOMENTS = ("date", "timestamp", "timestamptz")


def kind_of(value: object) -> Kind:
    if isinstance(value, str):
        return "moment text" if _is_moment(value) else "uuid text" if _UUID.fullmatch(value) else "text"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int):
        return "integer" if abs(value) < 2**63 else "other"
    if isinstance(value, float | Decimal):
        return "number" if abs(float(value)) < 1e18 else "other"
    if isinstance(value, list | tuple):
        kinds = set(map(kind_of, value)) or {"null"}
        return kinds.pop() if len(kinds) == 1 else "other"
    return "null" if value is None else "moment" if isinstance(value, date) else "other"


def _is_moment(text: str) -> bool:
    try:
        return bool(_MOMENT.fullmatch(text) and datetime.fromisoformat(text))
    except ValueError:
        return False


def compares_safely(engine: Engine, column: ValueType, kind: Kind) -> bool:
    if engine.comparisons_never_fail or kind == "null":
        return True
    if column == "text":
        return kind in ("text", "moment text", "uuid text")
    if column in MOMENTS:
        return kind in ("moment", "moment text")
    if column in ("integer", "decimal") and engine.compares_decimals_safely:
        return kind in ("integer", "number")
    return (column, kind) in _SAFE


_SAFE = {
    ("integer", "integer"),
    ("float", "integer"),
    ("float", "number"),
    ("boolean", "boolean"),
    ("uuid", "uuid text"),
}


def converted(value: object, column: ValueType) -> object:
    """A claim or an asset id as a column of this type would hold it, or None if no row could match."""
    if column == "text":
        return str(value).lower() if isinstance(value, bool) else str(value)
    if column == "integer":
        text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
        return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text) and abs(int(text)) < 2**63 else None
    return value


def all_converted(values: list[Any], column: ValueType) -> Iterable[object]:
    """Those that a text or integer column could hold. Lists of one type, which may be long, take no step in Python."""
    types = set(map(type, values))
    if column == "text" and types <= {str, int}:
        return map(str, values) if int in types else values
    if column == "integer" and types == {int}:
        return values
    if column == "integer" and types == {str}:
        joined = ",".join(values) + ","
        if joined.count(",") == len(values) and _WHOLE_NUMBERS.fullmatch(joined):
            return map(int, values)
    return (item for value in values if value is not None and (item := converted(value, column)) is not None)
