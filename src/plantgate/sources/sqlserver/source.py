"""The source. The server has no read-only transaction, so free SQL needs a login that cannot write."""

import time

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import Privileges
from plantgate.sources.pooled import PooledSource
from plantgate.sources.sqlserver.catalog import read_catalog
from plantgate.sources.sqlserver.connection import ENTRA_SECONDS, SqlServerConnection
from plantgate.sources.sqlserver.permissions import grant_script, write_permission

_ADMISSION_SECONDS = 60.0


class SqlServerSource(PooledSource):
    connect_seconds = ENTRA_SECONDS + 1

    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._script = grant_script(self.database, entra=self.settings.authentication != "password")
        self._write_permission: str | None = None
        self._recheck_at = 0.0

    async def connect(self) -> SqlServerConnection:
        return await SqlServerConnection(self.name, self.settings, self.database).open()

    async def catalog(self) -> Catalog:
        return await read_catalog(self)

    async def privileges(self) -> Privileges:
        return Privileges(await write_permission(self) is not None, self._script)

    async def admit_free_sql(self) -> None:
        if time.monotonic() >= self._recheck_at:
            self._write_permission = await write_permission(self)
            self._recheck_at = time.monotonic() + _ADMISSION_SECONDS
        if self._write_permission:
            raise GateError(
                Code.REFUSED,
                f"Free SQL is off for source {self.name}: SQL Server has no read-only mode, "
                f"and the login holds {self._write_permission}.",
                f"The other tools still work. The operator can make a login that only reads:\n{self._script}",
            )
