"""Trino's types, by the names that it gives them."""

import re
from collections.abc import Callable
from typing import Any

from plantgate.core.query import ValueType
from plantgate.sources.values import parse_json

_FAMILIES: dict[ValueType, str] = {
    "interval": "interval",
    "integer": "tinyint|smallint|integer|bigint",
    "float": "real|double",
    "decimal": "decimal|number",
    "boolean": "boolean",
    "text": "varchar|char|ipaddress",
    "bytes": "varbinary",
    "timestamptz": r"timestamp\S* with time zone",
    "timestamp": "timestamp",
    "date": "date",
    "time": "time",
    "uuid": "uuid",
    "json": "json|map",
    "array": "array|row",
}


def value_type(declared: str) -> ValueType:
    return next((kind for kind, names in _FAMILIES.items() if re.match(names, declared, re.IGNORECASE)), "unknown")


def cell_reader(declared: str) -> Callable[[Any], object] | None:
    if declared.lower() == "json":
        return parse_json
    if declared.lower() == "interval year to month":
        return _months
    return None


def _months(interval: Any) -> str:
    months = interval.years * 12 + interval.months
    return f"{months} month{'' if abs(months) == 1 else 's'}"
