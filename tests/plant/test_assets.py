import asyncio

import pytest

from plantgate.core.errors import GateError
from plantgate.reading.reader import Reader
from tests.support.paging import first_column, pages
from tests.support.readings import ago
from tests.support.servers import only
from tests.support.two_tenants import ACME, two_tenants

pytestmark = [pytest.mark.anyio, only("sqlite")]


def assets_of(gate, **caller):
    live, caller = gate.runtime.gate, gate.origin(**caller).caller
    reader = Reader(live.services.databases, caller, live.access(caller), asyncio.get_running_loop().time() + 30)
    return live.services.plant.assets, reader


async def test_an_action_takes_no_guess_but_is_told_it(engine, open_gate):
    assets, reader = assets_of(await open_gate(two_tenants(engine)), **ACME)
    assert (await assets.exact(reader, "007")).name == "Pump"
    for typed in ("turbine-04", "turbine 4", "TURBINE-04 ", "T4"):
        with pytest.raises(GateError, match="No asset") as raised:
            await assets.exact(reader, typed)
        assert raised.value.hint == "Did you mean TURBINE-04?"


async def test_an_exact_id_costs_one_query(engine, open_gate):
    assets, reader = assets_of(await open_gate(two_tenants(engine)), **ACME)
    assert [asset.id for asset in await assets.visible(reader)] == ["007", "0070", "TURBINE-04", "TURBINE-14"]
    reader.fingerprints.clear()
    await assets.resolve(reader, "TURBINE-04")
    assert len(reader.fingerprints) == 1


async def test_with_no_asset_mapping_readings_name_the_assets(engine, open_gate):
    engine.create("flow", {"tag": "text", "at": "timestamp", "flow": "float"}, [("P-01", None, 1), ("P-02", None, 2)])
    gate = await open_gate(f"""
        sources: {{db: {engine.source(timezone="UTC")}}}
        plant: {{telemetry: [{{source: db, sql: "select tag as asset, at as time, flow from flow"}}]}}
    """)
    assets, reader = assets_of(gate)
    assert [asset.id for asset in await assets.visible(reader)] == ["P-01", "P-02"]
    assert (await assets.resolve(reader, "p 2")).id == "P-02"
    with pytest.raises(GateError, match="No asset P-03"):
        await assets.resolve(reader, "P-03")


async def test_with_no_asset_mapping_a_source_that_is_down_costs_only_its_own_assets(engine, open_gate):
    engine.create("flow", {"asset": "text", "time": "timestamp", "flow": "float"}, [("P-01", ago(minutes=1), 1)])
    gate = await open_gate(f"""
        timezone: UTC
        sources: {{db: {engine.source()}, gone: {{url: "sqlite:///gone.db"}}}}
        plant:
          thresholds: {{source: db, sql: "select 'P-02' as asset, 'flow' as metric, 5 as high"}}
          telemetry: [{{source: gone, sql: select * from flow}}, {{source: db, sql: select * from flow}}]
    """)
    answer = await gate.ask("get_telemetry", asset_id="P-01")
    assert (answer["unavailable_sources"], answer["series"][0]["latest"]["value"]) == (["gone"], 1)
    fleet = await gate.ask("check_thresholds")
    assert (fleet["unavailable_sources"], fleet["checks"][0]["reason"]) == (["gone"], "source_unavailable")
    assert (await gate.ask("get_telemetry", asset_id="P-03"))["error"] == "source_unavailable"


async def test_a_misspelt_search_suggests_only_what_the_caller_can_see(engine, open_gate):
    gate = await open_gate(two_tenants(engine))
    answer = await gate.ask("find_assets", search="north trubine", **ACME)
    assert (answer["rows"], answer["notice"]) == ([], "No asset matches. Did you mean north turbine?")
    assert "Did you mean yard?" in (await gate.ask("find_assets", search="yarrd"))["notice"]
    assert "notice" not in await gate.ask("find_assets", search="yarrd", **ACME)


