"""The source: its connections, its grants, and stopping a query."""

import asyncio

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog
from plantgate.sources.base import Privileges
from plantgate.sources.failures import ServerFullError
from plantgate.sources.grants import grants_writes
from plantgate.sources.mysql.catalog import read_catalog
from plantgate.sources.mysql.connection import MySqlConnection, dial
from plantgate.sources.pool import CLOSE_SECONDS
from plantgate.sources.pooled import PooledSource


class MySqlSource(PooledSource):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._zone = config.stored_zone(name) or config.zone

    async def connect(self) -> MySqlConnection:
        link = await dial(self.name, self.settings, self.database, await asyncio.to_thread(lambda: self.tls))
        return await MySqlConnection(self.name, link, self._zone, self._kill).prepare(self.settings.writable)

    async def catalog(self) -> Catalog:
        return await read_catalog(self)

    async def privileges(self) -> Privileges:
        database = f"`{self.database.replace('`', '``')}`" if self.database else "*"
        return Privileges(
            grants_writes(line for (line,) in await self.inspect("SHOW GRANTS")),
            f"CREATE USER plantgate_reader IDENTIFIED BY '<password>';\n"
            f"GRANT SELECT ON {database}.* TO plantgate_reader;",
        )

    async def _kill(self, thread: int) -> None:
        """The server goes on with a query whose client has left, until another connection stops it."""
        kill = f"KILL QUERY {thread}"
        async with asyncio.timeout(CLOSE_SECONDS):
            try:
                link = await dial(self.name, self.settings, "", self.tls)
            except ServerFullError:
                await self.inspect(kill)
                return
            try:
                await link.query(kill)
            finally:
                await link.ensure_closed()
