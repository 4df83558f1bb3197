import duckdb
import pytest
from sqlglot.tokens import Tokenizer

from tests.support.paging import first_column, pages, records
from tests.support.servers import all_but, only
from tests.support.two_tenants import ACME, two_tenants

pytestmark = pytest.mark.anyio


async def test_every_name_can_be_pasted_into_sql(engine, open_gate):
    columns = ["plain", "MixedCase", "line.1 temp", "order", "user", "key", "1st", "温度", "a]b`c"]
    tables = ["PumpLog", "line.1 temp", "select"]
    for table in tables:
        engine.create(table, dict.fromkeys(columns, "integer"), [tuple(range(len(columns)))])
    gate = await open_gate(f"sources: {{db: {engine.source()}}}")

    listed = await gate.ask("list_tables")
    assert (listed["total"], list(listed["dialects"])) == (3, ["db"])
    for name in first_column(listed):
        described = await gate.ask("describe_table", table=name)
        assert (described["table"], described["rows"][0][0]) == (name, "plain")
        answer = await gate.ask("execute_sql_query", query=f"select {', '.join(first_column(described))} from {name}")
        assert answer.get("rows") == [list(range(len(columns)))], answer
    for typed in ("line.1 temp", "db.line.1 temp", "PUMPLOG", "db.PumpLog"):
        assert len(records(await gate.ask("describe_table", table=typed))) == len(columns)
    misspelt = await gate.ask("describe_table", table="PumpLgo")
    assert misspelt["error"] == "not_found"
    assert "pumplog" in misspelt["hint"].lower()


async def test_a_tenant_discovers_only_what_is_granted(engine, open_gate):
    gate = await open_gate(two_tenants(engine))
    listed = await gate.ask("list_tables", **ACME)
    assert first_column(listed) == ["deploys", "equipment", "incidents", "nicknames", "notes"]
    assert {record["estimated_rows"] for record in records(listed)} == {None}
    assert first_column(await gate.ask("list_tables", search="secret")) == ["borg_secrets", "equipment"]
    assert (await gate.ask("list_tables", search="secret", **ACME))["total"] == 0
    described = await gate.ask("describe_table", table="equipment", **ACME)
    assert first_column(described) == ["tag", "name", "above", "site", "tenant"]
    for table in ("borg_secrets", "borg_secret"):
        assert await gate.ask("describe_table", table=table, **ACME) == {
            "error": "not_found",
            "message": f"No table {table}.",
            "hint": "Search for it with list_tables.",
        }


@all_but("files")
async def test_a_table_made_after_start_up_is_found(engine, open_gate):
    engine.create("old", {"id": "integer"})
    gate = await open_gate(f"sources: {{db: {engine.source()}}}")
    assert first_column(await gate.ask("list_tables")) == ["old"]
    engine.create("recent", {"id": "integer"})
    assert first_column(await gate.ask("describe_table", table="recent")) == ["id"]
    assert first_column(await gate.ask("list_tables")) == ["old", "recent"]


@only("postgres")
async def test_an_exact_name_comes_before_one_in_another_case_or_schema(engine, open_gate):
    engine.execute("""
        create table "PumpLog" (upper_id int); create table pumplog (lower_id int); create table a_pumplog (id int);
        create schema "Old"; create table "Old".pumplog (old_id int)
    """)
    gate = await open_gate(f"sources: {{db: {engine.source()}}}")
    found = first_column(await gate.ask("list_tables", search="PumpLog"))
    assert (found[0], found[-1]) == ('"PumpLog"', "a_pumplog")
    for arguments, column in [
        ({"table": "PumpLog"}, "upper_id"),
        ({"table": 'public."PumpLog"'}, "upper_id"),
        ({"table": "pumplog"}, "lower_id"),
        ({"table": '"Old".pumplog'}, "old_id"),
        ({"table": 'db."Old".pumplog'}, "old_id"),
        ({"table": "pumplog", "schema": "Old"}, "old_id"),
    ]:
        assert first_column(await gate.ask("describe_table", **arguments)) == [column]
    assert (await gate.ask("describe_table", table="PUMPLOG"))["hint"] == 'Give one of: db."PumpLog", db.pumplog.'


@only("postgres")
async def test_kinds_keys_comments_estimates_and_partitions_are_told(engine, open_gate):
    engine.execute("""
        create table "Sites" (id int primary key);
        create table pumps (tag text primary key, site int not null references "Sites");
        comment on table pumps is 'All pumps'; comment on column pumps.site is 'Where it stands';
        insert into "Sites" select generate_series(1, 40); analyze "Sites";
        create view tags as select tag from pumps; create materialized view kept as select tag from pumps;
        create table flows (day int) partition by list (day);
        create table flows_1 partition of flows for values in (1);
        create table flows_2 partition of flows for values in (2)
    """)
    gate = await open_gate(f"sources: {{db: {engine.source()}}}")
    listed = {record["name"]: record for record in records(await gate.ask("list_tables"))}
    assert list(listed) == ['"Sites"', "flows", "kept", "pumps", "tags"]
    assert (listed["tags"]["kind"], listed["kept"]["kind"]) == ("view", "materialized view")
    assert (listed['"Sites"']["estimated_rows"], listed["flows"]["partitions"]) == (40, 2)
    described = await gate.ask("describe_table", table="pumps")
    assert (described["dialect"], described["comment"]) == ("PostgreSQL", "All pumps")
    assert described["columns"] == ["name", "type", "nullable", "key", "comment"]
    assert described["rows"] == [
        ["tag", "text", False, "primary", None],
        ["site", "integer", False, 'references "Sites"(id)', "Where it stands"],
    ]


async def test_columns_named_like_keywords_can_be_pasted_too(engine, open_gate):
    with duckdb.connect() as database:
        keywords = {word for (word,) in database.sql("select keyword_name from duckdb_keywords()").fetchall()}
    keywords = sorted(keywords | {word.lower() for word in Tokenizer.KEYWORDS if word.isidentifier()})
    engine.create("words", dict.fromkeys(keywords, "integer"), [tuple(range(len(keywords)))])
    gate = await open_gate(f"sources: {{db: {engine.source()}}}")
    names = first_column(*await pages(gate, "describe_table", table="words"))
    answer = await gate.ask("execute_sql_query", query=f"select {', '.join(names)} from words")
    assert answer.get("rows") == [list(range(len(keywords)))], answer
