import asyncio
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import Code
from plantgate.sources.postgres.source import PostgresDatabase
from tests.support.sources import failure, fetch, row, write

pytestmark = pytest.mark.anyio

AN_ID = "0b9f7a52-6f0c-4d55-9a53-2f1f6f0e7c11"
VALUES = {
    "0.1::real": 0.1,
    "10000::numeric": Decimal(10000),
    "'infinity'::numeric": Decimal("Infinity"),
    "interval '1 year 2 months 3 days 4 hours'": "1 year 2 mons 3 days 04:00:00",
    "'-infinity'::date": "-infinity",
    "'0044-03-15 BC'::date": "0044-03-15 BC",
    "'12026-01-01 10:00'::timestamp": "12026-01-01 10:00:00",
    "'24:00'::time": "24:00:00",
    """'[123456789012345678901234567890, 0.1, 0.10000000000000000001]'::jsonb""": [
        123456789012345678901234567890,
        0.1,
        Decimal("0.10000000000000000001"),
    ],
    "(repeat('[', 2000) || repeat(']', 2000))::json": "[" * 2000 + "]" * 2000,
    "'[1e999999999]'::json": ["1e999999999"],
    "array[[1, 2], [3, null]]": [[1, 2], [3, None]],
    "array[0.1, null]::real[]": [0.1, None],
    "array['2026-03-01', 'infinity']::date[]": [date(2026, 3, 1), "infinity"],
    "'[0:1]={1.5,2}'::numeric[]": [Decimal("1.5"), Decimal(2)],
    "'{}'::numeric[]": [],
    """array['{"a": "x,\\"y"}'::jsonb]""": [{"a": 'x,"y'}],
    "array['NULL', null, '']": ["NULL", None, ""],
    """array['null'::jsonb, '"NULL"']""": [None, "NULL"],
    "int4range(1, 5)": "[1,5)",
    "row(1, 'a b', interval '1 month')": '(1,"a b","1 mon")',
    "array[row(1, 2)]": '{"(1,2)"}',
    "point(1, 2)": "(1,2)",
    "'10.0.0.1/8'::inet": "10.0.0.1/8",
    "B'101'": "101",
    "'x'::\"char\"": "x",
    "'pg_class'::regclass": "pg_class",
    "to_tsvector('simple', 'pump')": "'pump':1",
    "'running'::state": "running",
    "array['running'::state]": "{running}",
    "(1, 0.1)::pair": "(1,0.1)",
    "5::positive": 5,
    "null": None,
}


@pytest.fixture
def source(postgres, make_source):
    return make_source(postgres.url, timezone="Europe/Berlin", connections=1)


@pytest.fixture
def own_types(postgres):
    postgres.execute("""
        create type state as enum ('running', 'st"op\\ped');
        create type pair as (a int, b real);
        create domain positive as int check (value > 0)
    """)


async def test_every_type_comes_back_exactly(source, own_types):
    for expression, value in VALUES.items():
        assert await row(source, f"select {expression}") == (value,), expression


async def test_parameters_take_the_type_that_the_server_infers(source, own_types):
    ten_in_berlin = datetime(2026, 7, 1, 8, tzinfo=UTC)
    cases = [
        ("7", "7"),
        ("7", 7.0),
        ("'7'::text", 7),
        ("'true'::text", True),
        ("1.5::float8", "1.5"),
        ("1.5::float8", Decimal("1.5")),
        ("1.5", 1.5),
        ("true", "true"),
        ("false", 0),
        ("date '2026-03-01'", "2026-03-01"),
        ("date '2026-03-01'", date(2026, 3, 1)),
        (f"'{AN_ID}'::uuid", AN_ID),
        (f"'{AN_ID}'::uuid", UUID(AN_ID)),
        ("timestamp '2026-07-01 10:00'", ten_in_berlin),
        ("timestamp '2026-07-01 10:00'", "2026-07-01T08:00:00Z"),
        ("timestamptz '2026-07-01 08:00Z'", ten_in_berlin),
        ("timestamptz '2026-07-01 08:00Z'", "2026-07-01T10:00"),
        ("interval '-90 minutes'", timedelta(minutes=-90)),
        ("""'{"a": [1]}'::jsonb""", {"a": [1]}),
        ("""'st"op\\ped'::state""", 'st"op\\ped'),
        ("'\\x00ff'::bytea", b"\x00\xff"),
    ]
    for literal, value in cases:
        assert await row(source, f"select {literal} = $1, {literal} = any($2)", value, [None, value]) == (True, True)


async def test_an_integer_column_is_compared_with_any_number_unrounded(source):
    sql = "select n, n from generate_series(1, 4) n where n > $1 and n < $2 and n <> all($3) order by 1 desc -- end"

    assert (await fetch(source, sql, 1.5, "2147483648", [2**40, 2.5, 3])).rows == [(4, 4), (2, 2)]
    assert (await fetch(source, sql, -(2**31), 2**70, [1])).rows == [(4, 4), (3, 3), (2, 2)]


async def test_a_parameter_that_does_not_fit_is_an_error(postgres, source):
    for value in ("seven", float("nan"), [7]):
        assert (await failure(fetch(source, "select 7 = $1", value))).code is Code.QUERY_FAILED
    assert (await failure(fetch(source, "select 'a' = $1", "a\0"))).code is Code.QUERY_FAILED
    assert (await failure(fetch(source, "select 'a' = $1", "\ud800"))).code is Code.QUERY_FAILED

    states = "select state from pg_stat_activity where application_name = 'plantgate' and datname = current_database()"
    assert postgres.query(states) == [("idle",)]


