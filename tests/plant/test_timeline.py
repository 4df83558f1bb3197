import asyncio
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from plantgate.plant.relation import MappedSelect
from tests.support.paging import events, first_column, pages

pytestmark = pytest.mark.anyio

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TIMELINE = "get_incident_timeline"


@pytest.fixture
def write(tmp_path):
    def run(source, sql, rows=((),)):
        with closing(sqlite3.connect(tmp_path / f"{source}.db")) as database, database:
            database.execute("pragma synchronous = off")
            database.executemany(sql, rows)

    run("erp", "create table incidents (id, opened, asset, severity)")
    run("erp", "insert into incidents values ('INC-1', '2026-03-01T12:00:00Z', 'P-1', 'high')")
    for source in ("erp", "logs"):
        run(source, "create table events (id, incident, time, message)")
    return run


def config(more="", logs="select * from events"):
    return f"""
        sources: {{erp: {{url: "sqlite:///erp.db"}}, logs: {{url: "sqlite:///logs.db"}}}}
        plant:
          incidents: {{source: erp, sql: select * from incidents, id_pattern: "^INC-[0-9]+$"}}
          events: [{{source: erp, sql: select * from events}}, {{source: logs, sql: "{logs}"}}]
        {more}
    """


def add(write, source, seconds_by_id, message=""):
    rows = [(id, (NOON + timedelta(seconds=seconds)).isoformat(), message) for id, seconds in seconds_by_id.items()]
    write(source, "insert into events values (?, 'INC-1', ?, ?)", rows)


def ids(*timelines):
    return [int(event["id"]) for event in events(*timelines)]


@pytest.mark.parametrize("seed", range(8))
async def test_pages_of_any_size_equal_one_sorted_list(write, open_gate, seed):
    rng = random.Random(seed)
    expected = []
    for order, source in enumerate(("erp", "logs")):
        for id in rng.sample(range(1000), rng.choice([0, 5, 60])):
            seconds = rng.randrange(rng.choice([1, 4, 100])) / 2
            add(write, source, {id: seconds}, "x" * rng.choice([0, 0, 150, 5000]))
            expected.append((seconds, order, id, source))
    gate = await open_gate(config(f"limits: {{bytes: {rng.choice([1000, 2500, 40000])}}}"))
    found, cursor = [], None
    while not found or cursor:
        found.append(await gate.ask(TIMELINE, incident_id="INC-1", max_events=rng.randint(1, 50), cursor=cursor))
        cursor = found[-1].get("next_cursor")
    assert [(int(event["id"]), event["source"]) for event in events(*found)] == [one[2:] for one in sorted(expected)]
    assert {page["total"] for page in found} == {len(expected)}


@pytest.mark.parametrize(
    "change",
    [
        "insert into events values (5, 'INC-1', '2026-03-01T12:00:00+00:00', '')",
        "insert into events values (5, 'INC-1', '2026-03-01T11:00:00+00:00', '')",
        "delete from events where id = 10",
        "delete from events where id = 30",
    ],
)
async def test_a_change_behind_the_cursor_moves_nothing_ahead_of_it(write, open_gate, change):
    add(write, "erp", dict.fromkeys([10, 20, 30, 40, 50], 0))
    gate = await open_gate(config())
    first = await gate.ask(TIMELINE, incident_id="INC-1", max_events=3)
    write("erp", change)
    rest = await pages(gate, TIMELINE, incident_id="INC-1", max_events=1, cursor=first["next_cursor"])
    assert ids(first, *rest) == [10, 20, 30, 40, 50]


async def test_a_source_that_is_down_is_named_and_catches_up(write, open_gate, tmp_path):
    add(write, "erp", {1: 1, 3: 3, 5: 5})
    add(write, "logs", {2: 2, 4: 4})
    (tmp_path / "logs.db").rename(tmp_path / "away.db")
    gate = await open_gate(config())
    first, last = await pages(gate, TIMELINE, incident_id="INC-1", max_events=2)
    assert list(first)[:5] == ["truncated", "notice", "total", "next_cursor", "unavailable_sources"]
    assert (ids(first, last), last["total"], last["unavailable_sources"]) == ([1, 3, 5], 3, ["logs"])

    (tmp_path / "away.db").rename(tmp_path / "logs.db")
    assert ids(*await pages(gate, TIMELINE, incident_id="INC-1", cursor=first["next_cursor"])) == [2, 4, 5]
    caught_up = await gate.ask(TIMELINE, incident_id="INC-1", cursor=last["retry_cursor"])
    assert (ids(caught_up), caught_up["total"], caught_up["unavailable_sources"]) == ([2, 4], 5, [])


