"""DuckDB with no SQL guard in front of it."""

import asyncio
import subprocess
import sys
from datetime import date, datetime

import duckdb
import psutil
import pytest

from plantgate.core.catalog import Reference
from plantgate.sources.duckdb import processes
from tests.support.sources import failure, fetch, make_source, row  # noqa: F401
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio

SLOW = "select max(a.range * b.range) from range(1000000) a, range(1000000) b"


@pytest.fixture
def file(tmp_path):
    with duckdb.connect(tmp_path / "plant.duckdb") as database:
        database.execute("""
            create type mood as enum ('on', 'off');
            create table pumps (tag text primary key, state mood); insert into pumps values ('P-1', 'on');
            comment on table pumps is 'All pumps'; comment on column pumps.tag is 'As painted';
            create table flows (tag text references pumps (tag), "at" timestamp); create index by_time on flows ("at");
            create schema old; create view old.pumps as select 1 as n;
        """)
    return tmp_path / "plant.duckdb"


@pytest.fixture
def source(make_source, file):  # noqa: F811
    return make_source(f"duckdb:///{file.as_posix()}", timezone="Asia/Tokyo")


def write_as_owner(file):
    script = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('insert into pumps values (uuid(), null)')"
    subprocess.run([sys.executable, "-c", script, file], check=True)


async def test_nothing_but_a_read_runs(source, file, tmp_path):
    before = file.read_bytes()
    for sql in [
        "delete from pumps",
        "select 1; select 2",
        "create temp table kept (n int)",
        "set variable kept = 1",
        "explain analyze create table memory.kept (n int)",
        "with gone as (delete from pumps returning *) from gone",
        f"copy pumps to '{file}.wal'",
        f"with written as (copy pumps to '{file}.wal.recovery') from written",
        f"from query('with written as (copy pumps to ''{file}.wal'') from written')",
        f"from read_blob('{file}')",
        f"from system.main.read_text('{__file__}')",
        f"from '{tmp_path}/other.csv'",
        f"attach '{tmp_path}/other.duckdb'",
        "load json",
        "from enable_logging()",
    ]:
        assert (await failure(fetch(source, sql))).code == "refused", sql
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], before)
    assert (await fetch(source, "explain analyze select * from pumps")).rows


async def test_a_seed_does_not_reach_the_next_call(source):
    draws = set()
    for _ in range(2):
        await fetch(source, "select setseed(0.5)")
        draws.add(await row(source, "select random()"))
    assert len(draws) == 2


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("interval '1 month 2 hours'; -- why not", "1 month 02:00:00"),
        ("'infinity'::timestamptz", "infinity"),
        ("'9999-12-31'::date", date(9999, 12, 31)),
        ("['-infinity'::date, '2026-01-01'::date, null]", ["-infinity", date(2026, 1, 1), None]),
        ("{'a b': [interval 1 year], 'n': 1}", {"a b": ["1 year"], "n": 1}),
        ("map {1: 1.1::float}", {1: 1.1}),
        ("null::struct(a interval)", None),
        ("'2026-01-01 00:00:00.123456789'::timestamp_ns", "2026-01-01 00:00:00.123456789"),
        ("'2026-01-01'::timestamp_ns", datetime(2026, 1, 1)),
        ("170141183460469231731687303715884105727", 2**127 - 1),
        ("""'{"n": 1798761600123456789}'::json""", {"n": 1798761600123456789}),
        ("hour('2026-01-01 00:00:00+00'::timestamptz)", 9),
    ],
)
async def test_values_are_exact(source, sql, expected):
    assert await row(source, f"select {sql}") == (expected,)


async def test_an_endless_result_stops_at_the_budget(source):
    result = await fetch(
        source, "from range(1000000000000) where range in (select unnest($1)) or range > 5", [2], rows=2
    )
    assert (result.rows, result.more) == ([(2,), (6,)], True)


async def test_a_memory_hog_fails_alone(source, monkeypatch):
    monkeypatch.setattr(processes, "PROCESS_MEMORY", 400 << 20)
    hog = failure(fetch(source, "select length(repeat('x', 1500000000))"))
    error, neighbour = await asyncio.gather(hog, row(source, "select count(*) from pumps"))
    assert ("too much memory" in error.message, neighbour) == (True, (1,))


async def test_a_huge_value_is_refused(source):
    assert "over 32 MB" in (await failure(fetch(source, "select repeat('x', 40000000)"))).message


async def test_the_owner_can_write_after_a_query_a_failure_and_a_timeout(source, file):
    await source.ping()
    await failure(fetch(source, "select nothing"))
    assert (await failure(fetch(source, SLOW, seconds=0.2))).code == "timeout"
    await eventually(lambda: not any(_has_open(child, file) for child in psutil.Process().children()))
    write_as_owner(file)
    assert await row(source, "select count(*) from pumps") == (2,)


def _has_open(process, file):
    try:
        return any(opened.path == str(file.resolve()) for opened in process.open_files())
    except psutil.Error:
        return False


async def test_a_file_that_its_owner_holds_or_that_is_gone_is_unavailable(source, file):
    with duckdb.connect(file):
        assert "close it between writes" in (await failure(source.ping())).hint
    file.unlink()
    assert "does not exist" in (await failure(source.ping())).message
    assert not file.exists()


async def test_a_process_that_died_is_replaced(source):
    await source.ping()
    [process] = source._engine.processes._pool._idle
    process._child.kill()
    assert await row(source, "select 1") == (1,)


async def test_the_catalog(source):
    flows, pumps, view = (await source.catalog()).tables
    assert (view.schema, view.name, view.kind) == ("old", "pumps", "view")
    assert (pumps.comment, pumps.row_estimate) == ("All pumps", 1)
    assert [(c.type, c.primary_key, c.comment) for c in pumps.columns] == [
        ("text", True, "As painted"),
        ("text", False, None),
    ]
    assert flows.columns[0].references == Reference("main", "pumps", "tag")
    assert ("at",) in flows.indexes


def test_the_server_itself_never_imports_the_driver():
    script = "import sys, plantgate.sources.files.source; sys.exit('duckdb' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_duckdb_process_does_not_import_the_server():
    script = "import sys, plantgate.sources.files.load; sys.exit('plantgate.config' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_an_error_that_quotes_half_a_character_is_an_ordinary_error(source):
    error = await failure(fetch(source, "select strptime('x', '%€') as unquoted"))
    assert "format specifier" in error.message
    assert "unquoted" not in error.message
    assert "Unicode" not in error.message
