"""One session, driven through the driver's protocol object.

Its public interface can neither limit a result without a cursor nor name the columns of an empty one without
preparing again, and either would cost further round trips on every read.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from operator import itemgetter
from time import monotonic
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

import asyncpg

from plantgate.core.errors import GateError
from plantgate.core.query import Budget, Rows
from plantgate.sources import failures
from plantgate.sources.collect import MOST_VALUE_BYTES, Collector
from plantgate.sources.pool import CLOSE_SECONDS, Connection
from plantgate.sources.postgres.errors import DRIVER_ERRORS, query_failure, sqlstate
from plantgate.sources.postgres.statement import MisfitError, Statement, widened
from plantgate.sources.postgres.types import install_codecs

T = TypeVar("T")

_MOST_STATEMENTS = 200
_LONGEST_KEPT_SQL = 20_000
_WORTH_PLANNING_SECONDS = 0.1
_SMALL_RESULT_BYTES = 2**20
# What could outlast its statement, or commit on its own. The SQL guard refuses all of it: this is the second layer.
_MAY_ALTER_SESSION = re.compile(r"set_config|advisory|\bcall\b", re.IGNORECASE)
# A slice of a record is a tuple, and is made in one step.
_as_tuple = itemgetter(slice(None))


class ResultTooLargeError(Exception):
    """The rows did not fit in memory together, and the connection was closed to stop them."""


class _Meter(asyncio.Protocol):
    """Stands between the socket and the driver, which would gather a result of any size."""

    def __init__(self, protocol: asyncio.Protocol, on_overflow: Callable[[], None]) -> None:
        self._protocol = protocol
        self._on_overflow = on_overflow
        self.received = 0
        self.limit = float("inf")

    def data_received(self, data: bytes) -> None:
        self.received += len(data)
        if self.received > self.limit:
            self._on_overflow()
        else:
            self._protocol.data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()


class PostgresConnection(Connection):
    def __init__(self, source: str, driver: Any, zone: ZoneInfo) -> None:
        self._source = source
        self._driver = driver
        self._protocol = driver._protocol
        self._settings = self._protocol.get_settings()
        self._zone = zone
        self._meter = _Meter(self._protocol, driver.terminate)
        driver._transport.set_protocol(self._meter)
        self._statements: dict[str, Statement] = {}
        self._names = map("plantgate_{}".format, count())
        self._begin = ""
        self._keeps_session = False
        self._configured: tuple[str, ...] = ()
        install_codecs(self._settings)

    async def configure(self, settings: dict[str, str], *, writable: bool) -> None:
        """Settings go on the session where it is ours alone, and else on each transaction."""
        assignments = [f"{name} = '{value}'" for name, value in settings.items()]
        self._begin = "; set local ".join([f"begin read {'write' if writable else 'only'}", *assignments])
        # A pooler such as PgBouncer greets its client with a process id of its own making.
        behind_pooler = await self._backend_pid() != self._driver.get_server_pid()
        # Older servers do not report a change of the read-only default, so it could not be relied on.
        if behind_pooler or self._driver.get_server_version().major < 14:
            return
        await self._driver.execute(
            "set " + "; set ".join([f"default_transaction_read_only = {not writable}", *assignments])
        )
        self._keeps_session = True
        with suppress(asyncpg.InvalidParameterValueError):  # A server on Windows cannot watch for a vanished client.
            await self._driver.execute("set client_connection_check_interval = '1s'")
        self._configured = self._reported_settings()

    async def _backend_pid(self) -> int:
        statement = await self._prepare("select pg_catalog.pg_backend_pid()", "")
        records = await self._protocol.bind_execute(statement.state, (), "", 0, False, None)
        return int(records[0][0])

    async def read(self, sql: str, parameters: Sequence[object], budget: Budget, *, row_by_row: bool = False) -> Rows:
        """One round trip once the statement is known to this session, or else one for each row."""
        execute = partial(self._read_row_by_row if row_by_row else self._read_at_once, parameters, budget)
        casts: dict[str, str] = {}
        while True:
            text = widened(sql, list(casts.values())) if casts else sql
            try:
                return await self._run(text, execute, reading=True, isolated=row_by_row)
            except MisfitError as error:
                if error.cast is None or error.cast in casts.values() or not self.usable:
                    raise
                casts[error.cast.partition(":")[0]] = error.cast

    async def write(self, sql: str, parameters: Sequence[object]) -> tuple[int, list[tuple[Any, ...]]]:
        """How many rows changed, and the rows of a RETURNING clause."""

        async def execute(statement: Statement) -> tuple[int, list[tuple[Any, ...]]]:
            values = statement.fit(parameters)
            records, status, _ = await self._protocol.bind_execute(statement.state, values, "", 0, True, None)
            changed = (status or b"").rpartition(b" ")[2]
            return int(changed) if changed.isdigit() else 0, list(map(tuple, records))

        return await self._run(sql, execute, reading=False)

    async def script(self, sql: str) -> None:
        try:
            await self._driver.execute(sql)
        except DRIVER_ERRORS as error:
            raise await self._failure(error, sql) from None

    async def stop(self) -> None:
        # The driver has sent the cancel request already, and holds the next statement until it has taken effect.
        async with asyncio.timeout(CLOSE_SECONDS):
            await self._end_transaction()
        self.usable = self.usable and not self._driver.is_closed()

    async def close(self) -> None:
        await self._driver.close(timeout=CLOSE_SECONDS)

    async def _run(
        self, sql: str, execute: Callable[[Statement], Awaitable[T]], *, reading: bool, isolated: bool = False
    ) -> T:
        self._meter.received, self._meter.limit = 0, float("inf")
        try:
            known = None if isolated else self._statements.get(sql)
            if known:
                try:
                    began = monotonic()
                    result = await execute(known)
                except (GateError, asyncpg.PostgresError) as error:
                    # The tables may have changed since it was prepared. Such errors come before any row is touched.
                    if not isinstance(error, GateError) and not sqlstate(error).startswith(("0A", "26", "42")):
                        raise
                    await self._forget(sql)
                else:
                    # After five runs, the server may keep one plan for all values, however poor for some.
                    if reading and monotonic() - began > _WORTH_PLANNING_SECONDS:
                        await self._forget(sql)
                    return result
            return await self._run_afresh(sql, execute, reading=reading, isolated=isolated)
        except (GateError, UnicodeError, *DRIVER_ERRORS) as error:
            raise await self._failure(error, sql) from None
        finally:
            if self._keeps_session and self._reported_settings() != self._configured:
                self.usable = False

    async def _run_afresh(
        self, sql: str, execute: Callable[[Statement], Awaitable[T]], *, reading: bool, isolated: bool
    ) -> T:
        if reading and _MAY_ALTER_SESSION.search(sql):
            isolated, self.usable = True, False
        isolated = isolated or not self._keeps_session
        keep = not isolated and len(sql) <= _LONGEST_KEPT_SQL
        if isolated:
            await self._driver.execute(self._begin)
        elif len(self._statements) >= _MOST_STATEMENTS:
            await self._forget(next(iter(self._statements)))
        statement = await self._prepare(sql, next(self._names) if keep else "")
        if reading and not statement.columns:
            # SET, DO and their like, which a read-only transaction lets through.
            self.usable = False
            raise failures.write_refused("it returns no columns")
        if keep:
            self._statements[sql] = statement
        result = await execute(statement)
        if isolated:
            await self._driver.execute("rollback" if reading else "commit")
        return result

    async def _prepare(self, sql: str, name: str) -> Statement:
        state = await self._protocol.prepare(name, sql, None, record_class=asyncpg.Record)
        if unknown := state._init_types():
            install_codecs(self._settings, unknown)
        state._init_codecs()
        return Statement(state, self._zone)

    async def _forget(self, sql: str) -> None:
        await self._protocol.close_statement(self._statements.pop(sql).state, None)

    async def _read_at_once(self, parameters: Sequence[object], budget: Budget, statement: Statement) -> Rows:
        most = budget.rows + 1
        # The server plans no parallel workers for a fetch with a row count, so leave it out where it adds nothing.
        if statement.own_limit is not None and statement.own_limit <= most:
            most = 0
        if budget.bytes is not None:
            self._meter.limit = MOST_VALUE_BYTES + budget.bytes
        records = await self._protocol.bind_execute(statement.state, statement.fit(parameters), "", most, False, None)
        if self._meter.received < _SMALL_RESULT_BYTES:
            more = len(records) > budget.rows
            return Rows(statement.columns, statement.types, list(map(_as_tuple, records[: budget.rows])), more)
        collector = Collector(budget)
        collector.extend(records)
        return collector.result(statement.columns, statement.types)

    async def _read_row_by_row(self, parameters: Sequence[object], budget: Budget, statement: Statement) -> Rows:
        collector = Collector(budget)
        await self._protocol.bind(statement.state, statement.fit(parameters), "rows", None)
        self._meter.limit = MOST_VALUE_BYTES
        while True:
            self._meter.received = 0
            records = await self._protocol.execute(statement.state, "rows", 1, False, None)
            if not records or not collector.add(records[0]):
                self._meter.limit = float("inf")
                return collector.result(statement.columns, statement.types)

    def _reported_settings(self) -> tuple[str, ...]:
        """The server announces these whenever they change, as they might inside a function of the user's."""
        settings = self._settings
        return settings.default_transaction_read_only, settings.TimeZone, settings.standard_conforming_strings

    async def _end_transaction(self) -> None:
        """Also the implicit one that preparing a statement begins, which the driver does not know of."""
        self._meter.limit = float("inf")
        await self._driver.execute(
            "rollback" if self._protocol.is_in_transaction() or not self._keeps_session else "select"
        )
        if self._protocol.is_in_transaction():
            await self._driver.execute("rollback")

    async def _failure(self, error: Exception, sql: str) -> Exception:
        overflowed = self._meter.received > self._meter.limit
        try:
            await self._end_transaction()
        except DRIVER_ERRORS:
            self.usable = False
        if overflowed:
            return ResultTooLargeError()
        if isinstance(error, GateError):
            return error
        return query_failure(self._source, error, sql, closed=self._driver.is_closed())
