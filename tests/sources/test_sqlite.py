import asyncio
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pytest

from plantgate.core.catalog import Reference
from plantgate.core.errors import Code
from tests.support.engines.sqlite import Sqlite
from tests.support.sources import failure, fetch, row, write

pytestmark = pytest.mark.anyio


@pytest.fixture
def file(tmp_path):
    file = Sqlite(tmp_path / "line #1 100%.db")
    file.create("t", {"id": "integer"}, [(1,), (2,), (3,)])
    return file


@pytest.fixture
def source(file, make_source):
    return make_source(file.settings["url"], connections=1)


async def test_nothing_but_reading_is_authorised(source, tmp_path):
    await source.catalog()
    other = tmp_path / "other.db"
    for sql in (
        f"attach '{other}' as other",
        f"vacuum into '{other}'",
        "create temp table scratch (id)",
        "create temp view t as select 9 as id",
        "drop view if exists temp.t; select 1",
        "pragma journal_mode = wal",
        "pragma hard_heap_limit = 1",
        "select * from pragma_database_list",
        "select load_extension('x')",
        "update sqlite_master set sql = ''",
        "begin",
    ):
        await failure(fetch(source, sql))

    assert not other.exists()
    assert await row(source, "select sum(id) from t") == (6,)


async def test_virtual_tables_and_plans_can_be_read(file, source):
    file.execute("""
        create virtual table notes using fts5(body); insert into notes values ('bearing noise');
        create virtual table areas using rtree(id, low, high); insert into areas values (1, 0, 5);
    """)

    assert await row(source, "select sum(value) from json_each(?1)", [1, 2]) == (3,)
    assert await row(source, "select body from notes where notes match 'noise'") == ("bearing noise",)
    assert await row(source, "select id from areas where low < 1") == (1,)
    assert "SCAN" in (await row(source, "explain query plan select * from t"))[-1]
    assert [table.name for table in (await source.catalog()).tables] == ["areas", "notes", "t"]


async def test_a_cell_that_is_not_utf8_does_not_cost_the_row(source):
    assert await row(source, "select 1, cast(x'3230b043' as text)") == (1, "20\ufffdC")


async def test_a_huge_value_or_a_hungry_query_fails_alone(source):
    doubling = "with recursive s(v) as (select 'x' union all select v || v from s) select max(length(v)) from s"
    hungry = "select " + ", ".join(f"hex(zeroblob({15_000_000 + n}))" for n in range(40))

    for sql in ("select zeroblob(1000000000)", doubling, hungry):
        assert "too much memory" in (await failure(fetch(source, sql))).message
    assert await row(source, "select count(*) from t") == (3,)


async def test_result_types_follow_the_declaration_where_the_values_agree(file, source):
    file.execute("""
        create table log (at datetime, zoned datetime, epoch datetime, level real, mixed, empty text);
        insert into log values ('2026-03-01 10:00', '2026-03-01T10:00:00Z', 1772359200, 1, 'ERR', null),
                               ('2026-03-01 11:00', '2026-03-01T11:00:00Z', 1772362800, 2.5, 3, null);
    """)

    result = await fetch(source, "select at as seen, zoned, epoch, level, mixed, empty, level * ?1 from log", 2)

    assert result.types == ["timestamp", "timestamptz", "integer", "float", "unknown", "text", "float"]


async def test_parameters_are_spelled_as_sqlite_stores_them(source):
    sql = "select ?1 = datetime('2026-03-01T10:00'), ?2 = 1.5, ?3 = 9007199254740993"

    assert await row(source, sql, datetime(2026, 3, 1, 10), Decimal("1.5"), Decimal(2**53 + 1)) == (1, 1, 1)
    assert (await failure(fetch(source, "select ?1", 2**70))).code is Code.QUERY_FAILED


