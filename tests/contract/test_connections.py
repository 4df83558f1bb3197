"""A source that cannot be reached costs only its own answers, and comes back unaided."""

from urllib.parse import urlsplit

import pytest

from tests.support.engines.sqlite import Sqlite
from tests.support.proxy import Proxy
from tests.support.servers import all_but
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio

PASSWORD = "MARKED-a@b#c/d%41;e}$f g"


@all_but("sqlite", "duckdb", "files", "sqlserver")
async def test_a_source_that_is_down_at_start_or_later_recovers(engine, open_gate, tmp_path):
    other = Sqlite(tmp_path / "other.db")
    for database in (engine, other):
        database.create("t", {"id": "integer"}, [(1,)])
    port = urlsplit(engine.settings["url"]).port

    with Proxy(port) as proxy:
        proxy.refuse()
        url = engine.settings["url"].replace(f":{port}", f":{proxy.port}")
        gate = await open_gate(f"sources: {{db: {engine.source(url=url)}, other: {other.source()}}}")
        gate.runtime.start()

        def ask(source):
            return gate.ask("execute_sql_query", source=source, query="select id from t")

        async def answers():
            return (await ask("db")).get("rows") == [[1]]

        for _ in ("at start", "later"):
            assert (await ask("db"))["error"] == "source_unavailable"
            assert (await ask("other"))["rows"] == [[1]]
            proxy.resume()
            await eventually(answers)
            proxy.refuse()


@all_but("sqlite", "duckdb", "files", "sqlserver")
async def test_tls_against_a_server_with_none_names_the_setting_and_no_password(engine, serve):
    db = await serve(tls="verify", password=PASSWORD)

    error = await db.ask("select id from t")

    assert error["error"] == "source_unavailable"
    assert "tls" in error["hint"]
    assert "MARKED" not in f"{error} {db.gate.audit_records()}"
