"""One client of a coordinator. Each read has a read-only transaction of its own."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from ssl import SSLContext
from typing import Any

from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter
from trino import constants, dbapi
from trino.auth import BasicAuthentication
from trino.exceptions import Error, HttpError, TrinoConnectionError, TrinoQueryError
from urllib3 import disable_warnings
from urllib3.exceptions import InsecureRequestWarning

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import GateError
from plantgate.core.query import Budget, Rows
from plantgate.sources import failures
from plantgate.sources.collect import Collector
from plantgate.sources.pooled import SqlConnection
from plantgate.sources.threads import ThreadedConnection
from plantgate.sources.tls import connect_failure, hung_up, was_reset
from plantgate.sources.trino.values import cell_reader, value_type

_DRIVER_ERRORS = (Error, HttpError)
_UNKNOWN_COLUMN = re.compile(r"Column '(?:.*\.)?(.+?)' cannot be resolved")


class _Transport(HTTPAdapter):
    """Adds what the driver has no option for: our TLS settings, and a transaction that it did not start itself."""

    def __init__(self, tls: SSLContext | None) -> None:
        super().__init__()
        self.poolmanager.connection_pool_kw["ssl_context"] = tls
        self.transaction: str | None = None

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Would add the public authorities to a context that is meant to trust a private one."""

    def send(self, request: PreparedRequest, *arguments: Any, **options: Any) -> Response:
        request.headers[constants.HEADER_TRANSACTION] = self.transaction or "NONE"
        response = super().send(request, *arguments, **options)
        self.transaction = response.headers.get(constants.HEADER_STARTED_TRANSACTION, self.transaction)
        return response


class TrinoConnection(ThreadedConnection, SqlConnection):
    def __init__(
        self,
        source: str,
        settings: SourceSettings,
        session: Mapping[str, Any],
        tls: Callable[[], SSLContext | None],
    ) -> None:
        super().__init__()
        self._source = source
        self._settings = settings
        self._session = session
        self._tls = tls
        self._interrupted = threading.Event()

    def connect(self) -> None:
        tls, (username, password) = self._tls(), self._settings.login
        username = username or "plantgate"
        self._transport = _Transport(tls)
        http = Session()
        http.trust_env = False
        http.verify = self._settings.tls_mode != "unverified"
        if not http.verify:
            disable_warnings(InsecureRequestWarning)
        # With TLS on, nothing is mounted for a plain link that the coordinator might point to.
        http.adapters.clear()
        http.mount("https://" if tls else "http://", self._transport)
        host = self._settings.address.hostname or "localhost"
        self._client: Any = dbapi.Connection(
            host=f"[{host}]" if ":" in host else host,
            port=self._settings.address.port or (443 if tls else 8080),
            http_scheme="https" if tls else "http",
            http_session=http,
            user=username,
            auth=BasicAuthentication(username, password) if password else None,
            allow_insecure_auth=tls is None,
            source="plantgate",
            max_attempts=1,
            legacy_prepared_statements=False,
            # Spooled results would be fetched from storage that the config does not name.
            encoding=[],
            **self._session,
        )
        try:
            self._client.cursor().execute("SELECT 1").fetchall()
        except (*_DRIVER_ERRORS, ValueError, KeyError) as error:
            self.disconnect()
            raise self._connect_failure(error, encrypted=bool(tls)) from None

    def _connect_failure(self, error: Exception, *, encrypted: bool) -> GateError:
        if isinstance(error, UnicodeEncodeError):
            return failures.login_refused(self._source, "Trino takes only Latin-1 letters in a login")
        if not isinstance(error, _DRIVER_ERRORS):
            return failures.unavailable(self._source, "what answers there is not Trino")
        if str(error).startswith(("error 401", "error 403")):
            return failures.login_refused(self._source, error)
        return hung_up(self._source, encrypted=encrypted) if was_reset(error) else connect_failure(self._source, error)

    def disconnect(self) -> None:
        self._client.close()

    def interrupt(self) -> None:
        self._interrupted.set()

    async def fetch(self, sql: str, parameters: Sequence[object], budget: Budget) -> Rows:
        self._interrupted.clear()
        return await self.run(lambda: self._read(sql, parameters, budget))

    async def write(self, sql: str, parameters: Sequence[object], deadline: float) -> int:
        self._interrupted.clear()
        return await self.run(lambda: self._write(sql, parameters))

    def _read(self, sql: str, parameters: Sequence[object], budget: Budget) -> Rows:
        collector = Collector(budget)
        with self._translated(), self._read_only(), self._query(sql, parameters) as cursor:
            columns = cursor.description or []
            readers = [cell_reader(column.type_code) for column in columns]
            collector.extend(
                (read(cell) if read and cell is not None else cell for read, cell in zip(readers, row, strict=True))
                for row in cursor
            )
            # A statement that is no query may have changed the session.
            self.usable = cursor.update_type is None
        return collector.result([column.name for column in columns], [value_type(c.type_code) for c in columns])

    def _write(self, sql: str, parameters: Sequence[object]) -> int:
        with self._translated(), self._query(sql, parameters) as cursor:
            cursor.fetchall()
            return max(int(cursor.rowcount), 0)

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        try:
            self._client.cursor().execute("START TRANSACTION READ ONLY").fetchall()
            yield
        finally:
            if self._transport.transaction:
                with suppress(*_DRIVER_ERRORS):
                    self._client.cursor().execute("ROLLBACK").fetchall()
                self._transport.transaction = None

    @contextmanager
    def _query(self, sql: str, parameters: Sequence[object]) -> Iterator[Any]:
        """Closing the cursor cancels what is left of its query."""
        # A zone's name would not tell the two passes through the repeated hour apart.
        values = [
            value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value for value in parameters
        ]
        with closing(self._client.cursor(stats_callback=self._heed_interruption)) as cursor:
            yield cursor.execute(sql, values)

    def _heed_interruption(self, _: object) -> None:
        """Called at each poll, which the coordinator answers within a second."""
        if self._interrupted.is_set():
            raise failures.timed_out(self._source)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except _DRIVER_ERRORS as error:
            raise self._failure(error) from None

    def _failure(self, error: Any) -> GateError:
        if isinstance(error, TrinoConnectionError | HttpError | dbapi.OperationalError):
            return failures.ConnectionLostError(self._source, error)
        if not isinstance(error, TrinoQueryError):
            return failures.query_failed(error)
        if error.error_name == "READ_ONLY_VIOLATION":
            return failures.write_refused(error.message)
        if error.error_name == "EXCEEDED_TIME_LIMIT":
            return failures.timed_out(self._source)
        if error.error_name in ("EXCEEDED_LOCAL_MEMORY_LIMIT", "EXCEEDED_GLOBAL_MEMORY_LIMIT", "PAGE_TOO_LARGE"):
            return failures.too_large(error.message)
        if error.error_name in ("SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE"):
            return failures.unavailable(self._source, error.message)
        if column := _UNKNOWN_COLUMN.search(error.message):
            return failures.query_failed(error.message, unknown_column=column[1])
        return failures.query_failed(error.message)
