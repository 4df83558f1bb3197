import asyncio
from urllib.parse import quote

import pytest

from plantgate.core.errors import Code
from plantgate.sources.base import OutcomeUnknownError
from tests.support.certificates import Authority
from tests.support.postgres import PgBouncer, PostgresServer
from tests.support.proxy import Proxy
from tests.support.sources import attempt, failure, fetch, row, write
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio

SLEEPING = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A server of this module's own, which offers TLS and may be restarted."""
    identity = Authority(tmp_path_factory.mktemp("tls")).issue("server")
    with PostgresServer(identity) as server:
        yield server, identity


async def test_an_awkward_password_works_and_a_wrong_one_is_named(postgres, make_source):
    login, password = f"odd_{postgres.name}", "a@b#c/d%41;e}$f g"
    postgres.execute(f"create role {login} login password '{password}'")

    await make_source(postgres.url_for(login), password=password).ping()
    await make_source(postgres.url_for(f"{login}:{quote(password, safe='')}")).ping()
    wrong = await failure(make_source(postgres.url_for(login), password="not-this-one").ping())
    missing = await failure(make_source(postgres.url_for(login)).ping())

    assert (wrong.code, "`password`" in wrong.hint) == (Code.SOURCE_UNAVAILABLE, True)
    assert "`password`" in missing.hint


async def test_a_login_limited_to_three_connections_serves_a_crowd(postgres, make_source):
    login = f"few_{postgres.name}"
    postgres.execute(f"create role {login} login password 'secret-1' connection limit 3")
    source = make_source(postgres.url_for(login), password="secret-1")

    answers = await asyncio.gather(*(row(source, "select $1::int from pg_sleep(0.05)", n) for n in range(40)))

    assert answers == [(n,) for n in range(40)]


async def test_a_server_that_is_down_or_restarts_is_found_again(secured, make_source):
    server, _ = secured
    source = make_source(server.maintenance.url)
    server.stop()
    assert (await failure(source.ping())).code is Code.SOURCE_UNAVAILABLE

    server.start()
    await eventually(lambda: attempt(row(source, "select 1")))
    await asyncio.gather(*(fetch(source, "select pg_sleep(0.05)") for _ in range(4)))
    await asyncio.to_thread(server.restart)

    assert await asyncio.gather(*(row(source, "select 1") for _ in range(4))) == [(1,)] * 4


async def test_tls_is_verified_unless_that_is_turned_off(secured, make_source, authority):
    server, identity = secured
    url, encrypted = server.maintenance.url, "select ssl from pg_stat_ssl where pid = pg_backend_pid()"

    assert await row(make_source(url, tls_ca=identity.ca), encrypted) == (True,)
    assert await row(make_source(url, tls="unverified"), encrypted) == (True,)
    assert await row(make_source(url), encrypted) == (False,)
    for source in (
        make_source(url, tls="verify"),
        make_source(url + "?sslmode=require"),
        make_source(url, tls_ca=authority.ca),
        make_source(url.replace("127.0.0.1", "localhost"), tls_ca=identity.ca),
    ):
        error = await failure(source.ping())
        assert "not trusted" in error.message
        assert "tls_ca" in error.hint


async def test_a_query_over_tls_is_cancelled_too(secured, make_source):
    server, identity = secured
    source = make_source(server.maintenance.url, tls_ca=identity.ca, connections=1)
    session = await row(source, "select pg_backend_pid()")

    assert (await failure(fetch(source, "select pg_sleep(60)", seconds=0.2))).code is Code.TIMEOUT

    assert await row(source, "select pg_backend_pid()") == session


async def test_tls_against_a_server_with_none_is_refused(postgres, make_source, tmp_path):
    assert "`tls: off`" in (await failure(make_source(postgres.url, tls="unverified").ping())).hint
    assert "tls_ca" in (await failure(make_source(postgres.url, tls_ca=tmp_path / "missing.pem").ping())).hint


async def test_pgbouncer_in_transaction_mode(postgres, make_source):
    postgres.execute("create table t (id int); insert into t values (1)")
    with PgBouncer(postgres) as bouncer:
        reader = make_source(bouncer.database.url, timezone="Asia/Tokyo")
        writer = make_source(bouncer.database.url, writable=True)
        sql = "select id + $1, current_setting('timezone') from t"

        assert await asyncio.gather(*(row(reader, sql, n) for n in range(30))) == [
            (n + 1, "Asia/Tokyo") for n in range(30)
        ]
        assert (await failure(fetch(reader, "delete from t returning id"))).code is Code.REFUSED
        assert (await failure(fetch(reader, sql, "seven"))).code is Code.QUERY_FAILED
        assert (await failure(fetch(reader, "select nothing"))).code is Code.QUERY_FAILED
        assert [table.name for table in (await reader.catalog()).tables] == ["t"]
        assert (await fetch(reader, "select generate_series(1, 5000000)")).more
        assert (await failure(fetch(reader, "select pg_sleep(60)", seconds=0.2))).code is Code.TIMEOUT
        await eventually(lambda: postgres.query(SLEEPING) == [(0,)])

        # The pooler's sessions are shared with other programs, which must find them as they were.
        assert await write(writer, "insert into t values ($1)", 2) == 1
        for _ in range(4):
            bouncer.database.execute(
                "do $$ begin assert current_setting('statement_timeout') = '0'; end $$; delete from t"
            )
        open_transactions = (
            "select pid from pg_stat_activity where state like 'idle in%' and datname = current_database()"
        )
        await eventually(lambda: not postgres.query(open_transactions))
        await asyncio.gather(reader.close(), writer.close())


async def test_a_stalled_link_times_out_and_recovers(postgres, make_source):
    with Proxy(postgres.port) as proxy:
        source = make_source(postgres.url_for("admin", proxy.port), connections=1)
        await source.ping()
        proxy.stall()

        assert (await failure(fetch(source, "select 2", seconds=0.2))).code is Code.TIMEOUT

        proxy.resume()
        assert await eventually(lambda: attempt(row(source, "select 3"))) == (3,)
        await source.close()


async def test_a_query_whose_link_is_cut_ends_in_the_engine_and_a_read_is_tried_again(postgres, make_source):
    with Proxy(postgres.port) as proxy:
        source = make_source(postgres.url_for("admin", proxy.port))
        [first] = await row(source, "select pg_backend_pid()")
        read = asyncio.create_task(row(source, "select 1 from pg_sleep((pg_backend_pid() = $1)::int * 60)", first))
        await eventually(lambda: postgres.query(SLEEPING) == [(1,)])

        proxy.cut()

        assert await read == (1,)
        await eventually(lambda: postgres.query(SLEEPING) == [(0,)])
        await source.close()


async def test_a_write_whose_answer_is_lost_is_unknown_and_not_sent_again(postgres, make_source):
    postgres.execute("create table commands (id int)")
    with Proxy(postgres.port) as proxy:
        source = make_source(postgres.url_for("admin", proxy.port), writable=True)
        await source.ping()
        proxy.cut()
        assert await write(source, "insert into commands values (1)") == 1

        sending = asyncio.create_task(write(source, "insert into commands select 2 from pg_sleep(0.5)"))
        await eventually(lambda: postgres.query(SLEEPING) == [(1,)])
        proxy.stall_replies()
        await eventually(lambda: len(postgres.query("table commands")) == 2)
        proxy.cut()
        proxy.resume()

        with pytest.raises(OutcomeUnknownError):
            await sending
        assert postgres.query("table commands") == [(1,), (2,)]
        await source.close()
