"""`execute_sql_query` on each engine."""

from datetime import date, datetime

import pytest

from tests.support.compilers import TABLES, cases
from tests.support.servers import only

pytestmark = pytest.mark.anyio

ASSETS = [
    (1, "P_1", "north", "pressure drop; update sent", date(2026, 1, 1)),
    (2, "P_2", "south", None, date(2026, 2, 1)),
]
READINGS = [(1, datetime(2026, 3, 1, 10), 40.5), (1, datetime(2026, 3, 1, 11), 60.0), (2, datetime(2026, 3, 1), 7.0)]
ROLES = """
roles:
  owner: {tools: ["*"], tables: {"*": {}}}
  ruled: {tools: ["*"], tables: {db.assets: {where: "id > 0"}, db.readings: {where: "asset_id > 0"}}}
  partial: {tools: ["*"], tables: {db.readings: {hide: [value]}}}
auth: {local: {role: owner}}
"""


@pytest.fixture
async def gate(engine, open_gate):
    engine.create("assets", TABLES["assets"], ASSETS)
    engine.create("readings", TABLES["readings"], READINGS)
    return await open_gate(f"sources: {{db: {engine.source()}}}{ROLES}")


async def test_honest_reads_run_and_a_rule_that_hides_nothing_changes_nothing(engine, gate):
    wrong = []
    for sql in cases(engine.dialect, "allowed"):
        plain = await gate.ask("execute_sql_query", query=sql)
        ruled = await gate.ask("execute_sql_query", role="ruled", query=sql)
        if "error" in plain:
            wrong.append((sql, plain))
        elif sql.lower().startswith("explain"):
            assert ruled["error"] == "refused"
        elif "error" in ruled or sorted(map(str, ruled["rows"])) != sorted(map(str, plain["rows"])):
            wrong.append((sql, ruled))
        elif ruled["columns"] != plain["columns"]:
            wrong.append((sql, ruled["columns"]))
    assert not wrong


async def test_what_must_be_refused_changes_nothing(engine, gate):
    before = engine.query("select * from assets order by id")
    for sql in cases(engine.dialect, "refused"):
        answer = await gate.ask("execute_sql_query", query=sql)
        assert answer["error"] in ("refused", "not_found", "query_failed"), sql
    assert engine.query("select * from assets order by id") == before


@pytest.mark.parametrize("role", ["owner", "ruled"])
async def test_a_misspelt_name_gets_the_near_one(gate, role):
    for sql, near in [
        ("select nmae from assets", "name"),
        ("select a.sight from assets a", "site"),
        ("select * from asets", "assets"),
        ("select peek from (select max(id) as peak from assets) s", "peak"),
    ]:
        answer = await gate.ask("execute_sql_query", role=role, query=sql)
        assert f"Did you mean {near}" in answer["hint"], answer


@only("postgres", "sqlite", "files")
async def test_a_guessed_column_gets_the_visible_ones(gate):
    for sql in ("select temperature from readings", "select r.temperature from readings r"):
        hint = (await gate.ask("execute_sql_query", role="owner", query=sql))["hint"]
        assert hint == "readings has: asset_id, ts, value."
        hint = (await gate.ask("execute_sql_query", role="partial", query=sql))["hint"]
        assert hint == "readings has: asset_id, ts."


@only("postgres", "sqlite")
async def test_a_table_or_a_column_made_later_is_found(engine, gate):
    await gate.ask("execute_sql_query", role="ruled", query="select * from assets")
    engine.create("pumps", {"id": "integer"}, [(7,)])
    assert (await gate.ask("execute_sql_query", query="select * from pumps"))["rows"] == [[7]]
    engine.execute("alter table assets add column flow integer default 3")
    assert (await gate.ask("execute_sql_query", role="ruled", query="select max(flow) from assets"))["rows"] == [[3]]
    engine.execute("alter table assets drop column note")
    assert "note" not in (await gate.ask("execute_sql_query", role="ruled", query="select * from assets"))["columns"]


@only("postgres")
async def test_time_bucket_and_a_columns_own_type_are_allowed(engine, gate):
    engine.execute("""
        create function time_bucket(interval, timestamp) returns timestamp
            return date_bin($1, $2, timestamp '2000-01-03');
        create type state as enum ('on', 'off');
        create table switches (state state)
    """)
    await gate.ask("execute_sql_query", query="select * from switches")
    sql = "select time_bucket('1 day', ts), 'on'::state from readings group by 1"
    assert (await gate.ask("execute_sql_query", query=sql))["rows"] == [["2026-03-01T00:00:00", "on"]]
