"""A SQLite file, opened read-only behind an authorizer that allows nothing but reading."""

import asyncio
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog
from plantgate.core.errors import GateError
from plantgate.core.query import Budget, GovernedQuery, Rows, ValueType
from plantgate.sources import failures
from plantgate.sources.base import SqlSource
from plantgate.sources.collect import MOST_VALUE_BYTES, Collector
from plantgate.sources.pool import Pool
from plantgate.sources.sqlite.catalog import read_catalog
from plantgate.sources.sqlite.types import declared_type, result_types, storable
from plantgate.sources.threads import ThreadedConnection

T = TypeVar("T")

_MOST_MEMORY = 512 * 2**20
_LOCK_SECONDS = 10.0
_OWN_SECONDS = 30.0
_MOST_TYPED_STATEMENTS = 500
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_WRITING = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_RTREE_PARTS = ("_node", "_rowid", "_parent")
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_UNREADABLE_FILE = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR}
_UNKNOWN_NAME = re.compile(r"no such (column|table): (?:.*\.)?(.+)")


class _SqliteConnection(ThreadedConnection):
    def __init__(self, source: str, file: Path, *, writable: bool) -> None:
        super().__init__()
        self._source = source
        self._file = file
        self._writable = writable
        self._allowed = _READING | _WRITING if writable else _READING
        self._uri = f"{file.absolute().as_uri()}?mode={'rw' if writable else 'ro'}"
        self._database: sqlite3.Connection | None = None
        self._opened_as: tuple[int, ...] = ()
        self._declared: dict[str, list[ValueType]] = {}
        self._trusted = False
        self._interrupted = False

    def connect(self) -> None:
        """The file is opened by the work itself, since it may be another file each time."""

    def interrupt(self) -> None:
        self._interrupted = True
        if database := self._database:
            with suppress(sqlite3.ProgrammingError):  # Its thread has just closed it.
                database.interrupt()

    def disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    def perform(self, work: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        self._interrupted = False
        return self.run(partial(self._perform, work))

    def read(self, query: GovernedQuery, budget: Budget) -> asyncio.Future[Rows]:
        def read(database: sqlite3.Connection) -> Rows:
            collector = Collector(budget)
            with closing(database.execute(query.sql, list(map(storable, query.parameters)))) as cursor:
                columns = [column[0] for column in cursor.description or ()]
                collector.extend(cursor)
            declared = self._declared.get(query.sql) or self._declare(database, query.sql)
            if len(declared) != len(columns):
                declared = ["unknown"] * len(columns)
            return collector.result(columns, result_types(declared, collector.rows))

        return self.perform(read)

    def catalog(self) -> asyncio.Future[Catalog]:
        def catalog(database: sqlite3.Connection) -> Catalog:
            with self._own_statements():
                return read_catalog(database)

        return self.perform(catalog)

    def _perform(self, work: Callable[[sqlite3.Connection], T]) -> T:
        give_up = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                return work(self._current_file())
            except (sqlite3.Error, MemoryError, OverflowError, ValueError) as error:
                # SQLite's own wait for a lock cannot be interrupted, so it waits in short turns.
                if _code(error) != sqlite3.SQLITE_BUSY or self._interrupted or time.monotonic() > give_up:
                    raise _failure(self._source, error, self._writable) from None

    def _current_file(self) -> sqlite3.Connection:
        """An open connection would go on reading a file that has been replaced or copied over."""
        try:
            status = self._file.stat()
        except OSError as error:
            self.disconnect()
            hint = f"Check `sources.{self._source}.url`: sqlite:///a.db is relative, sqlite:////srv/a.db absolute."
            raise failures.unavailable(self._source, f"{self._file.name}: {error.strerror}", hint) from None
        identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
        if self._database is None or identity != self._opened_as:
            self.disconnect()
            self._declared.clear()
            self._database, self._opened_as = self._open_file(), identity
        return self._database

    def _open_file(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._uri, uri=True, timeout=0.1, isolation_level=None)
        try:
            database.text_factory = partial(str, encoding="utf-8", errors="replace")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES)
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.execute(f"pragma hard_heap_limit = {_MOST_MEMORY}").close()
            database.execute("pragma foreign_keys = on")
            database.set_authorizer(self._authorize)
        except BaseException:
            database.close()
            raise
        return database

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        allowed = (
            self._trusted
            or action in self._allowed
            or (action == sqlite3.SQLITE_FUNCTION and second not in _UNSAFE_FUNCTIONS)
            # Virtual tables (json_each, FTS, R-trees) prepare these when first read. The file's mode stops a write.
            or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
            or (action in _WRITING and (first or "").endswith(_RTREE_PARTS))
            or (action == sqlite3.SQLITE_PRAGMA and first in ("data_version", "page_size") and second is None)
        )
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    @contextmanager
    def _own_statements(self) -> Iterator[None]:
        self._trusted = True
        try:
            yield
        finally:
            self._trusted = False
            if self._database:
                # Setting it anew makes SQLite ask again about the statements that the driver has cached.
                self._database.set_authorizer(self._authorize)

    def _declare(self, database: sqlite3.Connection, sql: str) -> list[ValueType]:
        """The driver withholds the declared types of a result's columns, but SQLite tells those of a view."""
        with self._own_statements():
            try:
                database.execute("drop view if exists temp.plantgate_result")
                database.execute("create temp view plantgate_result as " + re.sub(r"\?\d*", "null", sql))
                described = database.execute("pragma temp.table_info(plantgate_result)").fetchall()
                database.execute("drop view temp.plantgate_result")
            except sqlite3.Error:  # EXPLAIN, for one, cannot be a view.
                return []
        if len(self._declared) >= _MOST_TYPED_STATEMENTS:
            self._declared.clear()
        self._declared[sql] = [declared_type(column[2]) for column in described]
        return self._declared[sql]


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _failure(source: str, error: Exception, writable: bool) -> GateError:
    code = _code(error)
    if isinstance(error, MemoryError):
        return failures.too_large(f"SQLite may use {_MOST_MEMORY >> 20} MiB")
    if code == sqlite3.SQLITE_TOOBIG:
        return failures.too_large(f"a value is larger than {MOST_VALUE_BYTES >> 20} MiB")
    if code == sqlite3.SQLITE_BUSY:
        return failures.unavailable(source, error, "Its owner is writing. Try again; in WAL mode, readers never wait.")
    if code == sqlite3.SQLITE_READONLY and writable:
        return failures.unavailable(source, error, "The operator must let the server write the file and its folder.")
    if code in _UNREADABLE_FILE or getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY_"):
        hint = f"Check that `sources.{source}.url` names a SQLite file, and that it and its folder are accessible."
        return failures.unavailable(source, error, hint)
    if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY):
        return failures.write_refused(error)
    unknown = _UNKNOWN_NAME.fullmatch(str(error))
    return failures.query_failed(error, None, **({f"unknown_{unknown[1]}": unknown[2]} if unknown else {}))


