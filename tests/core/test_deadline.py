import asyncio

import pytest

from plantgate.core.deadline import Deadline

pytestmark = pytest.mark.anyio


def after(seconds):
    return Deadline(asyncio.get_running_loop().time() + seconds)


async def wait_within(seconds):
    with after(seconds):
        await asyncio.Event().wait()


async def test_each_task_meets_its_own_deadline_in_any_order():
    distant, *near = (asyncio.create_task(wait_within(seconds)) for seconds in (3600, 0.03, 0.01, 0.02, -1))
    assert [type(error) for error in await asyncio.gather(*near, return_exceptions=True)] == [TimeoutError] * 4
    assert not distant.done()
    distant.cancel()
    await asyncio.wait([distant])
    assert distant.cancelled()


async def test_a_block_that_has_ended_is_left_alone():
    with after(0):
        pass
    with pytest.raises(TimeoutError):
        await wait_within(0.02)
    assert asyncio.current_task().cancelling() == 0


async def test_an_inner_deadline_leaves_the_outer_block_running():
    with after(3600), pytest.raises(TimeoutError):
        await wait_within(0)


async def test_deadlines_that_fall_together_end_the_outer_block():
    with pytest.raises(TimeoutError), after(-1):
        try:
            await wait_within(-1)
        except TimeoutError:
            pytest.fail("The inner deadline took the outer one's cancellation.")


async def test_a_cancellation_at_the_deadline_stays_one():
    task = asyncio.create_task(wait_within(-1))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
