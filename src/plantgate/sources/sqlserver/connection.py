"""One session. Every read is rolled back."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qs
from uuid import UUID

import mssql_python
from mssql_python.exceptions import Error

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import GateError
from plantgate.core.query import Budget, Rows, ValueType
from plantgate.sources import failures
from plantgate.sources.collect import MOST_VALUE_BYTES, Collector
from plantgate.sources.pool import CONNECT_SECONDS
from plantgate.sources.pooled import SqlConnection, engine_seconds
from plantgate.sources.threads import ThreadedConnection
from plantgate.sources.tls import no_tls
from plantgate.sources.values import shortest_single

# An Entra sign-in asks a second service first, and may have to wake a paused database.
ENTRA_SECONDS = 15

# The guard reads "x" as a name. Plant software must win every deadlock, and never queue long behind us.
_SESSION = (
    "SET QUOTED_IDENTIFIER ON; SET ARITHABORT ON; SET NOCOUNT OFF; SET LOCK_TIMEOUT 5000; SET DEADLOCK_PRIORITY LOW; "
    # The server cuts a longer value in silence. At four bytes a character, what is left is still too long to accept.
    f"SET TEXTSIZE {4 * (MOST_VALUE_BYTES + 1)}"
)
_ENTRA = {
    "entra-default": "ActiveDirectoryDefault",
    "entra-managed-identity": "ActiveDirectoryMSI",
    "entra-service-principal": "ActiveDirectoryServicePrincipal",
}
_TYPES: dict[type, ValueType] = {
    str: "text", int: "integer", float: "float", Decimal: "decimal", bool: "boolean", bytes: "bytes",
    datetime: "timestamp", date: "date", time: "time", UUID: "uuid",
}  # fmt: skip
_WIDEST_STAMP = len("2000-01-01 00:00:00.")
_BITS_OF_REAL = 24
_UNKNOWN_COLUMN = 207
_BLOCKED = {1205, 1222}
_READ_ONLY = 3906
_FULL = {10928, 17809}


def login_options(source: str, settings: SourceSettings, database: str) -> dict[str, str]:
    if settings.tls_ca or settings.tls_cert:
        raise failures.unavailable(
            source,
            "the SQL Server driver takes neither `tls_ca` nor `tls_cert`",
            f"Remove them from `sources.{source}`, and add the authority to the operating system's trust store.",
        )
    address, (username, password) = settings.address, settings.login
    instance = "".join(f"\\{name}" for name in parse_qs(address.query).get("instance", [])[:1])
    options = {
        "Server": f"tcp:{address.hostname or 'localhost'}{instance}{f',{address.port}' if address.port else ''}",
        "Database": database,
        "UID": username,
        "PWD": password,
        "Authentication": _ENTRA.get(settings.authentication),
        "Trusted_Connection": "yes" if settings.authentication == "password" and not username else None,
        "Encrypt": "no" if settings.tls_mode == "off" else "yes",
        "TrustServerCertificate": "no" if settings.tls_mode == "verify" else "yes",
        "APP": "plantgate",
    }
    return {key: value for key, value in options.items() if value}


class SqlServerConnection(ThreadedConnection, SqlConnection):
    def __init__(self, source: str, settings: SourceSettings, database: str) -> None:
        super().__init__()
        self._source = source
        self._options = login_options(source, settings, database)
        self._cursor: Any = None

    def connect(self) -> None:
        # The driver's own pool would keep sessions open that ours has closed.
        mssql_python.pooling(enabled=False)
        options: dict[str, Any] = self._options
        seconds = ENTRA_SECONDS if "Authentication" in options else int(CONNECT_SECONDS)
        try:
            self._link: Any = mssql_python.connect(autocommit=False, timeout=seconds, **options)
        except Error as error:
            raise self._connect_failure(error) from None
        try:
            with self._translated(), closing(self._link.cursor()) as cursor:
                cursor.execute(_SESSION)
        except GateError:
            self.disconnect()
            raise

    def disconnect(self) -> None:
        with suppress(Error):
            self._link.close()

    def interrupt(self) -> None:
        """The cursor may close at any moment, which the driver reports as an error."""
        if cursor := self._cursor:
            with suppress(Error):
                cursor.cancel()

    async def fetch(self, sql: str, parameters: Sequence[object], budget: Budget) -> Rows:
        seconds = engine_seconds(budget.deadline)
        return await self.run(lambda: self._read(sql, parameters, seconds, budget))

    async def write(self, sql: str, parameters: Sequence[object], deadline: float) -> int:
        seconds = engine_seconds(deadline)
        return await self.run(lambda: self._write(sql, parameters, seconds))

    def _read(self, sql: str, parameters: Sequence[object], seconds: int, budget: Budget) -> Rows:
        collector = Collector(budget)
        with self._transaction(), self._executed(sql, parameters, seconds) as cursor:
            columns = cursor.description or []
            if columns:
                collector.extend(_rows(cursor))
            else:
                # Not a query, so it may have changed the session.
                self.usable = False
        return collector.result([column[0] for column in columns], list(map(_value_type, columns)))

    def _write(self, sql: str, parameters: Sequence[object], seconds: int) -> int:
        with self._transaction():
            with self._executed(sql, parameters, seconds) as cursor:
                changed = max(int(cursor.rowcount), 0)
                # An error that follows a first result, as from a trigger, is raised only on reaching it.
                while cursor.nextset():
                    pass
            self._link.commit()
        return changed

    @contextmanager
    def _executed(self, sql: str, parameters: Sequence[object], seconds: int) -> Iterator[Any]:
        """Closing the cursor discards the rows that were not read."""
        self._link.timeout = seconds
        with closing(self._link.cursor()) as self._cursor:
            self._cursor.execute(sql, list(parameters))
            yield self._cursor

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._translated():
                yield
        finally:
            try:
                self._link.rollback()
            except Error:
                self.usable = False

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            raise self._failure(error) from None
        except UnicodeDecodeError:
            cause = "a value holds half of a character, which the driver cannot read"
            raise failures.query_failed(
                cause, "Cast that column to varchar or varbinary, or cut it elsewhere."
            ) from None
        except (ValueError, TypeError, OverflowError, RuntimeError) as error:
            # How the driver reports a value that it cannot bind or read.
            raise failures.query_failed(error, "Check the arguments, or cast the column to nvarchar.") from None

    def _failure(self, error: Error) -> GateError:
        message, state = _wording(error), error.sqlstate or ""
        if state.startswith("08") or state == "40003" or self._link.closed:
            return failures.ConnectionLostError(self._source, message)
        if state in ("HYT00", "HY008"):
            return failures.timed_out(self._source)
        if error.native_error in _BLOCKED:
            return failures.query_failed(message, "Other work holds locks on these rows. Try again shortly.")
        if error.native_error == _READ_ONLY:
            return failures.write_refused(message)
        if error.native_error == _UNKNOWN_COLUMN and (column := re.search("'(.+)'", message)):
            return failures.query_failed(message, unknown_column=column[1])
        return failures.query_failed(message)

    def _connect_failure(self, error: Error) -> GateError:
        """Every TLS failure has the same state as an unreachable server, so only the text can tell them apart."""
        message = _wording(error)
        if error.sqlstate == "28000":
            # The driver drops the server's first message, which is the one that tells the two apart.
            hint = f"Check the `username` and `password` of `sources.{self._source}`, and that the login may open the "
            return failures.unavailable(self._source, message, hint + "URL's database.")
        if error.native_error in _FULL:
            return failures.ServerFullError(self._source, message)
        if "certificate" in message.lower():
            return failures.unavailable(
                self._source,
                f"its certificate is not trusted: {message}",
                "Use the host name in the certificate, and add a private authority to the operating system's trust "
                f"store. `tls: unverified` in `sources.{self._source}` encrypts without checking.",
            )
        if "Encryption not supported" in message or "SSL Provider" in message:
            return no_tls(self._source, message)
        return failures.unavailable(self._source, f"{error.driver_error} ({message})")


def _rows(cursor: Any) -> Iterator[list[Any]]:
    reals = [
        at for at, (_, kind, _, bits, *_) in enumerate(cursor.description) if (kind, bits) == (float, _BITS_OF_REAL)
    ]
    for row in map(list, iter(cursor.fetchone, None)):
        if any(isinstance(cell, str | bytes) and len(cell) > MOST_VALUE_BYTES for cell in row):
            raise failures.too_large(f"a value is larger than {MOST_VALUE_BYTES >> 20} MiB")
        for at in reals:
            row[at] = row[at] and shortest_single(row[at])
        yield row


def _value_type(column: Sequence[Any]) -> ValueType:
    """The driver describes a datetimeoffset like any other stamp, but for the width that its offset adds."""
    _, kind, _, width, _, digits, _ = column
    return "timestamptz" if kind is datetime and width - digits > _WIDEST_STAMP else _TYPES.get(kind, "unknown")


def _wording(error: Error) -> str:
    """Without the driver's own names before it, and its trail of packet types after it."""
    return re.sub(r"^(\[[^\]]*\])+| \[[\d, ]*\]$", "", error.ddbc_error) or error.driver_error