class SqliteSource(SqlSource):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        # On Windows an open file cannot be replaced or deleted, so an idle one is soon let go.
        self._pool = Pool(name, self.settings.connections, self._connect, idle_seconds=1)

    async def _connect(self) -> _SqliteConnection:
        return await _SqliteConnection(self.name, self.settings.database_file, writable=self.settings.writable).open()

    async def fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        return await self._pool.read(lambda connection: connection.read(query, budget), budget.deadline)

    async def write(self, query: GovernedQuery, deadline: float) -> int:
        def write(database: sqlite3.Connection) -> int:
            before = database.total_changes
            database.execute(query.sql, list(map(storable, query.parameters))).fetchall()
            # The driver's rowcount misses a statement that starts with WITH.
            return int(database.execute("select changes()").fetchone()[0]) if database.total_changes > before else 0

        return await self._pool.write(lambda connection: connection.perform(write), deadline)

    async def catalog(self) -> Catalog:
        return await self._pool.read(_SqliteConnection.catalog, asyncio.get_running_loop().time() + _OWN_SECONDS)

    async def ping(self) -> None:
        probe = GovernedQuery("select 1 from sqlite_master", (), "")
        await self.fetch(probe, Budget(asyncio.get_running_loop().time() + _OWN_SECONDS, rows=1))

    async def close(self) -> None:
        await self._pool.close()
