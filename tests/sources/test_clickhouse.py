import asyncio
from datetime import UTC, datetime

import pytest

from plantgate.core.errors import Code, GateError
from tests.support.certificates import Authority
from tests.support.clickhouse import ClickHouseServer
from tests.support.servers import only
from tests.support.unguarded import Unguarded, until

pytestmark = pytest.mark.anyio
on_clickhouse = only("clickhouse")


@pytest.fixture
async def db(engine, open_gate):
    return await Unguarded.open(open_gate, engine.settings)


@on_clickhouse
@pytest.mark.parametrize(
    ("expression", "kind", "value"),
    [
        ("toDateTime(0, 'UTC')", "timestamptz", datetime(1970, 1, 1, tzinfo=UTC)),
        ("toDateTime64(0.5, 3, 'Asia/Tokyo')", "timestamptz", datetime(1970, 1, 1, 0, 0, 0, 500000, UTC)),
        ("interval 1 month", "interval", "1 month"),
        ("toUInt256(2) - 3", "integer", -1),
        ("toFixedString('ab', 4)", "text", "ab"),
        ("toLowCardinality(toNullable('a'))", "text", "a"),
        ("toIPv4('10.0.0.1')", "text", "10.0.0.1"),
        ("unhex('ff00')", "text", "ff00"),
        ("map('a', [1, null])", "json", {"a": [1, None]}),
        ("toFloat32(91.3)", "float", 91.3),
        ("[[toFloat32(0.1), null]]", "array", [[0.1, None]]),
        ("1 / 0", "float", float("inf")),
    ],
)
async def test_values_of_its_own_types(db, expression, kind, value):
    result = await db.fetch(f"select {expression}")
    assert (list(result.types), list(result.rows)) == ([kind], [(value,)])


@on_clickhouse
async def test_an_empty_result_has_its_columns(db):
    result = await db.fetch("select 1 as a, :name as b where 0", name="x")
    assert (list(result.columns), list(result.types), result.rows) == (["a", "b"], ["integer", "text"], [])


@on_clickhouse
async def test_an_aggregate_state_fails_with_the_way_to_read_it(db):
    with pytest.raises(GateError) as failure:
        await db.fetch("select uniqState(1)")
    assert "finalizeAggregation" in failure.value.hint


@on_clickhouse
async def test_a_huge_block_is_never_sent(db):
    with pytest.raises(GateError, match="too much memory"):
        await db.fetch("select repeat(toString(number % 10), 1000000) from numbers(300)", size=40_000)


@on_clickhouse
async def test_an_error_after_the_first_rows_is_no_short_answer(db):
    with pytest.raises(GateError) as failure:
        await db.fetch("select intDiv(1, number - 200000) from numbers(300000)", rows=300_000)
    assert failure.value.code is Code.QUERY_FAILED
    assert "Division by zero" in failure.value.message


@on_clickhouse
@pytest.mark.parametrize("login", ["readonly", "reader"])
async def test_a_login_that_is_already_read_only_works(engine, open_gate, login):
    engine.create("t", {"tag": "text"}, [("a",), ("b",)])
    db = await Unguarded.open(open_gate, engine.settings, username=login, timezone="Europe/Berlin")
    assert await db.rows("select tag from t where tag in :tags", tags=["b"]) == [("b",)]
    assert [table.name for table in (await db.source.catalog()).tables] == ["t"]
    assert not (await db.source.privileges()).can_write
    call = asyncio.create_task(db.fetch(engine.slow_query, seconds=600))
    await until(engine.running)
    call.cancel()
    await until(lambda: not engine.running(), seconds=10)


@on_clickhouse
async def test_a_profile_that_gives_partial_answers_gives_errors_instead(engine, open_gate):
    db = await Unguarded.open(open_gate, engine.settings, username="partial")
    with pytest.raises(GateError, match="Limit for rows"):
        await db.fetch("select sum(number) from numbers(1000000)")
    fixed = await Unguarded.open(open_gate, engine.settings, username="partial_readonly")
    with pytest.raises(GateError, match="read_overflow_mode = break"):
        await fixed.source.ping()


