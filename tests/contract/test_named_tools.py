from datetime import UTC, date, datetime

import pytest

from tests.support.paging import first_column

pytestmark = pytest.mark.anyio


async def test_arguments_are_bound_with_their_types(engine, open_gate):
    engine.create(
        "jobs",
        {"id": "integer", "note": "text", "cost": "float", "done": "boolean", "due": "date", "wall": "timestamp"}
        | {"zoned": "timestamptz"},
        [
            (
                1,
                "it's :note; --",
                1.5,
                True,
                date(2026, 3, 1),
                datetime(2026, 3, 1, 18),
                datetime(2026, 3, 1, 9, tzinfo=UTC),
            ),
            (2, "plain", 2.5, False, date(2026, 3, 2), datetime(2026, 3, 1, 19), datetime(2026, 3, 1, 10, tzinfo=UTC)),
        ],
    )
    time = {"type": "string", "format": "date-time"}
    cases = {
        "id = :x": ({"type": "integer"}, {"2": [2], 2.0: [2], 9: []}),
        "(:x is null or note = :x)": ({"required": False}, {None: [1, 2], "it's :note; --": [1], "' or ''='": []}),
        "cost > :x": ({"type": "number"}, {2: [2], "1.25": [1, 2]}),
        "done = :x": ({"type": "boolean"}, {True: [1], "false": [2]}),
        "due = :x": ({"format": "date"}, {"2026-03-02": [2], "2026-02-28T23:30Z": [1]}),
    }
    # ClickHouse has only stamps with a zone.
    if engine.name != "clickhouse":
        cases["wall >= :x"] = (time, {"2026-03-01T11:00": [2], "2026-03-01T09:00Z": [1, 2], "now": []})
    cases["zoned >= :x"] = (time, {"2026-03-01T11:00": [2], "2026-03-01T09:00Z": [1, 2]})
    tools = {
        f"t{n}": {"description": "d", "source": "db", "sql": f"select id from jobs where {test} order by id"}
        | {"parameters": {"x": parameter}}
        for n, (test, (parameter, _)) in enumerate(cases.items())
    }
    gate = await open_gate(f"""
        timezone: Europe/Berlin
        sources: {{db: {engine.source(timezone="Asia/Tokyo")}}}
        tools: {tools}
    """)
    found = {
        test: {given: first_column(await gate.ask(f"t{n}", x=given)) for given in expected}
        for n, (test, (_, expected)) in enumerate(cases.items())
    }
    assert found == {test: expected for test, (_, expected) in cases.items()}
