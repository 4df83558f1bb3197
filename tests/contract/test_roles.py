"""Row rules, hidden and masked columns, and visible assets, on each engine."""

import json
import re

import pytest

from plantgate.reading.reader import Author, Statement
from tests.support.engines.sqlite import Sqlite
from tests.support.queries import HIDDEN, RULES, create_plant
from tests.support.servers import only

pytestmark = pytest.mark.anyio

ACME = {"tenant": "acme"}
OWN_IDS = [[number] for number in range(1, 13) if number % 3]
READ_IDS = [[number] for number in range(1, 13) if number % 3 and number % 5]


class Tenant:
    def __init__(self, gate):
        self.gate = gate

    async def ask(self, query, claims=ACME):
        return await self.gate.ask("execute_sql_query", role="tenant", claims=claims, query=query, source="db")

    async def rows(self, query, claims=ACME):
        answer = await self.ask(query, claims)
        assert "error" not in answer, answer
        return answer["rows"]


@pytest.fixture
def open_as(engine, open_gate):
    create_plant(engine)

    async def open_with(tables=RULES, sources=None, assets=None, **more):
        config = {
            "sources": {"db": json.loads(engine.source()), **(sources or {})},
            "plant": {"assets": assets or {"source": "db", "sql": "select id, name from assets"}},
            "roles": {"tenant": {"tools": ["execute_sql_query", *more.get("tools", ())], "tables": tables}},
        }
        return Tenant(await open_gate(json.dumps(config | more)))

    return open_with


async def test_columns_are_hidden_and_masked_wherever_they_are_used(open_as):
    tenant = await open_as()
    answer = await tenant.ask("select * from assets where id = 1")
    assert dict(zip(answer["columns"], *answer["rows"], strict=True)) == {
        "id": 1, "tenant": "acme", "name": "P1", "code": "1", "divisor": 2, "email": "***", "cost": None,
    }  # fmt: skip
    assert await tenant.rows(f"select id from assets where email = '{HIDDEN}' or cost = 77") == []
    assert await tenant.rows("select id + 0 from assets where email = '***' order by id") == OWN_IDS


async def test_what_is_hidden_is_answered_like_what_does_not_exist(open_as):
    tenant = await open_as()
    for form, hidden, absent in [
        ("select {} from assets", "secret", "secreq"),
        ("select a.{} from assets a", "secret", "secreq"),
        ("select * from {}", "own_assets", "own_assetq"),
    ]:
        answers = [json.dumps(await tenant.ask(form.format(name))) for name in (hidden, absent)]
        assert "error" in answers[0]
        assert hidden not in answers[1]
        assert answers[0] == answers[1].replace(absent, hidden)


async def test_a_claim_is_a_value_and_a_missing_one_denies(open_as):
    tenant = await open_as()
    assert await tenant.rows("select id from assets", {"tenant": "x' or '1' = '1"}) == []
    assert await tenant.rows("select id from assets", {"tenant": 0}) == []
    for claims in ({}, {"tenant": ("acme", "other")}):
        for table in ("assets", "readings"):
            assert (await tenant.ask(f"select count(*) from {table}", claims))["error"] == "refused"


async def test_a_claim_may_be_a_list_and_takes_its_columns_type(open_as):
    tenant = await open_as({"db.assets": {"where": "id in :ids"}})
    for claim, expected in [(("2", "1", "x"), [[1], [2]]), (3, [[3]]), ((), []), (tuple(range(12, 5000)), [[12]])]:
        assert await tenant.rows("select id from assets order by id", {"ids": claim}) == expected


async def test_a_rule_may_read_an_ungranted_table_which_no_query_can_shadow(open_as):
    rule = "asset_id in (select id from assets where tenant = :tenant)"
    tenant = await open_as({"db.readings": {"where": rule}})
    assert (await tenant.ask("select * from assets"))["error"] == "not_found"
    shadow = "with assets as (select 3 as id, 'acme' as tenant) select distinct asset_id from readings order by 1"
    assert await tenant.rows(shadow) == READ_IDS


