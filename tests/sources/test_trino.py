import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from plantgate.core.errors import GateError
from tests.support.processes import free_port
from tests.support.servers import only
from tests.support.unguarded import Unguarded

pytestmark = pytest.mark.anyio
on_trino = only("trino")


@pytest.fixture
async def db(engine, open_gate):
    return await Unguarded.open(open_gate, engine.settings)


@on_trino
async def test_values_of_its_own_types(db):
    result = await db.fetch(
        """select interval '14' month, json '{"n": 1798761600123456789}', array[1, null], map(array['a'], array[1])"""
    )
    assert list(zip(result.types, result.rows[0], strict=True)) == [
        ("interval", "14 months"),
        ("json", {"n": 1798761600123456789}),
        ("array", [1, None]),
        ("json", {"a": 1}),
    ]


@on_trino
async def test_no_transaction_or_setting_outlives_its_call(engine, db):
    await db.fetch("set time zone 'Asia/Tokyo'")
    with pytest.raises(GateError):
        await db.fetch("select 1 / 0")
    assert await db.rows("select current_timezone()") == [("UTC",)]
    assert engine.query("select count(*) from system.runtime.transactions") == [(1,)]


@on_trino
async def test_the_catalog(engine, db):
    engine.execute("create table log (tag varchar(9) comment 'Asset', ts timestamp with time zone) comment 'History'")
    engine.execute("create view v as select tag from log")
    catalog = await db.source.catalog()
    tables = {table.name: table for table in catalog.tables}
    assert (catalog.database, catalog.search_path) == ("memory", (engine.database,))
    assert {name: (table.kind, table.comment) for name, table in tables.items()} == {
        "log": ("table", "History"),
        "v": ("view", None),
    }
    assert [(column.type, column.comment) for column in tables["log"].columns] == [
        ("text", "Asset"),
        ("timestamptz", None),
    ]


@on_trino
async def test_a_read_only_user_is_recognised(engine, open_gate):
    engine.create("t", {"n": "integer"}, [(1,)])
    reader = await Unguarded.open(open_gate, engine.settings, username="reader")
    assert await reader.rows("select n from t") == [(1,)]
    assert not (await reader.source.privileges()).can_write


class Doorman(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.logins.append(self.headers["Authorization"])
        self.send_response(401)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def doorman(authority):
    """Speaks TLS, and turns every login away."""
    identity = authority.issue("server")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.cert, identity.key)
    with HTTPServer(("127.0.0.1", 0), Doorman) as server:
        server.socket, server.logins = context.wrap_socket(server.socket, server_side=True), []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


async def test_a_password_goes_only_to_a_trusted_server(open_gate, doorman, authority):
    settings = {"url": f"trino://reader@127.0.0.1:{doorman.server_port}/lake", "password": "open sesame"}
    for trust, advice, logins in [
        ({"tls": "verify"}, "tls_ca", 0),
        ({"tls": "off"}, "`tls: verify`", 0),
        ({"tls_ca": authority.ca, "password": "温度温度温度温度"}, "`password`", 0),
        ({"tls_ca": authority.ca}, "`password`", 1),
        ({"tls": "unverified"}, "`password`", 2),
    ]:
        with pytest.raises(GateError) as failure:
            await (await Unguarded.open(open_gate, settings, **trust)).source.ping()
        assert advice in failure.value.hint
        assert doorman.logins == ["Basic cmVhZGVyOm9wZW4gc2VzYW1l"] * logins


@pytest.mark.parametrize(("path", "advice"), [("", "/CATALOG"), ("/lake", "server is running")])
async def test_a_failed_connection_names_the_fix(open_gate, path, advice):
    db = await Unguarded.open(open_gate, {"url": f"trino://127.0.0.1:{free_port()}{path}"})
    with pytest.raises(GateError) as failure:
        await db.source.ping()
    assert advice in failure.value.hint