async def test_a_slow_source_does_not_cost_the_others(write, open_gate, monkeypatch):
    add(write, "erp", {1: 1})
    read = MappedSelect.read

    async def stalled(mapping, *arguments, **options):
        if mapping.source == "logs":
            await asyncio.Event().wait()
        return await read(mapping, *arguments, **options)

    gate = await open_gate(config("limits: {timeout: 3s}"))
    monkeypatch.setattr(MappedSelect, "read", stalled)
    answer = await gate.ask(TIMELINE, incident_id="INC-1")
    assert (ids(answer), answer["unavailable_sources"]) == ([1], ["logs"])


async def test_events_outlive_the_incidents_source_unless_rules_apply(write, open_gate, tmp_path):
    add(write, "logs", {2: 2})
    (tmp_path / "erp.db").unlink()
    tables = '{erp.incidents: {where: "asset = :asset"}, erp.events: {}, logs.events: {}}'
    roles = f'roles: {{all: {{tools: ["*"], tables: {{"*": {{}}}}}}, some: {{tools: ["*"], tables: {tables}}}}}'
    gate = await open_gate(config(roles))
    answer = await gate.ask(TIMELINE, incident_id="INC-1", role="all")
    assert (ids(answer), answer["incident"], answer["unavailable_sources"]) == ([2], {"id": "INC-1"}, ["erp"])
    assert (await gate.ask(TIMELINE, incident_id="INC-9", role="all"))["error"] == "source_unavailable"
    denied = await gate.ask(TIMELINE, incident_id="INC-1", role="some", claims={"asset": "P-2"})
    assert denied["error"] == "source_unavailable"


async def test_further_columns_are_labels_and_an_unassigned_event_joins_by_asset(write, open_gate):
    write("logs", "create table more (id, incident, asset, time, kind, message, link, service)")
    write(
        "logs",
        "insert into more values (?, ?, ?, '2026-03-01T13:00:00+02:00', 'deploy', 'v2', ?, ?)",
        [(1, None, "P-1", "https://ci.example/1", "api"), (2, "INC-2", "P-1", None, None), (3, "", "P-2", None, None)],
    )
    gate = await open_gate(config(logs="select * from more"))
    assert await gate.ask(TIMELINE, incident_id="INC-1") == {
        "truncated": False,
        "total": 1,
        "unavailable_sources": [],
        "incident": {"id": "INC-1", "asset": "P-1", "opened": NOON.isoformat(), "attributes": {"severity": "high"}},
        "events": [
            {
                "id": "1",
                "time": "2026-03-01T11:00:00+00:00",
                "kind": "deploy",
                "message": "v2",
                "source": "logs",
                "link": "https://ci.example/1",
                "labels": {"asset": "P-1", "service": "api"},
            }
        ],
    }


async def test_bad_input_names_its_cause(write, open_gate):
    gate = await open_gate(config(logs="select id, time, message from events"))
    for arguments, error, cause in [
        ({"incident_id": "2041"}, "invalid_arguments", "^INC-[0-9]+$"),
        ({"incident_id": "INC-2"}, "not_found", "No incident INC-2."),
        ({"incident_id": "INC-1", "cursor": "nonsense"}, "invalid_arguments", "cursor"),
        ({"incident_id": "INC-1"}, "query_failed", "no column called incident or asset"),
        *(({"incident_id": "INC-1", "max_events": n}, "invalid_arguments", "from 1 to 50") for n in (0, -1, 999999)),
    ]:
        answer = await gate.ask(TIMELINE, **arguments)
        assert (answer["error"], cause in answer["message"]) == (error, True), answer
    assert "reversed" in (await gate.ask("find_incidents", start="-1h", end="-2h"))["message"]


async def test_a_new_incident_does_not_shift_later_pages(write, open_gate):
    rows = [(f"INC-{n}", f"2026-03-0{n // 2}T00:00:00Z") for n in range(4, 10)]
    write("erp", "insert into incidents values (?, ?, null, null)", [*rows, ("INC-0", None)])
    gate = await open_gate(config("limits: {rows: 3}"))
    first = await gate.ask("find_incidents")
    write("erp", "insert into incidents values ('INC-99', '2026-04-01T00:00:00Z', null, null)")
    rest = await pages(gate, "find_incidents", cursor=first["next_cursor"])
    assert first_column(first, *rest) == [f"INC-{n}" for n in (9, 8, 7, 6, 5, 4, 1, 0)]
    assert (await gate.ask("find_incidents", search="9", cursor=first["next_cursor"]))["error"] == "invalid_arguments"
