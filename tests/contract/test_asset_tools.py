import pytest

from tests.support.paging import first_column, pages, records
from tests.support.readings import ago
from tests.support.two_tenants import ACME, BORG, two_tenants

pytestmark = pytest.mark.anyio


async def test_assets_resolve_as_people_type_them(engine, open_gate):
    gate = await open_gate(two_tenants(engine))
    meant = {
        "TURBINE-04": "TURBINE-04", "turbine-04": "TURBINE-04", "turbine 4": "TURBINE-04", " Turbine4 ": "TURBINE-04",
        "old faithful": "TURBINE-04", "t-4": "TURBINE-04", "The Big One": "TURBINE-04", "KÜHLER öl": "TURBINE-14",
        "007": "007", "0070": "0070", "7": "007", "70": "0070", "turbine 14": "TURBINE-4-BORG",
    }  # fmt: skip
    found = {typed: first_column(await gate.ask("site_of", asset_id=typed)) for typed in meant}
    assert found == {typed: [id] for typed, id in meant.items()}
    assert first_column(await gate.ask("site_of", asset_id="turbine 14", **ACME)) == ["TURBINE-14"]

    ambiguous = await gate.ask("query_asset_database", asset_id="pump")
    assert (ambiguous["error"], ambiguous["hint"]) == ("invalid_arguments", "Give one id: 007 (Pump), 0070 (Pump).")
    misspelt = await gate.ask("query_asset_database", asset_id="TURBNE-04")
    assert (misspelt["error"], misspelt["message"]) == ("not_found", "No asset TURBNE-04.")
    assert misspelt["hint"] == "Did you mean TURBINE-04?"
    for typed in ("%", "' or '1'='1", ":plant_0", "", "-", "温度"):
        assert (await gate.ask("query_asset_database", asset_id=typed))["error"] == "not_found"


async def test_assets_are_searched_and_paged_as_each_tenant_sees_them(engine, open_gate):
    gate = await open_gate(two_tenants(engine) + "limits: {rows: 2}")

    async def ids(**arguments):
        found = await pages(gate, "find_assets", **arguments)
        assert {page["total"] for page in found} == {len(records(*found))}
        return sorted(first_column(*found))

    assert await ids() == ["007", "0070", "BORG-YARD", "TURBINE-04", "TURBINE-14", "TURBINE-4-BORG"]
    assert await ids(**ACME) == ["007", "0070", "TURBINE-04", "TURBINE-14"]
    assert await ids(**BORG) == ["BORG-YARD", "TURBINE-4-BORG"]
    assert await ids(search="north TURBINE", **ACME) == ["TURBINE-04", "TURBINE-14"]
    assert await ids(search="öl") == await ids(search="%") == await ids(search="_") == ["TURBINE-14"]
    assert await ids(search="secret", **ACME) == []
    assert await ids(parent="turbine 4") == ["TURBINE-14", "TURBINE-4-BORG"]
    assert (await gate.ask("find_assets", parent="BORG-YARD", **ACME))["error"] == "not_found"

    turbine = {"id": "TURBINE-04", "name": "Old Faithful", "aliases": ["T4", "the big one"]}
    assert records(await gate.ask("find_assets", search="big")) == [turbine | {"parent": "BORG-YARD", "site": "North"}]
    assert records(await gate.ask("find_assets", search="big", **ACME)) == [turbine | {"parent": None, "site": "North"}]
    seen = await gate.ask("query_asset_database", asset_id="T4", **ACME)
    assert seen["asset"] == turbine | {"attributes": {"site": "North"}}
    assert seen["children"] == [{"id": "TURBINE-14", "name": "Kühler Öl"}]


async def test_an_id_too_large_for_another_tables_column_matches_nothing(engine, open_gate):
    engine.create("machines", {"id": "text"}, [("7",), (str(2**40),)])
    engine.create("limits", {"tag": "int", "hi": "float"}, [(7, 85)])
    engine.create("readings", {"tag": "int", "ts": "timestamptz", "val": "float"}, [(7, ago(minutes=1), 90)])
    gate = await open_gate(f"""
        sources: {{db: {engine.source(timezone="UTC")}}}
        plant:
          assets: {{source: db, sql: select id from machines}}
          thresholds: {{source: db, sql: "select tag as asset, 'heat' as metric, hi as high from limits"}}
          telemetry: [{{source: db, sql: "select tag as asset, ts as time, val as heat from readings"}}]
    """)
    assert (await gate.ask("check_thresholds"))["totals"] == {"breach": 1, "unknown": 0, "ok": 0}
    assert (await gate.ask("get_telemetry", asset_id=2**40))["series"] == []


async def test_ids_may_be_integers(engine, open_gate):
    engine.create("machines", {"id": "int", "parent": "int"}, [(n, 1 if n > 9 else None) for n in range(1, 13)])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        limits: {{rows: 5}}
        plant: {{assets: {{source: db, sql: "select id, parent from machines"}}}}
        tools:
          next_to:
            description: The next machine.
            source: db
            sql: select min(id) from machines where id > :asset_id
            parameters: {{asset_id: {{type: asset}}}}
    """)
    assert first_column(*await pages(gate, "find_assets")) == [str(n) for n in range(1, 13)]
    assert first_column(await gate.ask("find_assets", parent=1)) == ["10", "11", "12"]
    assert first_column(await gate.ask("find_assets", search="2")) == ["2", "12"]
    for typed in (9, "9", 9.0, "009", "#9"):
        assert (await gate.ask("next_to", asset_id=typed))["rows"] == [[10]]
    for typed in ("nine", "9.5", 90, 2**31, 10**30, -9):
        assert (await gate.ask("next_to", asset_id=typed)).get("error") == "not_found", typed
