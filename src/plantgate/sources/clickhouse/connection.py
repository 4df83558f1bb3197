"""One client of the HTTP interface. It has no session: every setting travels with its query."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ssl import SSLContext
from typing import Any
from uuid import uuid4

import clickhouse_connect
from clickhouse_connect.driver.exceptions import Error, NotSupportedError, OperationalError, StreamFailureError
from urllib3 import PoolManager, disable_warnings
from urllib3.exceptions import InsecureRequestWarning

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import GateError
from plantgate.core.query import Budget, Rows
from plantgate.sources import failures
from plantgate.sources.base import OutcomeUnknownError
from plantgate.sources.clickhouse.values import cell_reader, value_type
from plantgate.sources.collect import Collector
from plantgate.sources.pooled import SqlConnection, engine_seconds
from plantgate.sources.threads import ThreadedConnection
from plantgate.sources.tls import connect_failure, hung_up, was_reset

# The driver logs each failure that it also raises.
logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)

_FORMATS = {"FixedString": "string", "IPv*": "string"}
# Without these, a caller's `WITH 3 AS id` would stand in for a column inside a rule's subquery.
_KEEP_NAMES_IN_SCOPE = ("allow_experimental_analyzer", "enable_analyzer", "enable_scopes_for_with_statement")
_LOGIN_REFUSED = {192, 193, 194, 516}
_TIMED_OUT = {159, 160}
_READ_ONLY = 164
_TOO_LARGE = {241, 396}
# The driver decodes a whole block at once, and a block of computed values can be of any size.
_MOST_RESULT_BYTES = 256 * 2**20
_WORDING = re.compile(r".*DB::Exception: (.*?)(?:[.:] (?:In scope|In query|[wW]hile \w+ing) .*)?", re.DOTALL)
_UNKNOWN_COLUMN = re.compile(r"(?:Unknown expression (?:or function )?i|I)dentifier [`'](?:[^`']*\.)?(.+?)[`']")


class ClickHouseConnection(ThreadedConnection, SqlConnection):
    def __init__(
        self, source: str, settings: SourceSettings, database: str, tls: Callable[[], SSLContext | None]
    ) -> None:
        super().__init__()
        self._source = source
        self._settings = settings
        self._database = database
        self._tls = tls
        self._query_id = ""

    def connect(self) -> None:
        tls, (username, password) = self._tls(), self._settings.login
        if self._settings.tls_mode == "unverified":
            disable_warnings(InsecureRequestWarning)
        self._http = PoolManager(maxsize=2, ssl_context=tls, cert_reqs=tls and tls.verify_mode)
        try:
            self._client: Any = clickhouse_connect.get_client(
                interface="https" if tls else "http",
                host=self._settings.address.hostname,
                port=self._settings.address.port or (8443 if tls else 8123),
                username=username or "default",
                password=password or "",
                database=self._database or None,
                pool_mgr=self._http,
                client_name="plantgate",
                autogenerate_session_id=False,
                query_retries=0,
                tz_mode="aware",
                show_clickhouse_errors="scrub",
            )
            self._fixed_settings = self._choose_settings()
        except BaseException as error:
            self._http.clear()
            if not isinstance(error, Error):
                raise
            if error.code in _LOGIN_REFUSED:
                raise failures.login_refused(self._source, _wording(error)) from None
            if error.code:
                raise failures.unavailable(self._source, _wording(error)) from None
            if was_reset(error):
                raise hung_up(self._source, encrypted=bool(tls)) from None
            raise connect_failure(self._source, error.__cause__ or error) from None

    def _choose_settings(self) -> dict[str, object]:
        """A login that is already read-only rejects every setting, and so is sent none."""
        current = self._client.server_settings
        self.login_is_read_only: bool = current["readonly"].value != "0"
        needed: dict[str, object] = {
            name: "throw" for name, setting in current.items() if "overflow_mode" in name and setting.value != "throw"
        }
        needed |= {name: 1 for name in _KEEP_NAMES_IN_SCOPE if name in current and current[name].value == "0"}
        if not (self.login_is_read_only or self._settings.writable):
            needed["readonly"] = 1
        if self._settings.timezone and self._may_set("session_timezone"):
            needed["session_timezone"] = self._settings.timezone.key
        for name, value in needed.items():
            if not self._may_set(name):
                raise failures.unavailable(
                    self._source,
                    f"its login has {name} = {current[name].value}, so an answer could not be trusted",
                    f"Set {name} = {value!r} in the login's profile, or let the login change it.",
                )
        return needed

    def _may_set(self, name: str) -> bool:
        return name in self._client.server_settings and not self._client.server_settings[name].readonly

    def disconnect(self) -> None:
        self._http.clear()

    def interrupt(self) -> None:
        with suppress(Error):
            self._client.command(f"KILL QUERY WHERE query_id = '{self._query_id}' ASYNC")

    async def fetch(self, sql: str, parameters: Sequence[object], budget: Budget) -> Rows:
        request = self._request(parameters, budget.deadline)
        if budget.bytes is not None:
            request["settings"] |= self._at_most("max_result_bytes", _MOST_RESULT_BYTES)
        return await self.run(lambda: self._read(sql, request, budget))

    async def write(self, sql: str, parameters: Sequence[object], deadline: float) -> int:
        request = self._request(parameters, deadline)
        return await self.run(lambda: self._write(sql, request))

    def _request(self, parameters: Sequence[object], deadline: float) -> dict[str, Any]:
        self._query_id = str(uuid4())
        seconds = engine_seconds(deadline)
        settings = self._fixed_settings | self._at_most("max_execution_time", seconds) | {"query_id": self._query_id}
        return {"settings": settings, "parameters": {f"p{n}": value for n, value in enumerate(parameters, 1)}}

    def _at_most(self, name: str, limit: int) -> dict[str, object]:
        """Tightens a limit of the login's profile, in which 0 means none."""
        if not self._may_set(name) or 0 < float(self._client.server_settings[name].value) <= limit:
            return {}
        return {name: limit}

    def _read(self, sql: str, request: dict[str, Any], budget: Budget) -> Rows:
        collector = Collector(budget)
        with self._translated():
            with self._client.query_column_block_stream(sql, query_formats=_FORMATS, **request) as blocks:
                names, types = blocks.source.column_names, [kind.name for kind in blocks.source.column_types]
                if not all(collector.extend(_rows(block, types)) for block in blocks):
                    # Closing the stream reads it to its end.
                    self.interrupt()
            if not names and re.match(r"[\s(]*(select|with|from)\b", sql, re.IGNORECASE):
                # A result with no rows has no header either.
                request["settings"] = request["settings"] | {"query_id": self._query_id + "-columns"}
                described = self._client.query(f"DESCRIBE ({sql})", **request).result_rows
                names, types = [row[0] for row in described], [row[1] for row in described]
        return collector.result(names, list(map(value_type, types)))

    def _write(self, sql: str, request: dict[str, Any]) -> int:
        with self._translated():
            try:
                return int(getattr(self._client.command(sql, **request), "written_rows", 0))
            except Error as error:
                # There is no transaction to roll back.
                if error.code in _TIMED_OUT:
                    raise OutcomeUnknownError(_wording(error)) from None
                raise

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (Error, StreamFailureError) as error:
            raise self._failure(error) from None
        except (OverflowError, ValueError) as error:
            # How the driver reports a value that Python has no room for, such as a year past 9999.
            raise failures.query_failed(error, "Select that column as toString(column).") from None

    def _failure(self, error: Any) -> GateError:
        message = _wording(error)
        if isinstance(error, NotSupportedError):
            hint = (
                "Leave that column out, or read an aggregate's state with finalizeAggregation() or a -Merge function."
            )
            return failures.query_failed(message, hint)
        if error.code is None and isinstance(error, OperationalError | StreamFailureError):
            return failures.ConnectionLostError(self._source, message)
        if error.code in _TIMED_OUT:
            return failures.timed_out(self._source)
        if error.code == _READ_ONLY:
            return failures.write_refused(message)
        if error.code in _TOO_LARGE:
            return failures.too_large(message)
        if column := _UNKNOWN_COLUMN.match(message):
            return failures.query_failed(message, unknown_column=column[1])
        return failures.query_failed(message)


def _rows(block: Sequence[Iterable[Any]], types: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    readers = map(cell_reader, types)
    return zip(*(map(read, cells) if read else cells for read, cells in zip(readers, block, strict=True)), strict=True)


def _wording(error: Exception) -> str:
    """Without the server's copy of the query, which has the row rules written into it."""
    match = _WORDING.fullmatch(str(error))
    return match[1] if match else str(error)