async def test_the_owner_can_write_after_a_truncated_read(file, source):
    assert (await fetch(source, "select * from t", rows=1)).more

    with closing(sqlite3.connect(file.file, timeout=0)) as owner:
        owner.executescript("begin exclusive; delete from t; commit")

    assert await row(source, "select count(*) from t") == (0,)


async def test_a_read_waits_for_the_owner_until_its_deadline(file, source):
    with closing(sqlite3.connect(file.file, isolation_level=None)) as owner:
        owner.execute("begin exclusive")
        assert (await failure(fetch(source, "select * from t", seconds=0.3))).code is Code.TIMEOUT
        waiting = asyncio.create_task(row(source, "select count(*) from t"))
        await asyncio.wait([waiting], timeout=0.3)
        owner.execute("commit")

    assert await waiting == (3,)


async def test_new_rows_in_a_write_ahead_log_are_seen(file, source):
    with closing(sqlite3.connect(file.file, isolation_level=None)) as owner:
        owner.execute("pragma journal_mode = wal")
        assert await row(source, "select count(*) from t") == (3,)
        owner.execute("insert into t values (4)")
        assert await row(source, "select count(*) from t") == (4,)


@pytest.mark.parametrize("replace", [shutil.move, shutil.copyfile])
async def test_a_replaced_file_is_noticed(file, source, tmp_path, replace):
    assert await row(source, "select sum(id) from t") == (6,)
    export = Sqlite(tmp_path / "export.db")
    export.create("t", {"id": "integer"}, [(10,)])

    replace(export.file, file.file)

    assert await row(source, "select sum(id) from t") == (10,)


async def test_a_missing_or_foreign_file_is_named_and_never_created(tmp_path, make_source):
    path = tmp_path / "plant.db"
    source = make_source(f"sqlite:///{path}")

    assert "plant.db" in (await failure(source.ping())).message
    assert not path.exists()
    path.write_text("tag,value\n" * 100)
    assert (await failure(source.ping())).code is Code.SOURCE_UNAVAILABLE
    path.unlink()
    Sqlite(path)
    await source.ping()


async def test_the_catalog_has_views_keys_indexes_and_estimates(file, source):
    file.execute("""
        create table "Pumps" (id integer primary key autoincrement, tag text not null unique);
        create table log (pump references pumps, at datetime, twice generated always as (pump * 2));
        create index by_pump on log (pump, at, pump + 1);
        create view recent as select at from log;
        create view broken as select * from dropped;
        analyze t;
    """)

    tables = {table.name: table for table in (await source.catalog()).tables}

    assert {name: table.kind for name, table in tables.items() if name != "t"} == {
        "Pumps": "table",
        "log": "table",
        "recent": "view",
    }
    assert [column.name for column in tables["log"].columns] == ["pump", "at", "twice"]
    assert tables["log"].columns[0].references == Reference("main", "Pumps", "id")
    assert (tables["Pumps"].indexes, tables["log"].indexes) == ((("id",), ("tag",)), (("pump", "at"),))
    assert (tables["t"].row_estimate, tables["log"].row_estimate) == (3, None)


async def test_a_writable_source_changes_rows_and_nothing_else(file, make_source):
    source = make_source(file.settings["url"], writable=True)

    assert await write(source, "with least(id) as (select ?1) delete from t where id >= (select id from least)", 2) == 2
    assert await write(source, "delete from t where id = 9") == 0
    assert (await failure(write(source, "drop table t"))).code is Code.REFUSED
    assert file.query("select * from t") == [(1,)]


async def test_a_file_that_cannot_be_written_is_not_blamed_on_the_statement(file, make_source, tmp_path):
    # SQLite only reads a file whose write version it does not know. Permissions would not stop root.
    with next(tmp_path.glob("*.db")).open("r+b") as stream:
        stream.seek(18)
        stream.write(b"\x03")

    error = await failure(write(make_source(file.settings["url"], writable=True), "delete from t"))

    assert (error.code, "write the file" in error.hint) == (Code.SOURCE_UNAVAILABLE, True)
