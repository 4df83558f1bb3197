"""What MySQL, ClickHouse and Trino each do by themselves, with the guard off."""

import asyncio
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from plantgate.core.errors import Code, GateError
from tests.support.servers import only
from tests.support.unguarded import Unguarded, until

pytestmark = [pytest.mark.anyio, only("mysql", "clickhouse", "trino")]


@pytest.fixture
async def db(engine, open_gate):
    engine.create("pumps", {"tag": "text", "flow": "integer"}, [("P-1", 1), ("P-2", 2), ("P-3", 3)])
    return await Unguarded.open(open_gate, engine.settings)


@pytest.mark.parametrize(
    "sql", ["insert into pumps values ('P-4', 4)", "drop table pumps", "create table copied as select * from pumps"]
)
async def test_the_engine_refuses_a_write_from_a_login_that_may_write(engine, db, sql):
    with pytest.raises(GateError) as refusal:
        await db.fetch(sql)
    assert refusal.value.code is Code.REFUSED
    assert engine.query("select count(*) from pumps") == [(3,)]


async def test_the_engine_refuses_a_second_statement(engine, db):
    with pytest.raises(GateError):
        await db.fetch("select 1; select 2")


@pytest.mark.parametrize(
    "value",
    [
        "it's a \\' \\\\ \"; -- %s ? {p1:String} \t\n温度 🔥",
        "",
        "\\N",
        None,
        -(2**63),
        0.1 + 0.2,
        Decimal("70000000000000000.0001"),
    ],
)
async def test_a_bound_value_comes_back_as_it_went(db, value):
    assert await db.rows("select :value as v", value=value) == [(value,)]


async def test_dates_and_instants_are_compared_exactly(engine, open_gate):
    second_pass = datetime(2026, 10, 25, 2, 30, 0, 250000, ZoneInfo("Europe/Berlin"), fold=1)
    stamps = [second_pass.replace(fold=0), second_pass]
    engine.create("log", {"stamp": "timestamptz", "day": "date"}, [(stamp, stamp.date()) for stamp in stamps])
    db = await Unguarded.open(open_gate, engine.settings, timezone="Europe/Berlin")
    ((stamp,),) = await db.rows(
        "select stamp from log where stamp = :stamp and day = :day", stamp=second_pass, day=date(2026, 10, 25)
    )
    assert stamp.astimezone(UTC) == second_pass.astimezone(UTC)


@pytest.mark.parametrize("count", [0, 1, 50_000])
async def test_a_list_of_any_length_is_bound(db, count):
    tags = [f"TURBINE-{number:05}" for number in range(count - 1)] + ["P-2"] * bool(count)
    found = [("P-2",)] * bool(count)
    assert await db.rows("select tag from pumps where tag in :tags", tags=tags) == found
    assert len(await db.rows("select tag from pumps where tag not in :tags", tags=tags)) == 3 - len(found)
    assert await db.rows("select tag from pumps where flow in :ids", ids=[2, *range(9, count)][:count]) == found


async def test_a_cancelled_query_leaves_the_engine(engine, db):
    call = asyncio.create_task(db.fetch(engine.slow_query, seconds=600))
    await until(engine.running)
    call.cancel()
    await until(lambda: not engine.running(), seconds=10)
    assert await db.rows("select count(*) from pumps") == [(3,)]


async def test_an_endless_result_is_stopped_at_the_budget(engine, db):
    endless = {
        "mysql": engine.slow_query.replace("sum(a.i * b.i * c.i * d.i)", "a.i") + " limit 999999999999",
        "clickhouse": "select number from numbers(1000000000000)",
        "trino": engine.slow_query.replace("sum(a.i * b.i * c.i)", "a.i"),
    }
    result = await db.fetch(endless[engine.name], rows=10)
    assert (len(result.rows), result.more) == (10, True)
    await until(lambda: not engine.running(), seconds=10)


async def test_an_unknown_column_is_named(db):
    with pytest.raises(GateError) as failure:
        await db.fetch("select p.flwo from pumps p")
    assert (failure.value.code, failure.value.details) == (Code.QUERY_FAILED, {"unknown_column": "flwo"})


async def test_a_writable_source_commits_and_counts(engine, db, open_gate):
    writer = await Unguarded.open(open_gate, engine.settings, writable=True)
    assert await writer.write("insert into pumps values (:tag, :flow)", tag="it's", flow=4) == 1
    assert engine.query("select tag from pumps where flow = 4") == [("it's",)]


async def test_the_owner_is_told_that_it_can_write(db):
    assert (await db.source.privileges()).can_write
