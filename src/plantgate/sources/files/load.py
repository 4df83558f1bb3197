"""Inside a DuckDB process: loads one table's files into the cache."""

import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock

from plantgate.core.catalog import Column
from plantgate.core.errors import Code, GateError
from plantgate.sources.duckdb.child import report_progress
from plantgate.sources.duckdb.engine import connect
from plantgate.sources.duckdb.values import value_type
from plantgate.sources.files.cache import Loaded, publish, recall
from plantgate.sources.files.options import Options, unreadable


def load(paths: Sequence[Path], growing: Collection[str], options: Options, database: Path) -> Loaded:
    folder = database.parent
    try:
        # The cache holds a copy of the data, so it is for this user only.
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        with FileLock(folder / "lock"), _emptied(folder / "building") as scratch:
            if loaded := recall(database):
                return loaded
            built = scratch / "table.duckdb"
            with connect(str(built), str(scratch)) as connection, _reporting_progress(connection):
                connection.execute("SET TimeZone = 'UTC'")
                notes, units = _fill(connection, paths, growing, options, scratch)
                described = connection.execute("FROM data LIMIT 0").description
                columns = [
                    Column(name, value_type(kind), str(kind), unit=units.get(name)) for name, kind, *_ in described
                ]
                [(rows,)] = connection.execute("SELECT count(*) FROM data").fetchall()
            loaded = Loaded(str(database), tuple(columns), rows, tuple(notes))
            publish(built, loaded)
            return loaded
    except (OSError, duckdb.IOException) as error:
        fix = "Check that the file can be read, and that the `state` folder can be written and has room."
        raise GateError(Code.SOURCE_UNAVAILABLE, f"{str(error).splitlines()[0]}.", fix) from None
    except duckdb.Error as error:
        raise unreadable(str(error).splitlines()[0], "Mend the file, or export it again.") from None


def _fill(
    connection: duckdb.DuckDBPyConnection,
    paths: Sequence[Path],
    growing: Collection[str],
    options: Options,
    scratch: Path,
) -> tuple[list[str], dict[str, str]]:
    reader = "read_parquet" if paths[0].suffix == ".parquet" else "read_csv"
    connection.execute(f"CREATE TABLE data AS FROM {reader}($1, union_by_name = true)", [[str(p) for p in paths]])
    return [], {}


@contextmanager
def _emptied(folder: Path) -> Iterator[Path]:
    # A load that was killed left its half-built files here.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _reporting_progress(connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
    connection.execute("SET enable_progress_bar = true")
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            report_progress(max(connection.query_progress(), 0) / 100)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
