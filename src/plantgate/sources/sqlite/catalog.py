"""The tables and views of one file."""

import sqlite3
from contextlib import suppress

from plantgate.core.catalog import Catalog, Column, Reference, Table
from plantgate.sources.sqlite.types import declared_type

_SCHEMA = "main"
# The tables in which full-text indexes and R-trees keep their data. Only SQLite 3.37 and later can list them.
_SHADOW_PARTS = (
    "config", "content", "data", "docsize", "idx", "node", "parent", "rowid", "segdir", "segments", "stat",
)  # fmt: skip


def read_catalog(database: sqlite3.Connection) -> Catalog:
    listed = database.execute(
        "select name, type, type = 'table' and rootpage = 0 from sqlite_master "
        "where type in ('table', 'view') and substr(name, 1, 7) <> 'sqlite_' order by name"
    ).fetchall()
    shadows = {f"{name}_{part}" for name, _, virtual in listed if virtual for part in _SHADOW_PARTS}
    listed = [(name, kind) for name, kind, _ in listed if name not in shadows]
    spelling = {name.lower(): name for name, _ in listed}
    estimates = _estimates(database)
    tables = []
    for name, kind in listed:
        try:
            columns = _columns(database, name, spelling)
        except sqlite3.OperationalError as error:
            # A view of a dropped table, or a virtual table whose module is not loaded, cannot be read anyway.
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            continue
        tables.append(
            Table(
                _SCHEMA,
                name,
                "view" if kind == "view" else "table",
                columns,
                row_estimate=estimates.get(name),
                indexes=_indexes(database, name),
            )
        )
    return Catalog(tuple(tables), (_SCHEMA,))


def _estimates(database: sqlite3.Connection) -> dict[str, int]:
    """What ANALYZE last counted. Its table exists only once it has run."""
    with suppress(sqlite3.OperationalError):
        return dict(database.execute("select tbl, max(cast(stat as integer)) from sqlite_stat1 group by tbl"))
    return {}


def _primary_key(database: sqlite3.Connection, table: str) -> tuple[str, ...]:
    return tuple(
        name for (name,) in database.execute("select name from pragma_table_info(?) where pk order by pk", [table])
    )


def _columns(database: sqlite3.Connection, table: str, spelling: dict[str, str]) -> tuple[Column, ...]:
    references = {}
    foreign_keys = database.execute('select "from", "table", "to", seq from pragma_foreign_key_list(?)', [table])
    for column, parent, target, position in foreign_keys.fetchall():
        # A key that names no column refers to its parent's primary key.
        targets = [target] if target else _primary_key(database, parent)[position:]
        if targets and parent.lower() in spelling:
            references[column] = Reference(_SCHEMA, spelling[parent.lower()], targets[0])
    described = database.execute(
        'select name, type, "notnull", pk from pragma_table_xinfo(?) where hidden <> 1', [table]
    )
    return tuple(
        Column(name, declared_type(declared), declared, not (required or key), bool(key), references.get(name))
        for name, declared, required, key in described
    )


def _indexes(database: sqlite3.Connection, table: str) -> tuple[tuple[str, ...], ...]:
    # An integer primary key is the table's own order, and is listed as no index.
    indexes = [_primary_key(database, table)]
    for (index,) in database.execute("select name from pragma_index_list(?)", [table]).fetchall():
        names = [name for (name,) in database.execute("select name from pragma_index_info(?) order by seqno", [index])]
        indexes.append(tuple(names[: names.index(None)] if None in names else names))
    return tuple(dict.fromkeys(filter(None, indexes)))