@only("postgres", "sqlite")
@pytest.mark.parametrize("rule", [{"where": "owner = :tenant"}, {"hide": ["secrte"]}, {"mask": ["e_mail"]}])
async def test_a_rule_that_names_no_column_fails_closed(open_as, rule):
    tenant = await open_as({"db.assets": rule})
    answer = await tenant.ask("select (select count(*) from assets) from (select 'acme' as owner) o")
    assert answer["error"] in ("refused", "not_found")


@only("postgres", "sqlite")
async def test_a_grant_in_another_case_still_applies(open_as):
    tenant = await open_as({"db.assets": {}, "db.ASSETS": {"where": "tenant = :tenant", "hide": ["SECRET"]}})
    assert await tenant.rows("select id from assets order by id") == OWN_IDS
    assert "secret" not in (await tenant.ask("select * from assets"))["columns"]


async def test_no_error_shows_a_rule(open_as):
    tenant = await open_as({"db.assets": {"where": "secret <> 'marker'", "hide": ["secret"]}})
    for query in (
        "select nothing_here from assets",
        "select (select max(id) from assets)",
        "select 1 from assets, assets",
    ):
        answer = str(await tenant.ask(query))
        assert not any(word in answer for word in ("marker", "secret", "_plantgate")), answer


@pytest.mark.parametrize("id_type", ["integer", "text"])
async def test_visible_assets_reach_another_source_for_50000_assets(open_as, tmp_path, id_type):
    erp = Sqlite(tmp_path / "erp.db")
    equipment = [(number, "acme" if number % 3 else "other") for number in range(75_000)]
    erp.create("equipment", {"tag": id_type, "tenant": "text"}, equipment)
    tenant = await open_as(
        {"erp.equipment": {"where": "tenant = :tenant"}, "db.readings": RULES["db.readings"]},
        sources={"erp": erp.settings},
        assets={"source": "erp", "sql": "select tag as id from equipment order by tag;"},
    )
    listing = "select distinct asset_id from readings {} order by 1"
    assert await tenant.rows(listing.format("")) == READ_IDS
    assert await tenant.rows(listing.format("where asset_id in (1, 2)")) == [[1], [2]]
    assert await tenant.rows(listing.format("where asset_id in (2, 3)")) == [[2]]
    erp.execute("update equipment set tenant = 'other' where tag = 2")
    assert await tenant.rows(listing.format("where asset_id = 2")) == []
    assert await tenant.rows(listing.format(""), {"tenant": "nobody"}) == []


async def test_a_named_tool_is_ruled_too(open_as):
    tool = {
        "description": "Assets of one tenant.",
        "source": "db",
        "sql": "select id from assets where (:tenant is null or tenant = :tenant) and 12 % divisor >= 0 order by id",
        "parameters": {"tenant": {"required": False}},
    }
    gate = (await open_as(tools={"assets_of": tool})).gate
    assert (await gate.ask("assets_of", role="tenant", claims=ACME))["rows"] == OWN_IDS
    assert (await gate.ask("assets_of", role="tenant", claims=ACME, tenant="other"))["rows"] == []


@only("postgres", "duckdb")
async def test_a_failing_mapping_quotes_no_row(open_as, caplog):
    gate = (await open_as()).gate
    statement = Statement("db", "select cast(name as integer) from assets", Author.PLANT)

    async def operation(call):
        await call.reader.read(statement)

    reply = await gate.runtime.gate.perform(gate.origin("tenant", ACME), "read", operation)
    assert reply.body["message"] == "The query failed on source db."
    assert "The query failed: " in caplog.text
    assert not re.search(r"P(\d|HIDDEN)", caplog.text)


@only("postgres", "sqlite", "duckdb")
async def test_a_view_that_fails_on_a_hidden_row_answers_all_the_same(engine, open_as):
    number = "json_extract(code, '$')" if engine.dialect == "sqlite" else "cast(code as integer)"
    engine.execute(f"create view coded as select asset_id, {number} as number from readings")
    tenant = await open_as(RULES | {"db.coded": RULES["db.readings"]})
    assert await tenant.rows("select distinct asset_id from coded where number = 2 order by 1") == [[2], [7]]
    assert "numbr" in (await tenant.ask("select numbr from coded"))["message"]


