from base64 import urlsafe_b64encode

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from plantgate.core.caller import Caller
from plantgate.core.errors import GateError
from plantgate.plant.cursors import Cursors
from tests.support.servers import only
from tests.support.two_tenants import ACME, two_tenants

TEXT = TypeAdapter(str)
BOT = Caller("key:bot", "customer", {"tenant": "acme", "exp": 1})


@given(st.text())
def test_any_replica_reads_a_cursor_even_after_the_token_is_renewed(position):
    renewed = Caller(BOT.name, BOT.role, {"tenant": "acme", "exp": 2})
    assert Cursors(TEXT, renewed, "find", "pump").read(Cursors(TEXT, BOT, "find", "pump").write(position)) == position


@pytest.mark.parametrize(
    "other",
    [(BOT, "find", "valve"), (Caller("key:other", "customer"), "find", "pump"), (Caller(BOT.name), "find", "pump")],
)
def test_a_cursor_is_bound_to_its_query_and_caller(other):
    with pytest.raises(GateError, match="does not belong"):
        Cursors(TEXT, *other).read(Cursors(TEXT, BOT, "find", "pump").write("P-1"))


@given(st.text(min_size=1))
def test_any_other_text_is_refused_cleanly(text):
    with pytest.raises(GateError, match="does not belong"):
        Cursors(TEXT, BOT, "find").read(text)


FORGED = [
    None, "", "' or 1=1 --", "\0", -1, 10**18, [0, "", "", ""], {"0": [None, 0, 0]}, {"9": [1, 1, 1]},
    {"0": [2**63 - 2, 2**31 - 2, 0], "1": [-(2**63) + 2, 1, 0]}, {"0": [0, -1, 0]}, {"0": ["1 or 1=1", 0, 0]},
    ["2026-03-02T00:00:00Z", [2**63 - 2, 0, 0]], ["2026-03-02T00:00:00Z", [-(2**63) + 2, 7, 0]],
    ["0001-01-01T00:00:00Z", [None, 0, 0]],
]  # fmt: skip


@pytest.mark.anyio
@only("sqlite", "postgres", "duckdb")
async def test_a_forged_cursor_shows_nothing_new_and_breaks_nothing(engine, open_gate, monkeypatch):
    gate = await open_gate(two_tenants(engine))
    read = Cursors.read

    def read_with_a_true_digest(cursors, payload):
        return read(cursors, urlsafe_b64encode(cursors._digest(payload.encode()) + payload.encode()).decode())

    monkeypatch.setattr(Cursors, "read", read_with_a_true_digest)
    for tool, arguments in {
        "find_assets": {},
        "find_incidents": {"start": "-9999d"},
        "get_incident_timeline": {"incident_id": "INC-1"},
        "list_tables": {},
        "describe_table": {"table": "equipment"},
    }.items():
        answers = [await gate.ask(tool, cursor=orjson.dumps(one).decode(), **arguments, **ACME) for one in FORGED]
        assert {answer.get("error") for answer in answers} == {None, "invalid_arguments"}, tool
        assert "secret" not in str(answers).lower()
