import asyncio
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from plantgate.core.catalog import Reference
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import OutcomeUnknownError
from tests.support.certificates import Authority
from tests.support.mysql import MySqlServer
from tests.support.proxy import Proxy
from tests.support.servers import only
from tests.support.unguarded import Unguarded, until

pytestmark = pytest.mark.anyio
on_mysql = only("mysql")
PASSWORD = "a@b#c/d%41;e}$f gé温"


@pytest.fixture
async def db(engine, open_gate):
    return await Unguarded.open(open_gate, engine.settings, timezone="Asia/Tokyo")


@on_mysql
async def test_values_of_its_own_types(engine, db):
    engine.execute(
        "set sql_mode = ''; create table t (z datetime, ts timestamp null, span time, b bit(9), y year, "
        "raw varbinary(4), big bigint unsigned, e enum('on', 'off'), d decimal(9, 2));"
        "insert into t values ('0000-00-00', '2026-01-01 00:00:00', '-100:00:01', 257, 2026, x'ff00', "
        "18446744073709551615, 'off', 12.5)"
    )
    result = await db.fetch("select * from t")
    assert list(zip(result.types, result.rows[0], strict=True)) == [
        ("timestamp", "0000-00-00 00:00:00"),
        ("timestamptz", datetime(2026, 1, 1, tzinfo=UTC)),
        ("time", "-100:00:01"),
        ("integer", 257),
        ("integer", 2026),
        ("bytes", b"\xff\x00"),
        ("integer", 2**64 - 1),
        ("text", "off"),
        ("decimal", Decimal("12.50")),
    ]


@on_mysql
async def test_the_session_keeps_the_source_zone(db):
    assert await db.rows("select timestampdiff(hour, utc_timestamp(), now())") == [(9,)]


@on_mysql
async def test_nothing_is_cut_short_in_silence(db):
    counting = "with recursive n (i) as (select 1 union all select i + 1 from n where i < 5000) "
    assert await db.rows(counting + "select count(*), length(group_concat('abcd')) from n") == [(5000, 24999)]


@on_mysql
async def test_the_row_limit_does_not_reach_a_subquery_or_the_next_call(engine, db):
    engine.create("t", {"n": "integer"}, [(n,) for n in range(10)])
    assert await db.rows("select count(*) from (select distinct n from t) s", rows=1) == [(10,)]
    assert len(await db.rows("select n from t", rows=10)) == 10


@on_mysql
async def test_a_truncated_result_keeps_its_connection(engine, db):
    engine.create("t", {"n": "integer"}, [(n,) for n in range(10)])
    first = await db.fetch("select connection_id() from t", rows=2)
    assert first.more
    assert await db.rows("select connection_id()") == [first.rows[0]]


@on_mysql
async def test_a_changed_session_is_not_used_again(engine, db):
    engine.create("t", {"n": "integer"})
    await db.fetch("set session transaction read write")
    with pytest.raises(GateError, match="READ ONLY"):
        await db.fetch("insert into t values (1)")


@on_mysql
async def test_modes_that_change_the_lexer_are_turned_off(engine, db):
    ((before,),) = engine.query("select @@global.sql_mode")
    engine.execute("set global sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'")
    try:
        assert await db.rows("""select "a", 'b\\'c', :v""", v="\\'") == [("a", "b'c", "\\'")]
    finally:
        engine.execute(f"set global sql_mode = '{before}'")


@on_mysql
async def test_the_catalog(engine, db):
    engine.execute(
        "create table sites (id int primary key) comment 'Where';"
        "create table `Pump.Log` (site int not null comment 'Owner', at_ datetime, key by_time (site, at_), "
        "foreign key (site) references sites (id));"
        "create table parts (n int) partition by hash (n) partitions 3; create view v as select id from sites"
    )
    tables = {table.name: table for table in (await db.source.catalog()).tables}
    assert set(tables) == {"sites", "Pump.Log", "parts", "v"}
    assert (tables["sites"].comment, tables["sites"].columns[0].primary_key) == ("Where", True)
    assert (tables["parts"].partitions, tables["v"].kind, tables["v"].comment) == (3, "view", None)
    site = tables["Pump.Log"].columns[0]
    assert (site.nullable, site.comment, site.references) == (False, "Owner", Reference(engine.database, "sites", "id"))
    assert tables["Pump.Log"].indexes == (("site", "at_"),)


