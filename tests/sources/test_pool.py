import asyncio
import random

import pytest

from plantgate.core.errors import Code, GateError
from plantgate.sources import pool as pooling
from plantgate.sources.base import OutcomeUnknownError
from plantgate.sources.failures import ConnectionLostError, ServerFullError, unavailable
from plantgate.sources.pool import Connection, Pool
from tests.support.sources import attempt, deadline, failure
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio


class Server:
    def __init__(self, limit=100):
        self.limit = limit
        self.state = "up"
        self.attempts = 0
        self.open = set()

    async def connect(self):
        self.attempts += 1
        await asyncio.sleep(60 if self.state == "silent" else 0)
        if self.state == "down":
            raise unavailable("plant", "refused")
        if len(self.open) >= self.limit:
            raise ServerFullError("plant", "too many")
        return Session(self)


class Session(Connection):
    def __init__(self, server):
        self.server = server
        self.busy = False
        server.open.add(self)

    async def work(self, turns=1):
        assert not self.busy
        assert self in self.server.open
        self.busy = True
        for _ in range(turns):
            await asyncio.sleep(0)
        self.busy = False
        return self

    async def stop(self):
        await asyncio.sleep(0)
        self.busy = False

    async def close(self):
        self.server.open.remove(self)


async def forever(_):
    await asyncio.Event().wait()


async def lose(_):
    raise ConnectionLostError("plant", "reset")


async def test_a_full_queue_turns_calls_away_at_once():
    pool = Pool("plant", 1, Server().connect)
    calls = [asyncio.create_task(pool.read(forever, deadline())) for _ in range(pooling.MOST_WAITING + 2)]

    done, waiting = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)

    errors = [call.exception() for call in done]
    assert {(error.code, error.details["retry_after_seconds"]) for error in errors} == {(Code.RATE_LIMITED, 1)}
    assert len(waiting) >= pooling.MOST_WAITING
    for call in waiting:
        call.cancel()
    await asyncio.wait(waiting)
    await pool.close()


async def test_the_deadline_covers_the_wait_for_a_connection():
    pool = Pool("plant", 1, Server().connect)
    holder = asyncio.create_task(pool.read(forever, deadline()))
    await asyncio.sleep(0)

    assert (await failure(pool.read(Session.work, deadline(0.01)))).code is Code.TIMEOUT

    holder.cancel()
    assert await pool.read(Session.work, deadline())
    await pool.close()


@pytest.mark.parametrize("state", ["down", "silent"])
async def test_a_dead_source_fails_fast_and_recovers(state):
    server = Server()
    server.state = state
    pool = Pool("plant", 4, server.connect, connect_seconds=0.05)

    errors = [await failure(pool.read(Session.work, deadline())) for _ in range(20)]

    assert {error.code for error in errors} == {Code.SOURCE_UNAVAILABLE}
    assert server.attempts < 5
    server.state = "up"
    await eventually(lambda: attempt(pool.read(Session.work, deadline())))
    await pool.close()


async def test_calls_that_come_together_after_an_outage_all_succeed(monkeypatch):
    server = Server()
    server.state = "down"
    pool = Pool("plant", 4, server.connect)
    with monkeypatch.context() as patch:
        patch.setattr(pooling, "DOWN_SECONDS", 0)
        await failure(pool.read(Session.work, deadline()))
    server.state = "up"

    assert all(await asyncio.gather(*(pool.read(Session.work, deadline()) for _ in range(4))))
    await pool.close()


async def test_a_read_is_tried_twice_and_a_write_once():
    pool = Pool("plant", 2, Server().connect)
    tries = []

    def count_and_lose(session):
        tries.append(session)
        return lose(session)

    assert (await failure(pool.read(count_and_lose, deadline()))).code is Code.SOURCE_UNAVAILABLE
    assert len(set(tries)) == 2
    with pytest.raises(OutcomeUnknownError):
        await pool.write(count_and_lose, deadline())
    assert len(tries) == 3
    await pool.close()


async def test_a_write_is_unknown_only_once_it_was_sent():
    pool = Pool("plant", 1, Server().connect)
    await pool.read(Session.work, deadline())

    with pytest.raises(OutcomeUnknownError):
        await pool.write(forever, deadline(0.05))
    assert (await failure(pool.write(Session.work, deadline(0.05), prepare=forever))).code is Code.TIMEOUT
    assert (await failure(pool.write(Session.work, deadline(), prepare=lose))).code is Code.SOURCE_UNAVAILABLE
    await pool.close()


async def test_idle_connections_are_let_go():
    server = Server()
    pool = Pool("plant", 4, server.connect, idle_seconds=0.01)
    await asyncio.gather(*(pool.read(lambda session: session.work(50), deadline()) for _ in range(4)))

    await eventually(lambda: not server.open)

    assert await pool.read(Session.work, deadline())
    await pool.close()


@pytest.mark.parametrize("seed", range(30))
async def test_no_mix_of_losses_and_cancellations_shares_leaks_or_strands_a_connection(seed):
    chance = random.Random(seed)
    server = Server(limit=chance.choice([2, 100]))
    pool = Pool("plant", 3, server.connect)

    async def work(session):
        await session.work(chance.randrange(5))
        if chance.random() < 0.1:
            await lose(session)
        session.usable = chance.random() > 0.05

    calls = []
    for _ in range(200):
        calls.append(asyncio.create_task(pool.read(work, deadline())))
        if chance.random() < 0.3:
            chance.choice(calls[-8:]).cancel()
        for _ in range(chance.randrange(3)):
            await asyncio.sleep(0)
        assert len(server.open) <= 3
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    await pool.close()

    unexpected = [o for o in outcomes if not isinstance(o, ConnectionLostError | asyncio.CancelledError | None)]
    assert [(o, isinstance(o, GateError) and o.code) for o in unexpected] == []
    assert not server.open
