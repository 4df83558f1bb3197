"""The T-SQL that Plantgate writes, with no SQL Server: held to the grammar's restrictions, then run in translation."""

import json
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
import sqlglot
from sqlglot import exp

from plantgate.core.catalog import Catalog, Column, Table
from plantgate.sources.collect import Collector
from tests.support.compilers import compiler_of

START = datetime(2026, 3, 1)
TYPES = {"VARCHAR": "text", "BIGINT": "integer", "INTEGER": "integer", "DOUBLE": "float", "TIMESTAMP": "timestamp"}
# Which sqlglot reads in T-SQL, and SQL Server does not.
FOREIGN = (exp.Boolean, exp.Filter, exp.DPipe, exp.Qualify, exp.NullSafeEQ, exp.Greatest, exp.Least, exp.ILike)
FOREIGN_WORDS = {"LIMIT", "NULLS", "USING", "LENGTH", "STRPOS", "MOD", "CEIL", "SUBSTR", "DOUBLE", "TEXT", "TIMESTAMP"}


def faults(sql, tree):
    for token in sqlglot.tokenize(sql, "tsql"):
        if sql[token.start : token.end + 1].upper() in FOREIGN_WORDS:
            yield f"the word {token.text}"
    for node in tree.walk():
        if isinstance(node, FOREIGN):
            yield f"the construct {node.key}"
        elif isinstance(node, exp.With) and node.parent is not tree:
            yield "a nested WITH"
        elif isinstance(node, exp.Subquery) and isinstance(node.parent, exp.From | exp.Join) and not node.alias:
            yield "a derived table with no name"
        elif isinstance(node, exp.Window) and not isinstance(node.this, exp.AggFunc) and not node.args.get("order"):
            yield "a ranking with no order"
        elif isinstance(node, exp.Tuple):
            yield "a row value"
        elif isinstance(node, exp.Select):
            yield from select_faults(node, tree)


def select_faults(select, tree):
    if select is not tree and select.args.get("order") and not (select.args.get("limit") or select.args.get("offset")):
        yield "a nested ORDER BY with no limit"
    if any(isinstance(item.unalias().unnest(), exp.Predicate | exp.Connector | exp.Not) for item in select.expressions):
        yield "a condition as a value"
    computed = {item.alias for item in select.expressions if item.alias and item.this.name != item.alias}
    for key in select.args["group"].expressions if select.args.get("group") else []:
        if key.find(exp.Placeholder) or not key.find(exp.Column):
            yield "a parameter or a constant in GROUP BY"
        if isinstance(key, exp.Column) and not key.table and key.name in computed:
            yield f"the alias {key.name} in GROUP BY"


def translated(tree):
    # sqlglot takes every style for that of a date.
    for conversion in tree.find_all(exp.Convert):
        conversion.set("style", None)
    for kind in tree.find_all(exp.DataType):
        if kind.is_type("float"):
            kind.set("this", exp.DataType.Type.DOUBLE)
    return tree.sql("duckdb").replace("'19700101'", "'1970-01-01'")


@pytest.fixture
def statements(monkeypatch):
    """What the source was asked to run. DuckDB answers in its place."""
    sqlserver = pytest.importorskip("plantgate.sources.sqlserver.source", exc_type=ImportError)
    seen, database = [], duckdb.connect()
    database.execute("""
        set timezone = 'UTC'; create schema dbo; use dbo;
        create table pumps as from (values ('P-1', 'Feed pump', null, 'acme'), ('P-2', 'Spare', 'P-1', 'other'))
            t (tag, name, parent, tenant);
        create table limits as select tag, 'flow' as metric, 90::double as high from pumps;
        create table log as select tag, timestamp '2026-03-01' + to_minutes(n) as ts, (n % 100)::double as flow
            from pumps, range(1000) r (n);
        create table incidents as select 'INC-1' as id, 'Leak' as title, timestamp '2026-03-01' as opened, 'P-1' as tag;
        create table events as select n as id, 'INC-1' as incident, timestamp '2026-03-01' + to_minutes(n) as ts,
            'step' as message from range(60) r (n)
    """)

    async def fetch(_, query, budget):
        seen.append(query.sql)
        tree = sqlglot.parse_one(query.sql, "tsql")
        assert not list(faults(query.sql, tree)), query.sql
        assert query.sql.count("?") == len(query.parameters) <= 2100
        # The translation reorders clauses, so each parameter is written where it stands.
        first, *rest = query.sql.split("?")
        numbered = first + "".join(f"@{number} {text}" for number, text in enumerate(rest, 1))
        result = database.execute(translated(sqlglot.parse_one(numbered, "tsql")), query.parameters)
        collector = Collector(budget)
        collector.extend(result.fetchall())
        names, types, *_ = zip(*result.description, strict=True)
        return collector.result(names, [TYPES.get(str(kind), "unknown") for kind in types])

    async def catalog(_):
        listed = database.execute("select name, column_names, column_types from (show all tables)").fetchall()
        tables = (
            Table("dbo", name, "table", tuple(map(Column, columns, map(TYPES.get, types), types)))
            for name, columns, types in listed
        )
        return Catalog(tuple(tables), ("dbo",), "Plant")

    monkeypatch.setattr(sqlserver.SqlServerSource, "fetch", fetch)
    monkeypatch.setattr(sqlserver.SqlServerSource, "catalog", catalog)
    yield seen
    database.close()


