"""The tables of the current database, from DuckDB's catalog and without counting rows."""

from collections import defaultdict

import duckdb

from plantgate.core.catalog import Catalog, Column, Reference, Table
from plantgate.core.query import ValueType
from plantgate.sources.duckdb.values import value_type

_OURS = "database_name = current_database()"
_TABLES = f"""
    SELECT schema_name, table_name, 'table', comment, estimated_size FROM duckdb_tables() WHERE {_OURS}
    UNION ALL
    SELECT schema_name, view_name, 'view', comment, NULL FROM duckdb_views() WHERE {_OURS} AND NOT internal
    ORDER BY 1, 2"""
_COLUMNS = f"""
    SELECT schema_name, table_name, column_name, data_type, is_nullable, comment
    FROM duckdb_columns() WHERE {_OURS} AND NOT internal ORDER BY column_index"""
_KEYS = f"""
    SELECT schema_name, table_name, constraint_type, constraint_column_names, referenced_table, referenced_column_names
    FROM duckdb_constraints() WHERE {_OURS} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')"""
_INDEXES = f"SELECT schema_name, table_name, CAST(expressions AS VARCHAR[]) FROM duckdb_indexes() WHERE {_OURS}"


def read_catalog(cursor: duckdb.DuckDBPyConnection) -> Catalog:
    primary: set[tuple[str, str, str]] = set()
    references: dict[tuple[str, str, str], Reference] = {}
    indexes: defaultdict[tuple[str, str], list[tuple[str, ...]]] = defaultdict(list)
    for schema, table, kind, names, target, target_names in cursor.execute(_KEYS).fetchall():
        indexes[schema, table].append(tuple(names))
        if kind == "PRIMARY KEY":
            primary.update((schema, table, name) for name in names)
        for name, target_name in zip(names, target_names or (), strict=False):
            references[schema, table, name] = Reference(schema, target, target_name)
    for schema, table, names in cursor.execute(_INDEXES).fetchall():
        indexes[schema, table].append(tuple(name.strip('"') for name in names))

    described = cursor.execute(_COLUMNS).fetchall()
    types = {declared: _value_type(cursor, declared) for declared in {row[3] for row in described}}
    columns: defaultdict[tuple[str, str], list[Column]] = defaultdict(list)
    for schema, table, name, declared, nullable, comment in described:
        key = (schema, table, name)
        column = Column(name, types[declared], declared, nullable, key in primary, references.get(key), comment)
        columns[schema, table].append(column)

    tables = (
        Table(schema, name, kind, tuple(columns[schema, name]), comment, rows, indexes=tuple(indexes[schema, name]))
        for schema, name, kind, comment, rows in cursor.execute(_TABLES).fetchall()
    )
    return Catalog(tuple(tables), ("main",))


def _value_type(cursor: duckdb.DuckDBPyConnection, declared: str) -> ValueType:
    try:
        return value_type(cursor.sqltype(declared))
    except duckdb.Error:
        return "unknown"
