"""`list_tables` and `describe_table`: what the caller may query, under names that can be pasted into SQL."""

import asyncio
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any

from pydantic import NonNegativeInt, TypeAdapter

from plantgate.config.parameters import Parameter
from plantgate.core.answer import Answer, Body
from plantgate.core.catalog import Column
from plantgate.core.query import Rows, ValueType
from plantgate.core.suggest import did_you_mean
from plantgate.plant.cursors import Cursors
from plantgate.tools.built_in.free_sql import has_sql_source, sources_meant
from plantgate.tools.built_in.listed import Listed, find_table, listed_tables, search_tables
from plantgate.tools.built_in.paging import CURSOR, NEXT_PAGE, OPTIONAL, SEARCH
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool

_DIALECT_NAMES = {
    "postgres": "PostgreSQL", "sqlite": "SQLite", "duckdb": "DuckDB", "mysql": "MySQL", "tsql": "T-SQL",
    "clickhouse": "ClickHouse", "trino": "Trino",
}  # fmt: skip

_LIST_COLUMNS: dict[str, ValueType] = {
    "name": "text", "source": "text", "kind": "text", "estimated_rows": "integer", "comment": "text",
    "partitions": "integer",
}  # fmt: skip

_DESCRIBE_COLUMNS: dict[str, ValueType] = {
    "name": "text", "type": "text", "nullable": "boolean", "key": "text", "comment": "text", "unit": "text",
}  # fmt: skip

_LAST_TABLE = TypeAdapter(tuple[int, str, str, str])
_COLUMNS_SHOWN = TypeAdapter(NonNegativeInt)


def tools(services: Services) -> Iterable[Tool]:
    if not has_sql_source(services):
        return
    yield Tool(
        name="list_tables",
        title="List tables",
        description="List tables and views, and each source's SQL dialect. Use before writing SQL.",
        parameters={"search": SEARCH, "source": OPTIONAL, "cursor": CURSOR},
        output_schema=TABLE_SCHEMA,
        run=_list_tables,
    )
    yield Tool(
        name="describe_table",
        title="Describe a table",
        description="Get a table's columns, types and keys. Use before querying it.",
        parameters={"table": Parameter(maxLength=500), "schema": OPTIONAL, "source": OPTIONAL, "cursor": CURSOR},
        output_schema=TABLE_SCHEMA,
        run=_describe_table,
    )


async def _list_tables(call: Call, arguments: Arguments) -> Answer:
    reader, search = call.reader, arguments["search"] or ""
    sources = sources_meant(reader, arguments["source"])
    cursors = Cursors(_LAST_TABLE, reader.caller, "list_tables", search, sources)
    last = cursors.read(arguments["cursor"])
    tables, down = await listed_tables(reader, sources, fresh=last is None)
    found = await asyncio.to_thread(search_tables, tables, search)
    start = bisect_right(found, last, key=lambda match: match[0]) if last else 0
    page = found[start : start + reader.access.limits.rows]

    rows = _without_empty_last(
        _LIST_COLUMNS,
        [
            (
                one.name,
                one.source,
                one.table.kind,
                one.table.row_estimate,
                one.table.comment,
                one.table.partitions or None,
            )
            for _, one in page
        ],
    )
    rows.more = start + len(page) < len(found)
    about: Body = {}
    if not found and (hint := did_you_mean(search, (one.name for one in tables), "")):
        rows.notes = [f"No table matches. {hint}"]
    if down:
        rows.notes = [f"The tables of {', '.join(down)} are missing: no answer from there.", *rows.notes]
        about["unavailable_sources"] = list(down)
    dialects = reader.databases.config.sources
    about["dialects"] = {source: _DIALECT_NAMES[str(dialects[source].dialect)] for source in sources}
    return table_answer(
        "Tables",
        rows,
        advice="Search, or pass next_cursor as cursor.",
        total=len(found),
        cursor_after=lambda count: cursors.write(page[count - 1][0]),
        about=about,
    )


async def _describe_table(call: Call, arguments: Arguments) -> Answer:
    reader = call.reader
    tables, down = await listed_tables(reader, sources_meant(reader, arguments["source"]), fresh=True)
    found = await asyncio.to_thread(find_table, tables, arguments["table"], arguments["schema"] or None, down)
    table = found.table
    cursors = Cursors(_COLUMNS_SHOWN, reader.caller, "describe_table", found.source, found.name)
    start = cursors.read(arguments["cursor"]) or 0
    page = table.columns[start : start + reader.access.limits.rows]

    rows = _without_empty_last(
        _DESCRIBE_COLUMNS,
        [
            (
                found.spell(one.name),
                one.declared_type or one.type,
                one.nullable,
                _key(found, one),
                one.comment,
                one.unit,
            )
            for one in page
        ],
    )
    rows.more = start + len(page) < len(table.columns)
    rows.notes = table.notes
    about = {
        "dialect": _DIALECT_NAMES[found.dialect],
        "table": found.name,
        "kind": table.kind,
        "comment": table.comment,
        "estimated_rows": table.row_estimate,
        "partitions": table.partitions or None,
        "indexes": [", ".join(map(found.spell, index)) for index in table.indexes] or None,
    }
    return table_answer(
        f"Columns of {found.name}",
        rows,
        source=found.source,
        advice=NEXT_PAGE,
        cursor_after=lambda count: cursors.write(start + count),
        about={key: value for key, value in about.items() if value is not None},
    )


def _key(table: Listed, column: Column) -> str | None:
    keys = ["primary"] if column.primary_key else []
    if target := column.references:
        keys.append(f"references {table.spell_table(target.schema, target.table)}({table.spell(target.column)})")
    return ", ".join(keys) or None


def _without_empty_last(columns: dict[str, ValueType], rows: list[tuple[Any, ...]]) -> Rows:
    """Few tables have partitions or units, and a column of nulls costs the model tokens."""
    width = len(columns) - all(row[-1] is None for row in rows)
    return Rows(list(columns)[:width], list(columns.values())[:width], [row[:width] for row in rows])
