"""A result's rows, exact and within the budget."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from plantgate.core.query import Rows, ValueType
from plantgate.sources.duckdb.text import identifier, literal

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_STAMPS = ("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns")
_VALUE_TYPES: dict[str, ValueType] = {
    **dict.fromkeys((*_INTEGERS, *(f"u{name}" for name in _INTEGERS), "bignum"), "integer"),
    **dict.fromkeys(_STAMPS, "timestamp"),
    **dict.fromkeys(("varchar", "enum", "bit"), "text"),
    **dict.fromkeys(("struct", "map", "variant"), "json"),
    **dict.fromkeys(("list", "array", "tuple"), "array"),
    **dict.fromkeys(("time", "time_ns", "time with time zone"), "time"),
    "timestamp with time zone": "timestamptz",
    "float": "float", "double": "float", "decimal": "decimal", "boolean": "boolean", "date": "date",
    "interval": "interval", "uuid": "uuid", "blob": "bytes",
}  # fmt: skip
_DATED = ("date", "timestamp", "timestamptz")
_UNBOUNDED = ("text", "json", "array", "bytes", "unknown")


def value_type(kind: DuckDBPyType) -> ValueType:
    return "json" if kind.id == "varchar" and str(kind) == "JSON" else _VALUE_TYPES.get(kind.id, "unknown")


def read_rows(
    cursor: duckdb.DuckDBPyConnection, sql: str, parameters: Sequence[object], limit: int, size: int | None
) -> Rows:
    """The driver bends a few rare values, such as a month into 30 days. Only then is the query run a second time."""
    cursor.execute(sql, parameters)
    names = [column[0] for column in cursor.description]
    kinds = [column[1] for column in cursor.description]
    types = [value_type(kind) for kind in kinds]
    plain = [f"#{position}" for position in range(1, len(kinds) + 1)]
    exact = [_exact(column, kind) for column, kind in zip(plain, kinds, strict=True)]
    doubtful = [index for index, column in enumerate(plain) if exact[index] != column]

    if all(types[index] in _DATED and kinds[index].id != "timestamp_ns" for index in doubtful):
        rows, more = _take(cursor, types, limit, size)
        if not any(_may_be_infinite(row[index]) for index in doubtful for row in rows):
            return Rows(names, types, rows, more)
    [statement] = cursor.extract_statements(sql)
    cursor.execute(f"SELECT {', '.join(exact)} FROM (\n{statement.query.rstrip().rstrip(';')}\n)", parameters)
    return Rows(names, types, *_take(cursor, types, limit, size))


def _may_be_infinite(value: object) -> bool:
    return isinstance(value, date) and value.year in (1, 9999)


def _exact(value: str, kind: DuckDBPyType, depth: int = 0) -> str:
    """SQL for `value` in a form that the driver hands over unchanged."""
    if kind.id in ("interval", "time_ns", "geometry"):
        return f"CAST({value} AS VARCHAR)"
    if kind.id == "float":
        # The engine's own shortest spelling: 1.1, where widening gives 1.100000023841858.
        return f"CAST(CAST({value} AS VARCHAR) AS DOUBLE)"
    if value_type(kind) in _DATED:
        fits = f"isfinite({value})"
        if kind.id == "timestamp_ns":
            fits += f" AND nanosecond({value}) % 1000 = 0"
        either = f"UNION(value {kind}, text VARCHAR)"
        return f"CASE WHEN {fits} THEN CAST({value} AS {either}) ELSE CAST(CAST({value} AS VARCHAR) AS {either}) END"

    item = f"item{depth}"
    if kind.id in ("list", "array"):
        inner = _exact(item, _children(kind)[0][1], depth + 1)
        return value if inner == item else f"list_transform({value}, lambda {item}: {inner})"
    if kind.id == "map":
        entry = _exact_fields(item, _children(kind), depth + 1)
        entries = f"list_transform(map_entries({value}), lambda {item}: {entry})"
        return value if entry == item else f"map_from_entries({entries})"
    if kind.id in ("struct", "tuple"):
        return _exact_fields(value, _children(kind), depth)
    return value


def _exact_fields(value: str, fields: list[tuple[str, DuckDBPyType]], depth: int) -> str:
    plain = [f"struct_extract({value}, {literal(name) if name else at})" for at, (name, _) in enumerate(fields, 1)]
    exact = [_exact(field, kind, depth) for field, (_, kind) in zip(plain, fields, strict=True)]
    if exact == plain:
        return value
    named = (f"{identifier(name)} := {field}" for field, (name, _) in zip(exact, fields, strict=True))
    packed = f"struct_pack({', '.join(named)})" if fields[0][0] else f"row({', '.join(exact)})"
    return f"CASE WHEN {value} IS NOT NULL THEN {packed} END"


def _children(kind: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    return [(name, child) for name, child in kind.children if isinstance(child, DuckDBPyType)]


def _take(
    cursor: duckdb.DuckDBPyConnection, types: Sequence[ValueType], limit: int, size: int | None
) -> tuple[list[tuple[Any, ...]], bool]:
    if size is None:
        rows = cursor.fetchmany(limit + 1)
        return rows[:limit], len(rows) > limit
    unbounded = [index for index, kind in enumerate(types) if kind in _UNBOUNDED]
    rows, held = [], 0
    while (row := cursor.fetchone()) is not None:
        if len(rows) == limit or held > size:
            return rows, True
        weight = sum(len(row[index]) for index in unbounded if isinstance(row[index], str | bytes | list))
        if weight > size:
            # One past what any answer can hold, so that the cell is still reported as cut.
            row = tuple(cell[: size + 1] if isinstance(cell, str | bytes | list) else cell for cell in row)
        held += weight + len(row)
        rows.append(row)
    return rows, False
