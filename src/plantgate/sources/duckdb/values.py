"""A result's rows, exact and within the budget."""

from datetime import date

import duckdb
from duckdb.sqltypes import DuckDBPyType

from plantgate.core.query import Budget, GovernedQuery, Rows, ValueType
from plantgate.sources.collect import MOST_VALUE_BYTES, Collector
from plantgate.sources.duckdb.text import identifier, literal
from plantgate.sources.failures import too_large
from plantgate.sources.values import parse_json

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


def read_rows(cursor: duckdb.DuckDBPyConnection, query: GovernedQuery, budget: Budget) -> Rows:
    """The driver bends a few rare values, such as a month into 30 days. Only then is the query run a second time."""
    cursor.execute(query.sql, query.parameters)
    names = [column[0] for column in cursor.description]
    kinds = [column[1] for column in cursor.description]
    types = [value_type(kind) for kind in kinds]
    plain = [f"#{position}" for position in range(1, len(kinds) + 1)]
    exact = [_exact(column, kind) for column, kind in zip(plain, kinds, strict=True)]
    doubtful = [index for index, column in enumerate(plain) if exact[index] != column]

    if all(types[index] in _DATED and kinds[index].id != "timestamp_ns" for index in doubtful):
        rows = _collect(cursor, names, types, budget)
        if not any(_may_be_infinite(row[index]) for index in doubtful for row in rows.rows):
            return rows
    # The tokenizer passes over comments, so this finds a closing semicolon wherever it hides.
    text = query.sql.encode()
    end = next((at for at, _ in duckdb.tokenize(query.sql) if text[at : at + 1] == b";"), None)
    cursor.execute(f"SELECT {', '.join(exact)} FROM (\n{text[:end].decode()}\n)", query.parameters)
    return _collect(cursor, names, types, budget)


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


def _collect(cursor: duckdb.DuckDBPyConnection, names: list[str], types: list[ValueType], budget: Budget) -> Rows:
    collector = Collector(budget)
    unbounded = [index for index, kind in enumerate(types) if kind in _UNBOUNDED]
    documents = [index for index, column in enumerate(cursor.description) if str(column[1]) == "JSON"]
    while (row := cursor.fetchone()) is not None:
        if any(isinstance(row[at], str | bytes | list) and len(row[at]) > MOST_VALUE_BYTES for at in unbounded):
            raise too_large(f"one value is over {MOST_VALUE_BYTES >> 20} MB")
        if documents:
            row = tuple(parse_json(cell) if at in documents and cell else cell for at, cell in enumerate(row))
        if not collector.add(row):
            break
    return collector.result(names, types)
