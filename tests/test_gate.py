import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from plantgate.core.caller import Caller, Origin
from plantgate.core.errors import SetupError, UnknownToolError

pytestmark = pytest.mark.anyio

CONFIG = """\
sources: {erp: {url: "sqlite:///erp.db"}}
tools:
  note:
    description: One note.
    source: erp
    sql: select body from notes where body <> 'MARKED-literal' and id = :id
    parameters: {id: {type: integer}}
"""
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"


@pytest.fixture(autouse=True)
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "erp.db")) as connection:
        connection.executescript(
            "create table notes (id integer, body text); insert into notes values (1, 'MARKED-row')"
        )


async def test_every_call_leaves_one_record_with_no_data_in_it(open_gate):
    gate = await open_gate(CONFIG)
    assert (await gate.ask("note", id=1))["rows"] == [["MARKED-row"]]
    await gate.ask("note", id="MARKED-argument")
    await gate.ask("execute_sql_query", query="delete from notes where body = 'MARKED-literal'")
    await gate.ask("execute_sql_query", query="select 'MARKED-literal'")
    with pytest.raises(UnknownToolError):
        await gate.ask("drop_everything")
    records = gate.audit_records()
    assert [(record["tool"], record["outcome"], record["rows"]) for record in records] == [
        ("note", "ok", 1),
        ("note", "invalid_arguments", 0),
        ("execute_sql_query", "refused", 0),
        ("execute_sql_query", "ok", 1),
        ("(unknown)", "not_found", 0),
    ]
    assert {"time", "caller", "role", "duration_ms", "protocol_version", "sql"} <= set(records[0])
    assert "MARKED" not in json.dumps(records)


async def test_no_record_no_answer(open_gate):
    gate = await open_gate(CONFIG + "audit: erp.db/audit.jsonl")
    answer = await gate.ask("note", id=1)
    assert answer["error"] == "internal"
    assert "audit trail cannot be written" in answer["message"]


async def test_a_crash_shows_its_cause_in_the_log_only(open_gate, caplog):
    gate = await open_gate(CONFIG)

    async def crash(call):
        raise KeyError("MARKED-cause")

    reply = await gate.runtime.gate.perform(gate.origin(), "crash", crash)
    assert reply.error == "internal"
    assert b"MARKED" not in reply.json
    assert "MARKED-cause" in caplog.text


async def test_the_deadline_covers_the_wait_for_a_turn(open_gate):
    gate = await open_gate(CONFIG + "limits: {timeout: 300ms, concurrent_calls: 1}")
    answers = await asyncio.gather(*(gate.ask("execute_sql_query", query=ENDLESS) for _ in range(3)))
    assert [answer["error"] for answer in answers] == ["timeout"] * 3


async def test_a_cancelled_call_is_audited_and_frees_its_slot(open_gate):
    gate = await open_gate(CONFIG + "limits: {concurrent_calls: 1}")
    call = asyncio.create_task(gate.ask("execute_sql_query", query=ENDLESS))
    await asyncio.sleep(0)
    call.cancel()
    await asyncio.wait([call])
    await gate.ask("note", id=1)
    assert [record["outcome"] for record in gate.audit_records()] == ["cancelled", "ok"]


ROLES = """\
limits: {calls_per_minute: 2, rows: 7}
roles:
  reader: {tools: [note], tables: {erp.notes: {}}, limits: {calls_per_minute: 1}}
"""


async def test_limits_are_the_roles_and_count_for_each_caller(open_gate):
    gate = (await open_gate(CONFIG + ROLES)).runtime.gate
    first, second = (Origin(Caller(name, "reader"), "python") for name in ("key:first", "key:second"))
    replies = [await gate.call(origin, "note", {"id": 1}) for origin in (first, first, second)]
    assert [reply.error for reply in replies] == [None, "rate_limited", None]
    assert 0 < replies[1].body["retry_after_seconds"] <= 60
    assert gate.access(first.caller).limits.rows == 7


@pytest.mark.parametrize("role", [None, "retired"])
async def test_a_caller_without_a_known_role_has_nothing(open_gate, role):
    gate = (await open_gate(CONFIG + ROLES)).runtime.gate
    assert gate.tools(Caller("key:stray", role)) == {}


@pytest.mark.parametrize(
    ("addition", "says"),
    [
        ("roles: {reader: {tools: [notes]}}", "plantgate.yaml:8: .*Did you mean note"),
        ("roles: {reader: {actions: ['*']}}", "never granted by wildcard"),
        ("roles: {reader: {tools: [note]}}", "erp.notes"),
        ("  list_tables: {description: d, source: erp, sql: select 1}", "plantgate.yaml:8: Two tools"),
    ],
)
async def test_grants_and_names_are_checked_at_the_start(open_gate, addition, says):
    with pytest.raises(SetupError, match=says):
        await open_gate(CONFIG + addition)