@on_clickhouse
async def test_a_profile_cannot_let_an_outer_name_into_a_subquery(engine, open_gate):
    db = await Unguarded.open(open_gate, engine.settings, username="unscoped")
    inner = "select * from (select 3 as a) r where r.a in (select number from numbers(2))"
    assert await db.rows(f"with 3 as number select * from ({inner})") == []
    fixed = await Unguarded.open(open_gate, engine.settings, username="unscoped_readonly")
    with pytest.raises(GateError, match="enable_scopes_for_with_statement = 0"):
        await fixed.source.ping()


@on_clickhouse
async def test_a_query_cannot_lift_read_only_mode(db):
    with pytest.raises(GateError) as failure:
        await db.fetch("select 1 settings readonly = 0")
    assert failure.value.code is Code.REFUSED


@on_clickhouse
async def test_the_catalog(engine, db):
    engine.execute(
        "create table log (tag LowCardinality(Nullable(String)) comment 'Asset', site String, ts DateTime) "
        "engine MergeTree order by (site, ts) comment 'History'"
    )
    engine.execute("insert into log values ('a', 'b', 0)")
    engine.execute("create materialized view m engine Memory as select site from log")
    tables = {table.name: table for table in (await db.source.catalog()).tables}
    assert {name: table.kind for name, table in tables.items()} == {"log": "table", "m": "materialized view"}
    log = tables["log"]
    assert (log.comment, log.row_estimate, log.indexes) == ("History", 1, (("site", "ts"),))
    assert [(column.type, column.nullable, column.comment) for column in log.columns] == [
        ("text", True, "Asset"),
        ("text", False, None),
        ("timestamptz", False, None),
    ]


@on_clickhouse
@pytest.mark.parametrize(
    "query",
    [
        "select count() from t where length(repeat('x', position(name, 'secret') * 10000000)) = 0",
        "select count() from t array join tags as x where length(repeat('x', position(x, 'secret') * 10000000)) = 0",
        "with 'acme' as tenant select count() from t",
        "select count() from (select 'acme' as tenant, name from t)",
    ],
)
async def test_hidden_rows_reach_no_expression(engine, open_gate, query):
    """A LowCardinality column carries every row's value in its dictionary, and an alias can stand for a column."""
    text = "LowCardinality(String)"
    engine.create(
        "t",
        {"tenant": text, "name": text, "tags": f"Array({text})"},
        [("acme", "open", ["open"]), ("other", "secret", ["secret"])] * 50,
    )
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        roles: {{customer: {{tools: ["*"], tables: {{db.t: {{where: "tenant = :tenant"}}}}}}}}
    """)
    answer = await gate.ask("execute_sql_query", role="customer", claims={"tenant": "acme"}, query=query)
    assert [list(row) for row in answer.get("rows", [])] == [[50]], answer


@on_clickhouse
async def test_final_works_under_a_rule(engine, open_gate):
    engine.execute("create table t (id Int8, version Int8) engine ReplacingMergeTree(version) order by id")
    engine.execute("system stop merges t")
    for version in (1, 2):
        engine.insert("t", [(1, version), (2, version)])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        roles: {{reader: {{tools: ["*"], tables: {{db.t: {{where: "id = 1"}}}}}}}}
    """)
    answer = await gate.ask("execute_sql_query", role="reader", query="select a.id, version * 10 from t as a final")
    assert [list(row) for row in answer["rows"]] == [[1, 20]]


@on_clickhouse
@pytest.mark.parametrize(("more", "advice"), [({"password": "wrong"}, "`password`"), ({"tls": "verify"}, "`tls: off`")])
async def test_a_failed_connection_names_the_setting(engine, open_gate, more, advice):
    with pytest.raises(GateError) as failure:
        await (await Unguarded.open(open_gate, engine.settings, **more)).source.ping()
    assert advice in failure.value.hint


async def test_tls_is_verified_and_a_restart_is_survived(open_gate, tmp_path):
    identity = Authority(tmp_path).issue("server")
    with ClickHouseServer(identity) as server:
        for tls, advice in [("verify", "tls_ca"), ("off", "`tls: verify`")]:
            with pytest.raises(GateError) as failure:
                await (await Unguarded.open(open_gate, server.settings(), tls=tls)).source.ping()
            assert advice in failure.value.hint
        for trust in ({"tls": "unverified"}, {"tls_ca": identity.ca}):
            db = await Unguarded.open(open_gate, server.settings(), **trust)
            assert await db.rows("select 1") == [(1,)]
        await asyncio.to_thread(server.restart)
        assert await db.rows("select 1") == [(1,)]
