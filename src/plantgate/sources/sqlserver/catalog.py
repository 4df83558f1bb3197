"""Tables from the catalog views, which show a login only what it has some permission on."""

from plantgate.core.catalog import Catalog, Column, Reference, Table
from plantgate.core.query import ValueType
from plantgate.sources.pooled import PooledSource, assemble

_TYPE_NAMES: dict[ValueType, str] = {
    "integer": "tinyint smallint int bigint",
    "float": "real float",
    "decimal": "decimal numeric money smallmoney",
    "boolean": "bit",
    "text": "char varchar nchar nvarchar text ntext xml json",
    "bytes": "binary varbinary image timestamp",
    "timestamp": "datetime datetime2 smalldatetime",
    "timestamptz": "datetimeoffset",
    "date": "date",
    "time": "time",
    "uuid": "uniqueidentifier",
}
_TYPES = {name: kind for kind, names in _TYPE_NAMES.items() for name in names.split()}

_USER_TABLE = "o.type IN ('U', 'V') AND o.is_ms_shipped = 0"
_COMMENT = """(
    SELECT CAST(e.value AS nvarchar(4000)) FROM sys.extended_properties AS e
    WHERE e.class = 1 AND e.major_id = o.object_id AND e.minor_id = {column} AND e.name = N'MS_Description'
)"""
# Index 0 is a heap and index 1 a clustered index: stored rows are in exactly one of them.
_TABLES = f"""
    SELECT SCHEMA_NAME(o.schema_id), o.name, RTRIM(o.type), {_COMMENT.format(column=0)}, p.estimate, p.parts
    FROM sys.objects AS o
    OUTER APPLY (
        SELECT SUM(s.rows) AS estimate, COUNT(*) AS parts FROM sys.partitions AS s
        WHERE s.object_id = o.object_id AND s.index_id IN (0, 1)
    ) AS p
    WHERE {_USER_TABLE}
"""
_COLUMNS = f"""
    SELECT SCHEMA_NAME(o.schema_id), o.name, c.name,
        COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id), N''),
        c.max_length, c.precision, c.scale, c.is_nullable, {_COMMENT.format(column="c.column_id")}
    FROM sys.objects AS o JOIN sys.columns AS c ON c.object_id = o.object_id
    WHERE {_USER_TABLE} ORDER BY c.column_id
"""
_INDEXED = f"""
    SELECT SCHEMA_NAME(o.schema_id), o.name, i.name, COL_NAME(k.object_id, k.column_id), i.is_primary_key
    FROM sys.objects AS o
    JOIN sys.indexes AS i ON i.object_id = o.object_id
    JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
    WHERE {_USER_TABLE} AND k.key_ordinal > 0 ORDER BY k.key_ordinal
"""
_FOREIGN = """
    SELECT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id),
        COL_NAME(parent_object_id, parent_column_id), OBJECT_SCHEMA_NAME(referenced_object_id),
        OBJECT_NAME(referenced_object_id), COL_NAME(referenced_object_id, referenced_column_id)
    FROM sys.foreign_key_columns
"""


async def read_catalog(source: PooledSource) -> Catalog:
    ((database, default_schema),) = await source.inspect("SELECT DB_NAME(), SCHEMA_NAME()")
    tables = await source.inspect(_TABLES)
    columns = await source.inspect(_COLUMNS)
    indexed = await source.inspect(_INDEXED)
    references = {row[:3]: Reference(*row[3:]) for row in await source.inspect(_FOREIGN) if all(row)}
    keys = {(schema, table, column) for schema, table, _, column, primary in indexed if primary}
    return Catalog(
        assemble(
            (
                Table(
                    schema,
                    name,
                    "table" if kind == "U" else "materialized view" if parts else "view",
                    (),
                    comment,
                    estimate,
                    parts if parts > 1 else 0,
                )
                for schema, name, kind, comment, estimate, parts in tables
            ),
            (
                (
                    schema,
                    table,
                    Column(
                        name,
                        _TYPES.get(kind, "unknown"),
                        _declared(kind, length, precision, scale),
                        nullable=nullable,
                        primary_key=(schema, table, name) in keys,
                        references=references.get((schema, table, name)),
                        comment=comment,
                    ),
                )
                for schema, table, name, kind, length, precision, scale, nullable, comment in columns
            ),
            (row[:4] for row in indexed),
        ),
        tuple(dict.fromkeys([default_schema or "dbo", "dbo"])),
        database,
    )


def _declared(kind: str, length: int, precision: int, scale: int) -> str:
    if kind in ("decimal", "numeric"):
        return f"{kind}({precision},{scale})"
    if kind.endswith(("char", "binary")):
        return f"{kind}({'max' if length < 0 else length // 2 if kind.startswith('n') else length})"
    return kind
