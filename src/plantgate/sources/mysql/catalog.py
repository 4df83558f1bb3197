"""Tables from information_schema. Its views are joined here, because the server joins them very slowly."""

from typing import Any

from plantgate.core.catalog import Catalog, Column, Reference, Table
from plantgate.core.query import ValueType
from plantgate.sources.pooled import PooledSource, assemble

_TYPE_NAMES: dict[ValueType, str] = {
    "integer": "tinyint smallint mediumint int bigint year bit",
    "float": "float double",
    "decimal": "decimal",
    "text": "char varchar tinytext text mediumtext longtext enum set inet4 inet6",
    "bytes": "binary varbinary tinyblob blob mediumblob longblob",
    "timestamp": "datetime",
    "timestamptz": "timestamp",
    "date": "date",
    "time": "time",
    "json": "json",
    "uuid": "uuid",
}
_TYPES = {name: kind for kind, names in _TYPE_NAMES.items() for name in names.split()}


async def read_catalog(source: PooledSource) -> Catalog:
    """The URL's database, or every one of the user's if it names none."""
    database = source.database
    scope = "= \0" if database else "NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"

    async def read(columns: str, view: str, rest: str = "") -> list[list[Any]]:
        sql = f"SELECT table_schema, table_name, {columns} FROM information_schema.{view} WHERE table_schema {scope}"
        rows = await source.inspect(f"{sql} {rest}", *filter(None, [database]))
        return [[cell.decode() if isinstance(cell, bytes) else cell for cell in row] for row in rows]

    tables = await read("table_type, table_comment, table_rows", "tables", "AND table_type <> 'SEQUENCE'")
    columns = await read(
        "column_name, data_type, column_type, is_nullable, column_key, column_comment",
        "columns",
        "ORDER BY ordinal_position",
    )
    indexed = await read("index_name, column_name", "statistics", "AND column_name IS NOT NULL ORDER BY seq_in_index")
    foreign = await read(
        "column_name, referenced_table_schema, referenced_table_name, referenced_column_name",
        "key_column_usage",
        "AND referenced_table_name IS NOT NULL",
    )
    parts = await read("count(DISTINCT partition_name)", "partitions", "GROUP BY table_schema, table_name")
    references = {tuple(row[:3]): Reference(*row[3:]) for row in foreign}
    partitions = {(schema, table): count for schema, table, count in parts}
    return Catalog(
        assemble(
            (
                Table(schema, name, "view", ())
                if kind == "VIEW"
                else Table(schema, name, "table", (), comment or None, estimate, partitions.get((schema, name), 0))
                for schema, name, kind, comment, estimate in tables
            ),
            (
                (
                    schema,
                    table,
                    Column(
                        name,
                        _TYPES.get(kind, "unknown"),
                        declared,
                        nullable=nullable == "YES",
                        primary_key=key == "PRI",
                        references=references.get((schema, table, name)),
                        comment=comment or None,
                    ),
                )
                for schema, table, name, kind, declared, nullable, key, comment in columns
            ),
            indexed,
        ),
        (database,) if database else (),
    )