@only("postgres", "duckdb")
async def test_a_mapping_that_fails_on_a_hidden_row_answers_all_the_same(open_as):
    mapping = {"source": "db", "sql": "select id from assets where cast(code as integer) = 2"}
    rules = RULES | {"db.assets": {"where": "id in (select id from own_assets)"}}
    tenant = await open_as(rules, assets=mapping)
    assert await tenant.rows("select distinct asset_id from readings order by 1") == [[2], [7]]


@only("postgres", "duckdb")
async def test_a_rule_that_fails_on_a_hidden_row_does_not_quote_it(open_as):
    answer = await (await open_as({"db.assets": {"where": "cast(code as integer) > 0"}})).ask("select id from assets")
    assert answer["error"] == "query_failed"
    assert HIDDEN not in str(answer)


@only("postgres")
async def test_the_planner_tries_nothing_on_hidden_values(engine, open_as):
    """A pattern that ends in a backslash fails only on a value which matches all the rest."""
    engine.execute("analyze")
    tenant = await open_as()
    assert await tenant.rows(r"select id from assets where code like '%HID\'") == []


@only("postgres")
async def test_whole_rows_and_grouping_by_a_key_work_under_a_rule(engine, open_as):
    engine.execute("alter table assets add primary key (id)")
    tenant = await open_as()
    assert HIDDEN not in str(await tenant.rows("select to_jsonb(a), a::text from assets a"))
    grouped = "select a.id, name, count(*) from assets a join readings on asset_id = a.id group by 1 order by 1 limit 2"
    assert await tenant.rows(grouped) == [[1, "P1", 1], [2, "P2", 2]]


@only("clickhouse")
async def test_a_column_worked_out_on_reading_quotes_no_hidden_row(engine, open_as):
    engine.execute("alter table readings add column number Nullable(Int64) default toInt64(assumeNotNull(code))")
    tenant = await open_as()
    assert await tenant.rows("select distinct asset_id from readings where number = 2 order by 1") == [[2], [7]]


@only("clickhouse")
async def test_a_lambda_cannot_take_the_place_of_a_rules_operator(open_as):
    answer = await (await open_as()).ask("with ((a, b) -> 1) as equals select name from assets")
    assert answer["error"] == "refused"


@only("clickhouse")
async def test_an_outer_join_pads_only_the_rows_that_have_no_partner(engine, open_as):
    """A column that is not Nullable is padded with 0, which a condition can match."""
    engine.execute("create table loads (asset_id Int64, load Int64) engine ReplacingMergeTree order by asset_id")
    engine.insert("loads", [(number, 5) for number in range(2, 13)])
    tenant = await open_as(RULES | {"db.loads": RULES["db.readings"]})
    for query in (
        "select id from assets left join loads on id = asset_id where load < 1",
        "select id from assets left join loads final on id = asset_id where loads.load < 1",
        "select id from loads right join assets on id = asset_id where load < 1",
        "select id from (select id, load from assets left join loads on id = asset_id) where load = 0",
    ):
        assert await tenant.rows(query) == [[1]], query


@only("clickhouse")
async def test_prewhere_and_variants_work_under_a_rule(engine, open_as):
    engine.execute("alter table assets add column extra Variant(Int64, LowCardinality(String))")
    tenant = await open_as()
    assert await tenant.rows("select id from assets prewhere toInt64(code) >= 0 order by id") == OWN_IDS
    assert await tenant.rows("select id from assets prewhere id = 1 or id = 2 where id = 2 or id = 4") == [[2]]
    assert (await tenant.ask("select id from assets final prewhere id = 1"))["hint"] == "Use WHERE."


@only("duckdb")
async def test_a_rule_refuses_a_join_that_depends_on_the_stored_order(open_as):
    answer = await (await open_as()).ask("select * from assets positional join readings")
    assert "POSITIONAL JOIN" in answer["message"]
