"""Generated queries give the engine's own answer, and under rules the answer of a database with nothing to hide."""

import json
import os
from datetime import datetime

import pytest

from tests.support.queries import HIDDEN, RULES, Queries, create_plant, on_tables

pytestmark = pytest.mark.anyio

COUNT = int(os.environ.get("PLANTGATE_TEST_QUERIES", 60))


@pytest.fixture
async def gate(engine, open_gate):
    create_plant(engine)
    config = {
        "limits": {"rows": 5000, "bytes": 1_000_000, "calls_per_minute": 1_000_000},
        "sources": {"db": json.loads(engine.source())},
        "plant": {"assets": {"source": "db", "sql": "select id, name from assets"}},
        "roles": {
            "owner": {"tools": ["*"], "tables": {"*": {}}},
            "tenant": {"tools": ["execute_sql_query"], "tables": RULES},
        },
    }
    return await open_gate(json.dumps(config))


def spelled(rows):
    def cell(value):
        return (value.isoformat() if isinstance(value, datetime) else str(value)).replace(" ", "T")[:19]

    return sorted([cell(value) for value in row] for row in rows)


async def test_the_tool_answers_as_the_engine_does(engine, gate):
    for seed in range(COUNT):
        sql = on_tables(Queries(seed, engine.dialect, traps=False).query())
        answer = await gate.ask("execute_sql_query", role="owner", query=sql)
        assert "error" not in answer, (sql, answer)
        assert spelled(answer["rows"]) == spelled(engine.query(sql.removesuffix(";"))), sql


async def test_a_restricted_caller_sees_a_database_of_only_their_own_rows(engine, gate):
    for seed in range(COUNT * 2):
        query = Queries(seed, engine.dialect, traps=True).query()
        sql = on_tables(query)
        answer = await gate.ask("execute_sql_query", role="tenant", claims={"tenant": "acme"}, query=sql)
        expected = await gate.ask("execute_sql_query", role="owner", query=on_tables(query, "own_"))
        assert answer.get("error") == expected.get("error"), (sql, answer, expected)
        assert HIDDEN in sql or HIDDEN not in str(answer)
        if "error" not in answer:
            assert spelled(answer["rows"]) == spelled(expected["rows"]), sql


async def test_the_traps_are_real(engine, gate):
    """Without the rules, some of those queries do fail on the other tenant's rows."""
    if engine.dialect == "mysql":
        pytest.skip("MySQL only warns of a bad cast or a division by zero")
    for seed in range(COUNT):
        sql = on_tables(Queries(seed, engine.dialect, traps=True).query())
        if "error" in await gate.ask("execute_sql_query", role="owner", query=sql):
            return
    pytest.fail("No query failed.")
