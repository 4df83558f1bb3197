"""The PostgreSQL source, and the pooled database beneath it, which the shared ledger uses too."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import asyncpg

from plantgate.config.settings import Config
from plantgate.config.sources import SourceSettings
from plantgate.core.catalog import Catalog
from plantgate.core.query import Budget, GovernedQuery, Rows
from plantgate.sources import failures
from plantgate.sources.base import OutcomeUnknownError, Privileges, SqlSource
from plantgate.sources.collect import MOST_VALUE_BYTES
from plantgate.sources.pool import Pool
from plantgate.sources.postgres.catalog import read_catalog, read_privileges
from plantgate.sources.postgres.connection import PostgresConnection, ResultTooLargeError
from plantgate.sources.postgres.errors import DRIVER_ERRORS, connect_failure
from plantgate.sources.postgres.unchecked_text import UncheckedTextConnection
from plantgate.sources.tls import ssl_context

T = TypeVar("T")

_OWN_WORK = timedelta(seconds=30)
_MOST_OWN_ROWS = 10_000_000


class PostgresDatabase:
    """`longest` is the server's own time limit, which holds even if this process dies in mid-query."""

    def __init__(
        self,
        name: str,
        settings: SourceSettings,
        *,
        writable: bool = True,
        zone: ZoneInfo | None = None,
        longest: timedelta = _OWN_WORK,
    ) -> None:
        self._name = name
        self._settings = settings
        self._writable = writable
        self._zone = zone or ZoneInfo("UTC")
        limit = str(min(int(longest.total_seconds() * 1000) + 1000, 2**31 - 1))
        self._session = {
            "statement_timeout": limit,
            "idle_in_transaction_session_timeout": limit,
            "lock_timeout": "10s",
            "extra_float_digits": "3",
            # Compiling cannot be cancelled, and seldom pays for a query that must answer in seconds.
            "jit": "off",
        }
        self._ssl: ssl.SSLContext | None = None
        self.pool = Pool(name, settings.connections, self._connect)

    async def query(self, sql: str, *parameters: object) -> Sequence[tuple[Any, ...]]:
        """A read of the server's own, whole. It is tried again if its connection turns out to be dead."""
        budget = Budget(_own_deadline(), _MOST_OWN_ROWS)
        return (await self.pool.read(lambda session: session.read(sql, parameters, budget), budget.deadline)).rows

    async def execute(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Commits one statement, never twice, and gives the rows that it returns."""
        return (await self._own_write(lambda session: session.write(sql, parameters)))[1]

    async def script(self, sql: str) -> None:
        """Commits several statements as one transaction."""
        await self._own_write(lambda session: session.script(sql))

    async def write(self, work: Callable[[PostgresConnection], Awaitable[T]], deadline: float) -> T:
        return await self.pool.write(work, deadline, prepare=lambda session: session.script("select"))

    async def close(self) -> None:
        await self.pool.close()

    async def _own_write(self, work: Callable[[PostgresConnection], Awaitable[T]]) -> T:
        try:
            return await self.write(work, _own_deadline())
        except OutcomeUnknownError as error:
            raise failures.unavailable(self._name, error) from None

    async def _connect(self) -> PostgresConnection:
        if self._ssl is None and self._settings.tls_mode != "off":
            self._ssl = await asyncio.to_thread(ssl_context, self._name, self._settings)
        user, password = self._settings.login
        address = self._settings.address
        try:
            driver = await asyncpg.connect(
                f"postgresql://{address.netloc.rpartition('@')[2]}{address.path}?{address.query}",
                user=user,
                password=password,
                ssl=self._ssl or False,
                # PgBouncer carries these from one server session to the next, and turns any others away.
                server_settings={
                    "application_name": "plantgate",
                    "DateStyle": "ISO",
                    "TimeZone": self._zone.key,
                    "standard_conforming_strings": "on",
                },
            )
            try:
                unchecked = getattr(driver.get_settings(), "server_encoding", "") == "SQL_ASCII"
                connection = (UncheckedTextConnection if unchecked else PostgresConnection)(
                    self._name, driver, self._zone
                )
                await connection.configure(self._session, writable=self._writable)
            except BaseException:
                driver.terminate()
                raise
        except (ValueError, *DRIVER_ERRORS) as error:
            raise connect_failure(self._name, error, encrypted=self._ssl is not None) from None
        return connection


def _own_deadline() -> float:
    return asyncio.get_running_loop().time() + _OWN_WORK.total_seconds()


class PostgresSource(SqlSource):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        limits = [config.limits, *(role.limits for role in config.roles.values() if role.limits)]
        self._database = PostgresDatabase(
            name,
            self.settings,
            writable=self.settings.writable,
            zone=config.stored_zone(name),
            longest=max(_OWN_WORK, *(limit.timeout for limit in limits)),
        )
        self._pool = self._database.pool

    async def fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        sql, parameters = query.sql, query.parameters
        try:
            return await self._pool.read(lambda session: session.read(sql, parameters, budget), budget.deadline)
        except ResultTooLargeError:
            pass
        try:
            return await self._pool.read(
                lambda session: session.read(sql, parameters, budget, row_by_row=True), budget.deadline
            )
        except ResultTooLargeError:
            raise failures.too_large(f"one row is larger than {MOST_VALUE_BYTES >> 20} MiB") from None

    async def write(self, query: GovernedQuery, deadline: float) -> int:
        changed, _ = await self._database.write(lambda session: session.write(query.sql, query.parameters), deadline)
        return changed

    async def catalog(self) -> Catalog:
        return await read_catalog(self._database.query)

    async def privileges(self) -> Privileges:
        return await read_privileges(self._database.query)

    async def ping(self) -> None:
        await self._database.query("select 1")

    async def close(self) -> None:
        await self._database.close()
