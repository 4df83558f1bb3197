from collections import Counter
from contextlib import suppress

import pytest

from plantgate.core.caller import Caller, Origin
from plantgate.core.errors import UnknownToolError
from plantgate.store.floods import REFUSALS_A_MINUTE

pytestmark = pytest.mark.anyio

CONFIG = """
limits: {calls_per_minute: 1}
sources: {erp: {url: "sqlite:///missing.db"}}
"""


async def test_a_flood_of_refusals_is_counted_and_hides_no_other_record(open_gate):
    gate = await open_gate(CONFIG)

    async def call(caller, tool):
        with suppress(UnknownToolError):
            await gate.runtime.gate.call(Origin(Caller(caller), "http"), tool, {"no_such": 1})

    await call("key:loop", "list_tables")
    for _ in range(REFUSALS_A_MINUTE):
        await call("key:loop", "list_tables")
        await call("key:loop", "no_such_tool")
    await call("key:other", "no_such_tool")
    assert Counter(record["caller"] for record in gate.audit_records()) == {
        "key:loop": 1 + REFUSALS_A_MINUTE,
        "key:other": 1,
    }

    gate.runtime.gate.services.audit.close()
    summaries = [(record["tool"], record["outcome"], record["count"]) for record in gate.audit_records()[-2:]]
    half = REFUSALS_A_MINUTE // 2
    assert summaries == [("list_tables", "rate_limited", half), ("(unknown)", "not_found", half)]
