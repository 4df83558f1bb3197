import asyncio
import gc

import pytest

from plantgate.actions.journal import Journal
from plantgate.core.errors import Code, GateError

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("is_outage", [True, False])
async def test_a_step_that_outlives_its_call_logs_a_fault_but_not_an_outage(caplog, is_outage):
    released, ended = asyncio.Event(), asyncio.Event()

    async def step():
        await released.wait()
        ended.set()
        raise GateError(Code.SOURCE_UNAVAILABLE, "Down.", "Wait.") if is_outage else KeyError("a fault")

    call = asyncio.create_task(Journal(None, None).detach(step()))
    await asyncio.sleep(0)
    call.cancel()
    await asyncio.sleep(0)
    released.set()
    await ended.wait()
    await asyncio.sleep(0)
    gc.collect()
    assert [record.name for record in caplog.records] == ([] if is_outage else ["plantgate.actions.journal"])
