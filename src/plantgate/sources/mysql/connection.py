"""One session: read-only, one statement at a time, its rows streamed."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone, tzinfo
from ssl import SSLContext
from typing import Any, Self

from asyncmy import Connection as Link
from asyncmy.constants import CLIENT
from asyncmy.cursors import SSCursor
from asyncmy.errors import MySQLError

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import GateError
from plantgate.core.query import Budget, Rows
from plantgate.sources import failures
from plantgate.sources.collect import MOST_VALUE_BYTES, Collector
from plantgate.sources.mysql.values import DECODERS, literal, row_reader, value_type
from plantgate.sources.pooled import SqlConnection, engine_seconds
from plantgate.sources.tls import connect_failure, no_tls

# These change where a string or a name ends, so the server would read another statement than the guard did.
_LEXING_MODES = {"ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}

_LOGIN_REFUSED = {1044, 1045, 1698}
_FULL = {1040, 1203, 1226}
_LOST = {0, 1053, 1152, 1927, 2006, 2013, 2014, 2055, 4031}
_TIMED_OUT = {1205, 1969, 3024}
_READ_ONLY = {1290, 1792}
_TLS_REQUIRED = 3159
_UNKNOWN_COLUMN = re.compile(r"Unknown column '(?:.*\.)?(.+?)' in ")


async def dial(source: str, settings: SourceSettings, database: str, tls: SSLContext | None) -> Any:
    username, password = settings.login
    link: Any = Link(  # type: ignore[no-untyped-call]
        host=settings.address.hostname,
        port=settings.address.port or 3306,
        user=username,
        password=(password or "").encode(),
        database=database or None,
        ssl=tls,
        autocommit=True,
        use_unicode=False,
        conv=DECODERS,
        program_name="plantgate",
        # MySQL's default sign-in needs either TLS or the server's key.
        allow_public_key_retrieval=tls is None,
    )
    # The driver has no option for this, and its prepared statements, which also refuse a batch, cannot stream.
    link._client_flag &= ~CLIENT.MULTI_STATEMENTS
    try:
        await link.connect()
    except MySQLError as error:
        code, message = _parts(error)
        if code in _LOGIN_REFUSED:
            raise failures.login_refused(source, message) from None
        if code in _FULL:
            raise failures.ServerFullError(source, message) from None
        if code == _TLS_REQUIRED:
            raise failures.unavailable(source, message, f"Set `tls: verify` in `sources.{source}`.") from None
        if tls and not getattr(link, "server_capabilities", CLIENT.SSL) & CLIENT.SSL:
            raise no_tls(source, "the server does not offer it") from None
        raise connect_failure(source, error.__cause__ or Exception(message)) from None
    return link


class MySqlConnection(SqlConnection):
    def __init__(self, source: str, link: Any, zone: tzinfo, kill: Callable[[int], Awaitable[None]]) -> None:
        self._source = source
        self._link = link
        self._zone = zone
        self._kill = kill
        self._is_mariadb = "mariadb" in link.get_server_info().lower()
        self._limits = ""

    async def prepare(self, writable: bool) -> Self:
        try:
            with self._translated():
                async with self._link.cursor() as cursor:
                    await cursor.execute("SELECT @@sql_mode")
                    modes = set((await cursor.fetchone())[0].decode().split(",")) - _LEXING_MODES
                # At their defaults, these cut a result short, often with no more than a warning.
                recursion = "max_recursive_iterations" if self._is_mariadb else "cte_max_recursion_depth"
                whole = f"group_concat_max_len = {MOST_VALUE_BYTES}, {recursion} = 4294967295"
                await self._link.query(f"SET NAMES utf8mb4, sql_mode = '{','.join(modes)}', {whole}")
                if not writable:
                    await self._link.query("SET SESSION TRANSACTION READ ONLY")
        except BaseException:
            self._link.close()
            raise
        return self

    async def fetch(self, sql: str, parameters: Sequence[object], budget: Budget) -> Rows:
        collector = Collector(budget)
        with self._translated():
            offset = await self._limit(budget.deadline, budget.rows + 1)
            cursor = self._link.cursor(SSCursor)
            await cursor.execute(self._bound(sql, parameters, offset))
            if not cursor.description:
                # Not a query, so it may have changed the session.
                self.usable = False
                return collector.result([], [])
            # The cursor's description leaves out the character set, which alone tells text from bytes.
            fields = cursor._result.fields
            read = row_reader(fields, offset)
            while (row := await cursor.fetchone()) is not None:
                if not collector.add(read(row)):
                    await self._end_early(cursor, len(collector.rows) == budget.rows)
                    break
        return collector.result([field.name for field in fields], list(map(value_type, fields)))

    async def write(self, sql: str, parameters: Sequence[object], deadline: float) -> int:
        with self._translated():
            offset = await self._limit(deadline, "DEFAULT")
            changed: int = await self._link.query(self._bound(sql, parameters, offset))
        return changed

    async def stop(self) -> None:
        self.usable = False
        self._link.close()
        with suppress(GateError, MySQLError, TimeoutError):
            await self._kill(self._link.thread_id())

    async def close(self) -> None:
        await self._link.ensure_closed()

    async def _limit(self, deadline: float, rows: int | str) -> timezone:
        """Costs a round trip only when something differs from the last call's, which it seldom does."""
        # Many servers have no table of zone names, but all of them take an offset.
        now = datetime.now(self._zone)
        seconds = engine_seconds(deadline)
        time = f"max_statement_time = {seconds}" if self._is_mariadb else f"max_execution_time = {seconds * 1000}"
        limits = f"SET {time}, sql_select_limit = {rows}, time_zone = '{now.isoformat()[-6:]}'"
        if limits != self._limits:
            await self._link.query(limits)
            self._limits = limits
        return timezone(now.utcoffset() or timedelta())

    def _bound(self, sql: str, parameters: Sequence[object], offset: timezone) -> str:
        """Each placeholder is a NUL, which no statement can otherwise hold."""
        first, *rest = sql.split("\0")
        pairs = zip(parameters, rest, strict=True)
        return first + "".join(literal(self._link, value, offset) + text for value, text in pairs)

    async def _end_early(self, cursor: Any, at_row_limit: bool) -> None:
        """The server stops by itself at the row limit, unless the query has a LIMIT of its own."""
        if at_row_limit:
            with suppress(TimeoutError, MySQLError):
                async with asyncio.timeout(0.1):
                    if await cursor.fetchone() is None:
                        return
        await self.stop()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except MySQLError as error:
            code, message = _parts(error)
            if code in _LOST:
                raise failures.ConnectionLostError(self._source, message) from None
            if code in _TIMED_OUT:
                raise failures.timed_out(self._source) from None
            if code in _READ_ONLY:
                raise failures.write_refused(message) from None
            if column := _UNKNOWN_COLUMN.match(message):
                raise failures.query_failed(message, unknown_column=column[1]) from None
            raise failures.query_failed(message) from None


def _parts(error: Exception) -> tuple[int, str]:
    """The driver's own complaints about the protocol have no number."""
    match error.args:
        case (int() as code, message):
            return code, str(message)
    return 0, str(error)
