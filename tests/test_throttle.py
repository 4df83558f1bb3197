import asyncio

import pytest

from plantgate.config.roles import Limits
from plantgate.core.errors import GateError
from plantgate.throttle import MOST_WAITING, Share, Throttle

pytestmark = pytest.mark.anyio


async def test_the_rate_refills_and_says_when():
    share, limits = Share(), Limits(calls_per_minute=2)
    for _ in range(2):
        await share.enter(limits, 100)
    with pytest.raises(GateError) as error:
        await share.enter(limits, 110.5)
    assert (error.value.code, error.value.details) == ("rate_limited", {"retry_after_seconds": 20})
    await share.enter(limits, 130.1)


async def test_calls_wait_in_order_in_a_bounded_queue():
    share, limits = Share(), Limits(concurrent_calls=1)
    await share.enter(limits, 0)
    waiting = [asyncio.create_task(share.enter(limits, 0)) for _ in range(MOST_WAITING)]
    await asyncio.sleep(0)
    with pytest.raises(GateError, match="already waiting"):
        await share.enter(limits, 0)
    for turn, task in enumerate(waiting):
        assert not any(later.done() for later in waiting[turn:])
        share.leave()
        await task


@pytest.mark.parametrize("cancel_first", [True, False])
async def test_a_cancelled_waiter_passes_its_turn_on(cancel_first):
    share, limits = Share(), Limits(concurrent_calls=1)
    await share.enter(limits, 0)
    first, second = (asyncio.create_task(share.enter(limits, 0)) for _ in range(2))
    await asyncio.sleep(0)
    for step in (first.cancel, share.leave) if cancel_first else (share.leave, first.cancel):
        step()
    await asyncio.wait_for(second, 5)
    assert first.cancelled()
    share.leave()
    assert share.is_idle(61)


async def test_idle_callers_are_forgotten_and_busy_ones_are_not():
    throttle = Throttle()
    busy, idle = throttle.share("busy", 0), throttle.share("idle", 0)
    await busy.enter(Limits(), 0)
    for number in range(10_000):
        throttle.share(str(number), 100)
    assert throttle.share("busy", 100) is busy
    assert throttle.share("idle", 100) is not idle