@pytest.mark.anyio
@pytest.mark.parametrize(("role", "pumps"), [("engineer", 2), ("customer", 1)])
async def test_the_plant_tools_write_what_sql_server_takes(statements, open_gate, role, pumps):
    gate = await open_gate("""
        sources: {db: {url: "sqlserver://reader@127.0.0.1/Plant", timezone: UTC}}
        plant:
          assets: {source: db, sql: "with p as (select * from pumps) select tag id, name, parent from p order by tag"}
          thresholds: {source: db, sql: "select tag as asset, metric, high from limits"}
          telemetry:
            - source: db
              sql: with l as (select * from log with (nolock)) select tag as asset, ts as time, flow from l
          incidents: {source: db, sql: "select id, title, opened, tag as asset from incidents"}
          events: [{source: db, sql: "select id, incident, ts as time, message from events"}]
        roles:
          engineer: {tools: ["*"], tables: {"*": {}}}
          customer:
            tools: ["*"]
            tables:
              db.pumps: {where: "tenant = :tenant"}
              db.limits: {where: "tag in :visible_assets"}
              db.log: {where: "tag in :visible_assets"}
              db.incidents: {where: "tag in :visible_assets"}
              db.events: {}
    """)

    async def ask(tool, **arguments):
        answer = await gate.ask(tool, role=role, claims={"tenant": "acme"}, **arguments)
        assert "error" not in answer, answer
        return answer

    day = {"start": "2026-03-01", "end": "2026-03-02"}
    assert len((await ask("find_assets"))["rows"]) == pumps
    assert len((await ask("find_assets", search="feed"))["rows"]) == 1
    assert len((await ask("query_asset_database", asset_id="feed pump"))["children"]) == pumps - 1
    (series,) = (await ask("get_telemetry", asset_id="P-1", **day))["series"]
    assert (series["count"], series["mean"], series["max"]["value"]) == (1000, 49.5, 99)
    (latest,) = (await ask("get_telemetry", asset_id="P-1"))["series"]
    assert datetime.fromisoformat(latest["latest"]["time"]) == START.replace(tzinfo=UTC) + timedelta(minutes=999)
    assert [check["excursion_count"] for check in (await ask("check_thresholds", **day))["checks"]] == [10] * pumps
    assert len((await ask("check_thresholds"))["checks"]) == pumps
    assert len((await ask("find_incidents", search="leak", asset_id="P-1", **day))["rows"]) == 1
    page = await ask("get_incident_timeline", incident_id="INC-1")
    rest = await ask("get_incident_timeline", incident_id="INC-1", cursor=page["next_cursor"])
    assert (page["total"], len(page["events"]), len(rest["events"])) == (60, 50, 10)
    assert len(statements) > 10


@pytest.mark.anyio
async def test_values_kept_as_text_are_read_with_every_digit(statements, open_gate):
    gate = await open_gate("""
        sources: {db: {url: "sqlserver://reader@127.0.0.1/Plant", timezone: UTC}}
        plant:
          telemetry: [{source: db, sql: "select tag as asset, ts as time, 'flow' metric, '1234.56789' value from log"}]
    """)
    (series,) = (await gate.ask("get_telemetry", asset_id="P-1"))["series"]
    assert series["latest"]["value"] == 1234.56789
    assert any("TRY_CONVERT(NVARCHAR(4000), m.[value], 3)" in sql for sql in statements)


def test_a_rule_is_fenced_with_top_and_keeps_the_table_hint():
    rules = {"db.assets": {"where": "site = :site", "mask": ["note"], "hide": ["created_on"]}}
    plan = compiler_of("tsql", tables=rules).callers(
        "select id from assets with (nolock) where cast(name as int) = 1", may_explain=False, rows=200
    )
    query = plan.template.bind({use.slot: "north" for use in plan.claims})
    fence = sqlglot.parse_one(query.sql, "tsql").find(exp.Subquery).this
    assert fence.named_selects == ["id", "name", "site", "note"]
    assert fence.sql("tsql").startswith("SELECT TOP 9223372036854775807 ")
    assert fence.find(exp.WithTableHint)
    assert not fence.args["where"].find(exp.Cast)
    assert query.parameters == ("north",)


def test_an_empty_list_has_a_type_that_any_column_converts_from():
    plan = compiler_of("tsql").operators("select id from assets where id in :ids", {}, fenced=False)
    assert plan.template.bind({"ids": []}).sql.endswith("IN (SELECT CAST(NULL AS nvarchar(1)) WHERE 1 = 0)")


@pytest.mark.parametrize(("ids", "item"), [(list(range(50_000)), "bigint"), (["温'"] * 101, "nvarchar(4000)")])
def test_a_long_list_is_one_parameter(ids, item):
    plan = compiler_of("tsql").operators("select id from assets where id in :ids", {}, fenced=False)
    query = plan.template.bind({"ids": ids})
    assert query.sql.endswith(f"IN (SELECT item FROM OPENJSON(?) WITH (item {item} '$'))")
    assert [json.loads(parameter) for parameter in query.parameters] == [ids]
