import sqlite3
from contextlib import closing

import orjson
import pytest

from plantgate.tools.definitions import definition
from plantgate.tools.registry import BUILT_IN
from tests.support.paging import first_column, pages, records
from tests.support.servers import only
from tests.support.two_tenants import two_tenants

pytestmark = pytest.mark.anyio

SOURCES = 'sources: {erp: {url: "sqlite:///erp.db"}, old-mes: {url: "sqlite:///mes.db"}}\n'


@pytest.fixture
def create(tmp_path):
    def run(file, script):
        with closing(sqlite3.connect(tmp_path / file)) as database:
            database.executescript(f"begin; {script}; commit")

    run("erp.db", "create table pumps (id); create table orders (id, pump)")
    run("mes.db", "create table pumps (tag); create table batches (id)")
    return run


async def test_source_is_needed_only_where_it_decides(create, open_gate):
    gate = await open_gate(SOURCES)
    listed = await gate.ask("list_tables", search="pump")
    assert [row[:2] for row in listed["rows"]] == [["pumps", "erp"], ["pumps", "old-mes"], ["orders", "erp"]]
    assert listed["dialects"] == {"erp": "SQLite", "old-mes": "SQLite"}
    assert (await gate.ask("list_tables", search="batchs"))["notice"] == "No table matches. Did you mean batches?"
    assert (await gate.ask("describe_table", table="batches"))["source"] == "old-mes"
    assert (await gate.ask("describe_table", table="pumps"))["hint"] == "Give one of: erp.pumps, old-mes.pumps."
    assert first_column(await gate.ask("describe_table", table="old-mes.pumps")) == ["tag"]
    assert first_column(await gate.ask("describe_table", table="pumps", source="erp")) == ["id"]
    assert (await gate.ask("execute_sql_query", query="select 1"))["hint"] == "Set source to one of: erp, old-mes."
    assert (await gate.ask("execute_sql_query", query="select 1", source="erp"))["rows"] == [[1]]
    assert (await gate.ask("list_tables", source="erpp"))["hint"] == "Did you mean erp?"


async def test_a_source_that_a_role_lacks_does_not_exist(create, open_gate):
    gate = await open_gate(SOURCES + 'roles: {clerk: {tools: ["*"], tables: {erp.orders: {}}}, guest: {tools: ["*"]}}')
    assert (await gate.ask("execute_sql_query", query="select * from orders", role="clerk"))["source"] == "erp"
    assert (await gate.ask("list_tables", role="clerk"))["dialects"] == {"erp": "SQLite"}
    hidden = await gate.ask("list_tables", source="old-mes", role="clerk")
    assert (hidden["error"], hidden["hint"]) == ("not_found", "Use one of: erp.")
    assert (await gate.ask("list_tables", role="guest"))["rows"] == []
    assert (await gate.ask("describe_table", table="orders", role="guest"))["error"] == "not_found"
    assert (await gate.ask("execute_sql_query", query="select 1", role="guest"))["error"] == "not_found"


async def test_a_source_that_is_down_is_named(create, open_gate, tmp_path):
    (tmp_path / "mes.db").unlink()
    gate = await open_gate(SOURCES)
    listed = await gate.ask("list_tables")
    assert (first_column(listed), listed["unavailable_sources"]) == (["orders", "pumps"], ["old-mes"])
    assert first_column(await gate.ask("describe_table", table="orders")) == ["id", "pump"]
    assert (await gate.ask("describe_table", table="batches"))["error"] == "source_unavailable"


async def test_thousands_of_tables_and_a_thousand_columns_are_paged(create, open_gate):
    names = [f"t{n:04}" for n in range(3000)]
    columns = [f"c{n}" for n in range(1000)]
    create(
        "big.db",
        "; ".join(f"create table {name} ({', '.join(columns) if name == 't0000' else 'id'})" for name in names),
    )
    gate = await open_gate('sources: {big: {url: "sqlite:///big.db"}}\nlimits: {rows: 2000, bytes: 20000}')
    found = await pages(gate, "list_tables")
    assert (first_column(*found), {page["total"] for page in found}) == (names, {3000})
    assert max(len(orjson.dumps(page)) for page in found) <= 20000
    assert (await gate.ask("list_tables", search="t299"))["total"] == 10
    described = await pages(gate, "describe_table", table="t0000")
    assert ([record["name"] for record in records(*described)], len(described)) == (columns, 2)


@only("sqlite")
async def test_the_built_in_tools_cost_the_model_little(engine, open_gate):
    telemetry = "plant:\n  telemetry: [{source: db, sql: select 1}]\n  thresholds: {source: db, sql: select 1}\n"
    gate = await open_gate(two_tenants(engine).replace("plant:\n", telemetry))
    tools = gate.runtime.gate.tools(gate.origin().caller)
    told = [{key: definition(tools[name])[key] for key in ("name", "description", "inputSchema")} for name in BUILT_IN]
    assert len(orjson.dumps(told)) < 4500