@on_mysql
async def test_names_that_differ_only_in_case_keep_their_own_rules(engine, open_gate):
    if engine.query("select @@lower_case_table_names") != [(0,)]:
        pytest.skip("this server ignores the case of table names")
    engine.create("PumpLog", {"n": "integer"}, [(1,), (2,)])
    engine.create("pumplog", {"n": "integer"}, [(3,)])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        roles: {{reader: {{tools: ["*"], tables: {{db.PumpLog: {{where: "n > 1"}}, db.pumplog: {{}}}}}}}}
    """)
    query = "select (select sum(n) from PumpLog) * 10 + (select sum(n) from pumplog)"
    assert list((await gate.ask("execute_sql_query", role="reader", query=query))["rows"][0]) == ["23"]


@on_mysql
async def test_the_grant_script_makes_a_login_that_only_reads(engine, db, open_gate):
    engine.create("t", {"n": "integer"}, [(1,)])
    script = (await db.source.privileges()).grant_script
    engine.execute(script.replace("<password>", PASSWORD).replace("plantgate_reader", engine.database))
    reader = await Unguarded.open(open_gate, engine.settings, username=engine.database, password=PASSWORD)
    assert await reader.rows("select n from t") == [(1,)]
    assert not (await reader.source.privileges()).can_write
    engine.execute(f"grant update (n) on t to {engine.database}")
    assert (await reader.source.privileges()).can_write


@on_mysql
async def test_a_login_with_three_connections_serves_many_calls_and_stops_them(engine, open_gate):
    engine.execute(f"create user {engine.database} with max_user_connections 3")
    engine.execute(f"grant select on {engine.database}.* to {engine.database}")
    db = await Unguarded.open(open_gate, engine.settings, username=engine.database)
    assert await asyncio.gather(*(db.rows("select sleep(0.05)") for _ in range(12))) == [[(0,)]] * 12
    call = asyncio.create_task(db.fetch(engine.slow_query, seconds=600))
    await until(engine.running)
    call.cancel()
    await until(lambda: not engine.running(), seconds=10)


@on_mysql
async def test_a_wrong_password_names_the_setting(engine, open_gate):
    db = await Unguarded.open(open_gate, engine.settings, password="wrong")
    with pytest.raises(GateError) as failure:
        await db.source.ping()
    assert "`password`" in failure.value.hint


@on_mysql
async def test_a_write_whose_answer_is_lost_has_an_unknown_outcome(engine, open_gate):
    engine.create("t", {"n": "integer"})
    with Proxy(engine.server.port) as proxy:
        url = engine.settings["url"].replace(str(engine.server.port), str(proxy.port))
        db = await Unguarded.open(open_gate, {"url": url}, writable=True)
        write = asyncio.create_task(db.write("insert into t select sleep(20)"))
        await until(lambda: engine.query("select 1 from information_schema.processlist where info like 'insert%'"))
        proxy.cut()
        with pytest.raises(OutcomeUnknownError):
            await write
    for (thread,) in engine.query("select id from information_schema.processlist where info like 'insert%'"):
        engine.execute(f"kill {thread}")


@on_mysql
async def test_tls_against_a_server_with_none_is_refused(engine, open_gate):
    db = await Unguarded.open(open_gate, engine.settings, tls="verify")
    with pytest.raises(GateError) as failure:
        await db.source.ping()
    assert "`tls: off`" in failure.value.hint


async def test_tls_is_verified_and_a_restart_is_survived(open_gate, tmp_path):
    identity = Authority(tmp_path).issue("server")
    with MySqlServer(identity) as server:
        settings = {"url": server.url()}
        with pytest.raises(GateError) as failure:
            await (await Unguarded.open(open_gate, settings, tls="verify")).source.ping()
        assert failure.value.code is Code.SOURCE_UNAVAILABLE
        assert "tls_ca" in failure.value.hint
        for trust in ({"tls": "unverified"}, {"tls_ca": identity.ca}):
            db = await Unguarded.open(open_gate, settings, **trust)
            assert (await db.rows("show status like 'Ssl_cipher'"))[0][1]
        await asyncio.to_thread(server.restart)
        assert await db.rows("select 1") == [(1,)]
