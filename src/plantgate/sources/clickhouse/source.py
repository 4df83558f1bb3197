"""The source: its connections, its catalog and its grants."""

from typing import Literal

from plantgate.core.catalog import Catalog, Column, Table
from plantgate.sources.base import Privileges
from plantgate.sources.clickhouse.connection import ClickHouseConnection
from plantgate.sources.clickhouse.values import is_nullable, value_type
from plantgate.sources.grants import grants_writes
from plantgate.sources.pooled import PooledSource, assemble

_KIND_OF_ENGINE: dict[str, Literal["view", "materialized view"]] = {
    "View": "view",
    "MaterializedView": "materialized view",
}
_SCOPE = "if({p1:String} = '', lower(database) NOT IN ('system', 'information_schema', ''), database = {p1:String})"
# A materialized view keeps its rows in a table whose name starts with `.inner`.
_TABLES = f"""
    SELECT database, name, engine, comment, total_rows, sorting_key FROM system.tables
    WHERE {_SCOPE} AND NOT startsWith(name, '.inner')
"""
_COLUMNS = f"""
    SELECT database, table, name, type, comment FROM system.columns
    WHERE {_SCOPE} AND default_kind != 'EPHEMERAL' ORDER BY position
"""


class ClickHouseSource(PooledSource):
    async def connect(self) -> ClickHouseConnection:
        return await ClickHouseConnection(self.name, self.settings, self.database, lambda: self.tls).open()

    async def catalog(self) -> Catalog:
        """The URL's database, or every one of the user's if it names none.

        No column is called a key: ClickHouse's primary key is an index, and rows may share it.
        """
        tables = await self.inspect(_TABLES, self.database)
        columns = await self.inspect(_COLUMNS, self.database)
        ((current,),) = await self.inspect("SELECT currentDatabase()")
        return Catalog(
            assemble(
                (
                    Table(schema, name, _KIND_OF_ENGINE.get(engine, "table"), (), comment or None, estimate)
                    for schema, name, engine, comment, estimate, _ in tables
                ),
                (
                    (schema, table, Column(name, value_type(kind), kind, is_nullable(kind), comment=comment or None))
                    for schema, table, name, kind, comment in columns
                ),
                ((schema, name, "order", part) for schema, name, *_, key in tables for part in key.split(", ") if key),
            ),
            (current,),
        )

    async def privileges(self) -> Privileges:
        grants = [line for (line,) in await self.inspect("SHOW GRANTS")]
        has_role = any(" ON " not in line for line in grants)
        link = await self.connect()
        await link.close()
        database = f"`{self.database}`" if self.database else "*"
        return Privileges(
            not link.login_is_read_only and (has_role or grants_writes(grants)),
            "CREATE USER plantgate_reader IDENTIFIED BY '<password>'\n"
            "  SETTINGS readonly = 2, max_memory_usage = 4000000000;\n"
            f"GRANT SELECT ON {database}.* TO plantgate_reader;\n"
            "GRANT SELECT(query_id, user, query) ON system.processes TO plantgate_reader;",
        )
