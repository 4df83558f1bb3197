"""Inside a DuckDB process: a locked-down instance, and the jobs that read from it."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import duckdb

from plantgate.core.catalog import Catalog
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Budget, GovernedQuery, Rows
from plantgate.sources.duckdb.catalog import read_catalog
from plantgate.sources.duckdb.child import scratch_folder
from plantgate.sources.duckdb.guard import check
from plantgate.sources.duckdb.jobs import ENGINE_MEMORY, THREADS, Layout
from plantgate.sources.duckdb.text import identifier, literal
from plantgate.sources.duckdb.values import read_rows
from plantgate.sources.failures import query_failed, too_large

_ATTACHED = "plantgate_file"
_OWNER_PATIENCE_SECONDS = 2
_UNKNOWN_NAME = re.compile(
    r"Table with name (?P<unknown_table>.+) does not exist"
    r'|(?:Referenced column|a column named) "(?P<unknown_column>.+?)"'
)


def connect(database: str, spill_folder: str) -> duckdb.DuckDBPyConnection:
    """An instance with bounded memory that never fetches an extension or looks at Python's variables."""
    connection = duckdb.connect(
        database,
        config={
            "memory_limit": f"{ENGINE_MEMORY}B",
            "threads": THREADS,
            "temp_directory": spill_folder,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "allow_persistent_secrets": False,
            "python_enable_replacements": False,
        },
    )
    connection.execute("SET enable_progress_bar_print = false")
    return connection


class _Instance:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.connection = connect(":memory:", scratch_folder())
        self.check = lru_cache(512)(lambda sql: check(self.connection, sql, layout.functions))
        run = self.connection.execute
        run(f"SET GLOBAL TimeZone = {literal(layout.zone)}")
        self._unattached = {table.lower(): (table, file) for table, file in layout.loaded}
        self._attached: dict[str, str] = {}
        files = [layout.database] if layout.database else [file for _, file in layout.loaded]
        ends = ("", ".wal", ".wal.checkpoint", ".wal.recovery")
        allowed = {f"{path}{end}" for file in files for path in (file, Path(file).resolve()) for end in ends}
        run(f"SET allowed_paths = [{', '.join(map(literal, allowed))}]")
        run("SET max_temp_directory_size = '16GB'")
        run("SET enable_external_access = false")
        run("SET lock_configuration = true")

    def provide(self, tables: Collection[str]) -> None:
        """On first use, so that one table's load being replaced is nothing to a query of another."""
        for key in self._unattached.keys() & tables:
            table, file = self._unattached[key]
            if file not in self._attached:
                self._attach(file, name := f"{_ATTACHED}_{len(self._attached)}")
                self._attached[file] = name
            self.connection.execute(f"CREATE VIEW {identifier(table)} AS FROM {self._attached[file]}.main.data")
            del self._unattached[key]

    @contextmanager
    def session(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection of its own, so that nothing a query sets outlives it."""
        if self.layout.database:
            self._attach(self.layout.database, _ATTACHED)
        try:
            with self.connection.cursor() as cursor:
                if self.layout.database:
                    cursor.execute(f"USE {_ATTACHED}")
                yield cursor
        finally:
            if self.layout.database:
                self.connection.execute(f"DETACH {_ATTACHED}")

    def _attach(self, file: str, name: str) -> None:
        give_up = time.monotonic() + _OWNER_PATIENCE_SECONDS
        while Path(file).is_file():
            try:
                self.connection.execute(f"ATTACH {literal(file)} AS {name} (TYPE duckdb, READ_ONLY)")
                return
            except duckdb.Error as error:
                if time.monotonic() > give_up or not isinstance(error, duckdb.IOException):
                    raise GateError(
                        Code.SOURCE_UNAVAILABLE,
                        f"{Path(file).name} cannot be opened. {_first_line(error)}",
                        "It must be a DuckDB file, and a program that writes to it must close it between writes.",
                    ) from None
                time.sleep(0.05)
        raise GateError(Code.SOURCE_UNAVAILABLE, f"The file {file} does not exist.", "Correct the source's `url`.")


_instance: _Instance | None = None


def fetch(layout: Layout, query: GovernedQuery, budget: Budget) -> tuple[Rows, frozenset[str]]:
    with _opened(layout) as instance:
        tables = instance.check(query.sql)
        instance.provide(tables)
        with instance.session() as cursor:
            return read_rows(cursor, query, budget), tables


def catalog(layout: Layout) -> Catalog:
    with _opened(layout) as instance, instance.session() as cursor:
        return read_catalog(cursor)


def let_go() -> None:
    """Gives back the instance's files and memory."""
    global _instance
    if _instance:
        _instance.connection.close()
        _instance = None


@contextmanager
def _opened(layout: Layout) -> Iterator[_Instance]:
    global _instance
    if _instance is None or _instance.layout != layout:
        let_go()
        _instance = _Instance(layout)
    try:
        yield _instance
    except duckdb.PermissionException as error:
        raise GateError(Code.REFUSED, _first_line(error), "Read only the source's tables.") from None
    except duckdb.OutOfMemoryException:
        let_go()
        raise too_large(f"DuckDB may use {ENGINE_MEMORY >> 30} GB") from None
    except UnicodeDecodeError as error:
        # The engine's own message, which quotes half of a character.
        raise query_failed(_first_line(error.object.decode(errors="replace"))) from None
    except duckdb.Error as error:
        if isinstance(error, duckdb.FatalException | duckdb.InternalException):
            let_go()
        unknown = _UNKNOWN_NAME.search(str(error))
        facts = {key: name.strip('"') for key, name in unknown.groupdict().items() if name} if unknown else {}
        raise query_failed(_first_line(error), None, **facts) from None


def _first_line(error: duckdb.Error | str) -> str:
    # What follows quotes the statement, row rules included, or suggests names that the caller may not know of.
    text = str(error).split("\n")[0]
    return text.partition("Did you mean")[0].partition("Candidate")[0].strip()[:1000]
