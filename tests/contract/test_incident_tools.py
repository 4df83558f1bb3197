import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.paging import events, first_column, pages, records
from tests.support.two_tenants import ACME, BORG, two_tenants

pytestmark = pytest.mark.anyio


async def test_incidents_are_found_by_words_asset_and_range(engine, open_gate):
    gate = await open_gate(two_tenants(engine) + "limits: {rows: 2}")

    async def ids(**arguments):
        found = await pages(gate, "find_incidents", **arguments)
        assert {page["total"] for page in found} == {len(records(*found))}
        return first_column(*found)

    assert await ids() == ["INC-2", "INC-1", "INC-3"]
    assert await ids(**ACME) == ["INC-1", "INC-3"]
    assert await ids(search="BEARING", **BORG) == ["INC-2"]
    assert await ids(start="2026-03-01T11:00", end="2026-03-01T11:30") == ["INC-2", "INC-1", "INC-3"]
    assert await ids(start="2026-03-01T12:00:01", end="2026-04-01") == ["INC-2", "INC-3"]
    assert await ids(end="2026-03-01T10:00") == ["INC-3"]
    assert records(await gate.ask("find_incidents", asset_id="turbine 4")) == [
        {
            "id": "INC-1",
            "title": "Bearing too hot",
            "asset": "TURBINE-04",
            "opened": "2026-03-01T10:00:00+00:00",
            "closed": "2026-03-01T12:00:00+00:00",
        }
    ]


async def test_a_timeline_joins_events_by_incident_and_by_asset(engine, open_gate):
    gate = await open_gate(two_tenants(engine) + "limits: {timeout: 5m}")

    async def ids(incident, **caller):
        found = await pages(gate, "get_incident_timeline", incident_id=incident, max_events=2, **caller)
        assert {page["total"] for page in found} == {len(events(*found))}
        assert not any(page["unavailable_sources"] for page in found)
        return [event["id"] for event in events(*found)]

    assert await ids("INC-1") == ["11", "1", "2", "3", "12"]
    assert await ids("INC-1", **ACME) == ["11", "1", "3", "12"]
    assert await ids("INC-2", **BORG) == ["4", "14"]
    assert await ids("INC-3") == ["15", "5"]
    assert (await gate.ask("get_incident_timeline", incident_id="INC-1", **BORG))["error"] == "not_found"


async def test_pages_lose_and_repeat_nothing_however_time_is_stored(engine, open_gate):
    """Times and ids repeat or are missing, stamps fall in a skipped hour, and the byte cap cuts pages short."""
    rng = random.Random(2041)
    start = datetime(2026, 3, 29, 1, 30)
    spellings = {
        "timestamp": lambda stamp: stamp,
        "timestamptz": lambda stamp: stamp.replace(tzinfo=UTC),
        "date": lambda stamp: stamp.date(),
        "integer": lambda stamp: (stamp - datetime(1970, 1, 1)) // timedelta(milliseconds=1),
        "float": lambda stamp: (stamp - datetime(1970, 1, 1)) / timedelta(milliseconds=1) + 0.25,
    }
    offsets = [timedelta(minutes=m, milliseconds=ms) for m in (0, 45, 95, 2000) for ms in (0, 3, 997)]
    expected, entries = [], []
    for kind, spell in spellings.items():
        stamps = [*(spell(start + rng.choice(offsets)) for _ in range(11)), None]
        rows = [
            (rng.choice([None, 1, 2]), 7, stamp, f"{kind} {n} {'x' * rng.choice([0, 200])}")
            for n, stamp in enumerate(stamps)
        ]
        engine.create(f"log_{kind}", {"id": "integer", "incident": "integer", "stamp": kind, "note": "text"}, rows)
        expected += [row[3] for row in rows]
        sql = f"select id, incident, stamp as {engine.quote('time')}, note as message from log_{kind}"
        entries.append({"source": "db", "sql": sql} | ({"epoch": "ms"} if kind in ("integer", "float") else {}))
    gate = await open_gate(f"""
        sources: {{db: {engine.source(timezone="Europe/Berlin")}}}
        limits: {{bytes: 1800, timeout: 5m}}
        plant: {{events: {entries}}}
    """)

    found = await pages(gate, "get_incident_timeline", incident_id=7)
    assert sorted(event["message"] for event in events(*found)) == sorted(expected)
    assert {page["total"] for page in found} == {len(expected)}
    assert [event["time"] for event in events(*found)[-5:]] == [None] * 5
