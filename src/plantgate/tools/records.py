"""A list of objects, from an API or a procedure, as a table."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from plantgate.core.query import Rows, ValueType

# Objects that share no keys would otherwise make a table of rows × rows cells.
MOST_COLUMNS = 1000

_TYPES: dict[type, ValueType] = {
    str: "text", int: "integer", float: "float", Decimal: "decimal", bool: "boolean", date: "date", time: "time",
    timedelta: "interval", bytes: "bytes", list: "array", tuple: "array", dict: "json",
}  # fmt: skip


def as_rows(records: Sequence[Mapping[str, Any]], columns: Sequence[str] = (), *, more: bool = False) -> Rows:
    found = list(columns or dict.fromkeys(key for record in records for key in record))
    names = found[:MOST_COLUMNS]
    rows = [tuple(record.get(name) for name in names) for record in records]
    types = [_column_type([row[index] for row in rows]) for index in range(len(names))]
    notes = [f"Only the first {MOST_COLUMNS} of {len(found)} columns are shown."] if names != found else []
    return Rows(list(map(str, names)), types, rows, more, notes)


def _column_type(cells: list[object]) -> ValueType:
    kinds = {_type(cell) for cell in cells if cell is not None}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds and kinds <= {"integer", "float", "decimal"}:
        return "decimal" if "decimal" in kinds else "float"
    return "unknown"


def _type(cell: object) -> ValueType:
    if isinstance(cell, datetime):
        return "timestamptz" if cell.tzinfo else "timestamp"
    return _TYPES.get(type(cell), "unknown")
