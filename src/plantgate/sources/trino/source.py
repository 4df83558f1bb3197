"""The source: its connections, its catalog and its rights."""

import json

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog, Column, Table
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import Privileges
from plantgate.sources.failures import unavailable
from plantgate.sources.pooled import PooledSource, assemble, inspection_deadline
from plantgate.sources.trino.connection import TrinoConnection
from plantgate.sources.trino.values import value_type

# Column comments are in the JDBC view alone.
_COLUMNS = """
    SELECT table_schem, table_name, column_name, type_name, is_nullable, remarks FROM system.jdbc.columns
    WHERE table_cat = ? AND table_schem {scope} ORDER BY ordinal_position
"""
_TABLES = """
    SELECT table_schema, table_name, table_type, comment FROM information_schema.tables
    LEFT JOIN (
        SELECT schema_name AS table_schema, table_name, comment FROM system.metadata.table_comments
        WHERE catalog_name = ? AND schema_name {scope}
    ) USING (table_schema, table_name)
    WHERE table_schema {scope}
"""


class TrinoSource(PooledSource):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._zone = config.stored_zone(name) or config.zone
        self._catalog, _, self._schema = self.database.lower().partition("/")

    async def connect(self) -> TrinoConnection:
        if not self._catalog:
            hint = f"End `sources.{self.name}.url` with /CATALOG or /CATALOG/SCHEMA."
            raise unavailable(self.name, "its URL names no catalog", hint)
        session = {"catalog": self._catalog, "schema": self._schema or None, "timezone": self._zone.key}
        return await TrinoConnection(self.name, self.settings, session, lambda: self.tls).open()

    async def catalog(self) -> Catalog:
        scope, schema = ("= ?", self._schema) if self._schema else ("<> ?", "information_schema")
        tables = await self.inspect(_TABLES.format(scope=scope), self._catalog, schema, schema)
        columns = await self.inspect(_COLUMNS.format(scope=scope), self._catalog, schema)
        return Catalog(
            assemble(
                (
                    Table(schema, name, "view" if kind == "VIEW" else "table", (), comment or None)
                    for schema, name, kind, comment in tables
                ),
                (
                    (schema, table, Column(name, value_type(kind), kind, nullable != "NO", comment=comment or None))
                    for schema, table, name, kind, nullable, comment in columns
                ),
            ),
            (self._schema,) if self._schema else (),
            self._catalog,
        )

    async def privileges(self) -> Privileges:
        """Trino cannot list a user's rights, but it checks them when it validates a statement without running it."""
        rule = {"user": self.settings.login[0] or "plantgate", "catalog": self._catalog, "allow": "read-only"}
        script = f'Add to "catalogs" in the access control rules file: {json.dumps(rule)}'
        table = next((table for table in (await self.catalog()).tables if table.kind == "table"), None)
        if table is None:
            return Privileges(False, script)
        name = ".".join('"' + part.replace('"', '""') + '"' for part in (table.schema, table.name))
        # As a write, because a read-only transaction would refuse it for every user.
        validation = f"EXPLAIN (TYPE VALIDATE) INSERT INTO {name} SELECT * FROM {name}"
        deadline = inspection_deadline()
        try:
            await self.pool.read(lambda link: link.write(validation, (), deadline), deadline)
        except GateError as error:
            if error.code is not Code.QUERY_FAILED:
                raise
            return Privileges(False, script)
        return Privileges(True, script)