async def test_a_cached_statement_follows_changes_to_its_table(postgres, source):
    postgres.execute("create table t (id int); insert into t values (1)")
    sql = "select * from t where id = $1"
    assert await row(source, sql, 1) == (1,)

    postgres.execute("alter table t add column note text default 'new'")
    assert await row(source, sql, 1) == (1, "new")

    postgres.execute("alter table t alter column id type text using 'P-' || id")
    assert await row(source, sql, "P-1") == ("P-1", "new")

    postgres.execute("drop table t")
    assert (await failure(fetch(source, sql, "P-1"))).details == {"unknown_table": "t"}


async def test_the_statement_cache_is_bounded(source):
    for number in range(260):
        await fetch(source, f"select {number}")

    assert await row(source, "select count(*) <= 200 from pg_prepared_statements") == (True,)


async def test_errors_name_the_cause_and_no_other_column_or_row(postgres, source):
    postgres.execute("create table t (password_hash text)")

    unknown = await failure(fetch(source, "select '温', t.\"password hash\" from t"))
    mistyped = await failure(fetch(source, "select password_hash + 1 from t"))

    assert unknown.details == {"unknown_column": "password hash"}
    assert "password_hash" not in unknown.message + unknown.hint
    assert "text + integer" in mistyped.message
    assert "cast" in mistyped.hint


async def test_a_row_too_large_to_read_fails_alone(source):
    error = await failure(fetch(source, "select repeat('x', 40000000)"))

    assert (error.code, "32 MiB" in error.message) == (Code.QUERY_FAILED, True)
    assert await row(source, "select 1") == (1,)


async def test_no_setting_or_lock_reaches_the_next_call(postgres, source):
    postgres.execute("""
        create function unlock() returns text language sql
          as $$ select set_config('default_transaction_read_only', 'off', false) $$
    """)
    settings = (
        "select current_setting('search_path'), current_setting('transaction_read_only'), current_setting('timezone')"
    )
    before = await row(source, settings)

    for sql in ("set_config('search_path', 'elsewhere', false)", "unlock()", "pg_advisory_lock(1)"):
        await fetch(source, f"select {sql}")
        assert await row(source, settings) == before
    assert before[1:] == ("on", "Europe/Berlin")
    assert await row(
        source, "select count(*) from pg_locks where locktype like 'advis%' and pid = pg_backend_pid()"
    ) == (0,)


async def test_a_write_commits_and_counts_its_rows(postgres, make_source):
    postgres.execute("create table commands (tag text primary key)")
    source = make_source(postgres.url, writable=True)

    assert await write(source, "insert into commands values ($1), ($2)", "GW-7", "GW-8") == 2
    error = await failure(write(source, "insert into commands values ($1), ($2)", "GW-9", "GW-7"))

    assert (await failure(write(source, "insert into commands select ($1 + 1)::text", 7.5))).code is Code.QUERY_FAILED
    assert (error.code, "GW-7" in error.message) == (Code.QUERY_FAILED, False)
    assert postgres.query("select count(*) from commands") == [(2,)]


async def test_the_database_beneath_runs_scripts_and_returns_rows(postgres):
    database = PostgresDatabase("state", SourceSettings(url=postgres.url))
    await database.script("create table t (id serial, note text); insert into t (note) values ('first')")

    added = await asyncio.gather(
        *(database.execute("insert into t (note) values ($1) returning id", "x") for _ in "abc")
    )

    assert sorted(added) == [[(2,)], [(3,)], [(4,)]]
    await database.close()


async def test_a_cell_that_is_not_utf8_does_not_cost_the_row(postgres_server, make_source):
    database = postgres_server.create_database("encoding 'SQL_ASCII' template template0")
    database.execute("create table t (note text); insert into t values (E'20 \\xb0C'), (E'\\xc2\\xb0C')")
    source = make_source(database.url)

    result = await fetch(source, "select note as \"größe\" from t where note <> $1 and note <> 'Δ'", "温")

    assert (result.columns, result.rows) == (("größe",), [("20 \ufffdC",), ("°C",)])
    assert await row(source, "select note from t where note = $1", "°C") == ("°C",)


async def test_a_table_may_be_named_with_its_database(postgres, open_gate):
    postgres.execute("create table pumps as select 1 as id union select 2")
    gate = await open_gate(f"""
        sources: {{db: {{url: "{postgres.url}"}}}}
        roles: {{one: {{tools: ["*"], tables: {{db.pumps: {{where: id = 1}}}}}}}}
    """)
    answer = await gate.ask("execute_sql_query", role="one", query=f"select id from {postgres.name}.public.pumps")
    assert answer["rows"] == [[1]]


async def test_a_slow_statement_is_planned_afresh(source):
    kept = "select count(*) from pg_prepared_statements where statement like 'select pg_sleep%'"
    await row(source, "select pg_sleep(0.11)::text")
    assert await row(source, kept) == (1,)
    await row(source, "select pg_sleep(0.11)::text")
    assert await row(source, kept) == (0,)
