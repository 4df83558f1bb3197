"""A query that nobody waits for any more is gone from the engine, and holds up no other."""

import asyncio

import pytest

from plantgate.core.errors import Code, GateError
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def table(engine):
    engine.create("t", {"id": "integer"}, [(1,)])


async def started(engine, query):
    """The query's task, once the engine is working on it."""
    task = asyncio.create_task(query)
    if engine.running() is None:
        await asyncio.wait([task], timeout=0.2)
    else:
        await eventually(lambda: task.done() or engine.running())
    assert not task.done(), task.result()
    return task


async def assert_stopped(engine, db):
    """With one connection, the next query cannot run until the slow one has ended."""
    assert (await db.unguarded("select id from t")).rows == [(1,)]
    await eventually(lambda: not engine.running())


async def test_the_deadline_stops_the_query(engine, serve):
    db = await serve(connections=1)
    await db.unguarded("select id from t")

    with pytest.raises(GateError) as caught:
        await db.unguarded(engine.slow_query, seconds=0.3)

    assert caught.value.code is Code.TIMEOUT
    await assert_stopped(engine, db)


async def test_a_timeout_is_told_and_audited(engine, serve):
    db = await serve("limits: {timeout: 500ms}", connections=1)

    error = await db.ask(engine.slow_query)

    assert error["error"] == "timeout"
    assert db.gate.audit_records()[-1]["outcome"] == "timeout"
    await assert_stopped(engine, db)


async def test_cancelling_stops_the_query(engine, serve):
    db = await serve(connections=1)
    await db.unguarded("select id from t")
    slow = await started(engine, db.unguarded(engine.slow_query))

    slow.cancel()

    await assert_stopped(engine, db)
    assert slow.cancelled()


async def test_other_calls_go_on_beside_a_slow_one(engine, serve):
    db = await serve()
    await db.rows("select id from t")
    slow = await started(engine, db.unguarded(engine.slow_query))

    answers = await asyncio.gather(*(db.rows("select id from t") for _ in range(12)))

    assert answers == [[[1]]] * 12
    assert not slow.done()
    slow.cancel()
    await asyncio.wait([slow])