@pytest.mark.parametrize("limits", ["{rows: 7}", "{bytes: 1000}", "{rows: 1}"])
async def test_pages_hold_each_asset_once_with_all_its_aliases(engine, open_gate, limits):
    rows = [(f"P-{n:02}", "x" * (n * 37 % 200), f"alias {k}") for n in range(30) for k in range(1 + n % 9)]
    engine.create("pumps", {"id": "text", "name": "text", "alias": "text"}, [*rows, (None, "nameless", None)])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        limits: {limits}
        plant: {{assets: {{source: db, sql: select * from pumps}}}}
    """)
    found = await pages(gate, "find_assets")
    assert [(row[0], len(row[2])) for page in found for row in page["rows"]] == [
        (f"P-{n:02}", 1 + n % 9) for n in range(30)
    ]
    assert [page["truncated"] for page in found] == [True] * (len(found) - 1) + [False]


async def test_many_children_are_counted_and_cut(engine, open_gate):
    engine.create("pumps", {"id": "integer", "parent": "integer"}, [(0, None), *((n, 0) for n in range(1, 301))])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        plant: {{assets: {{source: db, sql: select * from pumps}}}}
    """)
    answer = await gate.ask("query_asset_database", asset_id=0)
    assert (answer["truncated"], len(answer["children"])) == (True, 200)
    assert answer["notice"] == "First 200 of 300 children. find_assets with parent lists all children."
    assert len(first_column(*await pages(gate, "find_assets", parent=0))) == 300


async def test_bad_input_names_its_cause(engine, open_gate):
    gate = await open_gate(two_tenants(engine).replace("e.tag as id", "e.tag"))
    assert "has no column called id" in (await gate.ask("find_assets"))["message"]
    assert "the limit is 10" in (await gate.ask("find_assets", search="a b c d e f g h i j k"))["message"]
    assert "at most 500" in (await gate.ask("query_asset_database", asset_id="x" * 501))["message"]


@pytest.mark.parametrize("ids", [[1, "2"], [1, 1.5]])
async def test_ids_that_cannot_be_looked_up_are_not_dropped_in_silence(engine, open_gate, ids):
    engine.create("pumps", {"id": ""}, [(id,) for id in ids])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        plant: {{assets: {{source: db, sql: select * from pumps}}}}
    """)
    assert (await gate.ask("find_assets"))["hint"] == "Cast them to text."


async def test_an_asset_tells_its_metrics_and_thresholds(engine, open_gate):
    engine.create("pumps", {"id": "text"}, [("P-1",)])
    readings = [("P-1", "2026-03-01 10:00:00", "flow", 2.0, "m3/h"), ("P-2", "2026-03-01 10:00:00", "head", 1.0, "m")]
    engine.create("readings", dict.fromkeys(("asset", "time", "metric", "value", "unit"), ""), readings)
    engine.create("limits", {"asset": "text", "metric": "text", "high": "float"}, [("P-1", "flow", 9), ("P-2", "x", 1)])
    gate = await open_gate(f"""
        timezone: UTC
        sources: {{db: {engine.source()}, gone: {{url: "sqlite:///gone.db"}}}}
        plant:
          assets: {{source: db, sql: select * from pumps}}
          thresholds: {{source: db, sql: select * from limits}}
          telemetry: [{{source: db, sql: select * from readings}}, {{source: gone, sql: select * from readings}}]
    """)
    answer = await gate.ask("query_asset_database", asset_id="P-1")
    assert answer["metrics"] == [{"metric": "flow", "unit": "m3/h", "source": "db"}]
    assert answer["thresholds"] == [{"metric": "flow", "low": None, "high": 9, "unit": None}]
    assert list(answer)[:3] == ["truncated", "notice", "unavailable_sources"]
    assert answer["unavailable_sources"] == ["gone"]


async def test_with_only_a_broker_its_topics_name_the_assets(engine, open_gate, mosquitto):
    mosquitto.publish("plant/TURBINE-04/temperature", "91.3", retain=True)
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}, broker: {{url: "{mosquitto.url}"}}}}
        plant: {{live: [{{source: broker, topic: "plant/{{asset}}/{{metric}}"}}]}}
        roles: {{engineer: {{tools: ["*"]}}, customer: {{tables: {{db.pumps: {{where: "1 = 0"}}}}}}}}
    """)
    assets, reader = assets_of(gate, role="engineer")
    assert (await assets.resolve(reader, "turbine 4")).id == "TURBINE-04"
    assets, reader = assets_of(gate, role="customer")
    assert await assets.visible(reader) == []
