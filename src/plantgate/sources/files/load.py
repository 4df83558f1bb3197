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
from plantgate.sources.files.convert import Conversion
from plantgate.sources.files.delimited import read_delimited
from plantgate.sources.files.json_lines import read_json_lines
from plantgate.sources.files.options import Findings, Options, counted, unreadable
from plantgate.sources.files.parquet import load_parquet
from plantgate.sources.files.sheet import Sheet
from plantgate.sources.files.workbook import read_workbook

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MOST_NOTES = 5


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
                loaded = _describe(connection, database, _fill(connection, paths, growing, options, scratch))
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
) -> Findings:
    if any(_start(path) == b"PAR1" or path.suffix.lower() == ".parquet" for path in paths):
        return load_parquet(connection, paths, options)
    # A logger makes the day's file before it has anything to write in it.
    filled = [path for path in paths if path.stat().st_size] or paths[:1]

    def read(number: int, direct: bool) -> Sheet:
        path = filled[number]
        try:
            return _read(path, str(path) in growing, options, scratch / f"{number}.csv", direct)
        except GateError as error:
            raise unreadable(f"{path.name}: {error.message}", error.hint) from None

    sheets = [read(number, direct=True) for number in range(len(filled))]
    try:
        findings = Conversion(connection, sheets, options).run()
    except duckdb.InvalidInputException:
        if not any(sheet.direct for sheet in sheets):
            raise
        sheets = [read(number, direct=False) if sheet.direct else sheet for number, sheet in enumerate(sheets)]
        findings = Conversion(connection, sheets, options).run()

    for sheet in sheets:
        findings.notes += [f"{sheet.origin.name}: {note}" if len(paths) > 1 else note for note in sheet.notes]
    findings.remarks += dict.fromkeys(remark for sheet in sheets for remark in sheet.remarks)
    if any({*sheet.names} != {*sheets[0].names} for sheet in sheets):
        findings.remarks.append("Its files have different columns. A column is empty in the rows of a file without it.")
    return findings


def _read(path: Path, growing: bool, options: Options, copy: Path, direct: bool) -> Sheet:
    if _start(path) in _WORKBOOK_STARTS:
        return read_workbook(path, options, copy)
    if path.suffix.lower() in (".jsonl", ".ndjson", ".json") or _start(path).startswith(b'{"'):
        return read_json_lines(path, options, copy)
    return read_delimited(path, growing, options, copy, direct)


def _start(path: Path) -> bytes:
    """Decides the format, because many an export called .xls is text."""
    with path.open("rb") as file:
        return file.read(4)


def _describe(connection: duckdb.DuckDBPyConnection, database: Path, findings: Findings) -> Loaded:
    columns = tuple(
        Column(name, value_type(kind), str(kind), unit=findings.units.get(name))
        for name, kind, *_ in connection.execute("FROM data LIMIT 0").description
    )
    [(rows,)] = connection.execute("SELECT count(*) FROM data").fetchall()
    notes, rest = findings.notes[:_MOST_NOTES], findings.notes[_MOST_NOTES:]
    if rest:
        notes.append(f"describe_table has {counted(len(rest), 'more note')}.")
    return Loaded(str(database), columns, rows, tuple(notes), (*rest, *findings.remarks))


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
            if (percent := connection.query_progress()) > 0:
                report_progress(percent / 100)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
