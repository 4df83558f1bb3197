"""Microsoft's own driver, against a stand-in for the server's protocol. No test here reaches a server or Entra."""

import asyncio
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import chain, repeat
from uuid import UUID

import pytest

from plantgate.config.sources import SourceSettings
from plantgate.core.catalog import Reference
from plantgate.core.errors import Code
from plantgate.sources.base import OutcomeUnknownError
from tests.support.proxy import Proxy
from tests.support.sources import failure
from tests.support.tds import (
    HANG_UP,
    LATIN1,
    SILENCE,
    TdsServer,
    cell,
    changed,
    columns,
    done,
    error,
    long_cell,
    row,
    table,
)  # fmt: skip
from tests.support.unguarded import Unguarded
from tests.support.waiting import eventually

mssql_python = pytest.importorskip("mssql_python", exc_type=ImportError)
connection = pytest.importorskip("plantgate.sources.sqlserver.connection")
pytestmark = pytest.mark.anyio

PASSWORD = "a@b#c/d%41;e}$f g"
MARCH_1 = (date(2026, 3, 1).toordinal() - 1).to_bytes(3, "little")
ONE_AM = (36_001_234_567).to_bytes(5, "little")
A_ROW = row(cell(struct.pack("<i", 7)))


@pytest.fixture
def server():
    with TdsServer() as server:
        yield server


@pytest.fixture
async def db(server, open_gate):
    db = await Unguarded.open(open_gate, {"url": server.url, "password": PASSWORD})
    await db.source.ping()
    server.heard.clear()
    return db


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"url": "sqlserver://db.example:1500/Plant"}, "Encrypt=yes;tcp:db.example,1500;TrustServerCertificate=no"),
        ({"url": "sqlserver://db.example/Plant", "tls": "unverified"}, "Encrypt=yes;TrustServerCertificate=yes"),
        ({"url": "sqlserver://db.example/Plant?instance=SCADA"}, "Server=tcp:db.example\\SCADA;Trusted_Connection=yes"),
        (
            {"url": "sqlserver://db.example/Plant", "authentication": "entra-default"},
            "Authentication=ActiveDirectoryDefault",
        ),
        (
            {"url": "sqlserver://client-id@db.example/Plant", "authentication": "entra-managed-identity"},
            "Authentication=ActiveDirectoryMSI;UID=client-id",
        ),
        (
            {"url": "sqlserver://app@db/Plant", "password": "key-1", "authentication": "entra-service-principal"},
            "Authentication=ActiveDirectoryServicePrincipal;PWD=key-1;UID=app",
        ),
    ],
)  # fmt: skip
def test_the_driver_keeps_every_login_option(settings, expected):
    options = connection.login_options("db", SourceSettings.model_validate(settings), "Plant")
    text, kept = mssql_python.Connection._construct_connection_string(None, **options)
    assert kept["APP"].endswith(options.pop("APP"))
    assert kept.items() >= options.items()
    assert all(part in text for part in expected.split(";"))
    assert bool(mssql_python.auth.extract_auth_type(kept)) == ("authentication" in settings)
    assert not ("Trusted_Connection" in kept and "Authentication" in kept)


async def test_a_session_signs_in_and_yields_to_other_work(server, make_source):
    await make_source(server.url, password=PASSWORD).ping()
    assert server.logins == [("reader", PASSWORD, "Plant")]
    # A SET lasts only if it is sent as a plain batch, with nothing before it.
    assert server.heard[0].startswith("SET ")
    assert "SET LOCK_TIMEOUT 5000; SET DEADLOCK_PRIORITY LOW" in server.heard[0]


async def test_a_failed_login_names_the_password_and_the_database(server, make_source):
    server.replies["login"] = error(18456, "Login failed for user 'reader'.", 14)
    refusal = await failure(make_source(server.url, password=PASSWORD).ping())
    assert refusal.message == "Source plant is unavailable: Login failed for user 'reader'."
    assert "`password`" in refusal.hint
    assert "database" in refusal.hint


async def test_a_password_goes_only_to_a_trusted_server(server, make_source, authority, monkeypatch):
    async def advice(url, **settings):
        return (await failure(make_source(url, password=PASSWORD, **settings).ping())).hint

    assert "`tls: off`" in await advice(server.url, tls="verify")
    assert "`tls: off`" in await advice(server.url, tls="unverified")
    assert "trust store" in await advice(server.url, tls_ca=authority.ca)
    assert not server.logins
    with (
        TdsServer(authority.issue("own", "localhost")) as own,
        TdsServer(authority.issue("other", "192.0.2.1")) as other,
    ):
        named = own.url.replace("127.0.0.1", "localhost")
        assert "trust store" in await advice(named, tls="verify")
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca))
        assert "host name" in await advice(other.url, tls="verify")
        assert not own.logins + other.logins
        await make_source(named, password=PASSWORD, tls="verify").ping()
        await make_source(other.url, password=PASSWORD, tls="unverified").ping()
        assert own.logins == other.logins == [("reader", PASSWORD, "Plant")]


async def test_values_of_its_own_types(server, db):
    stored = [
        ("2608", cell(struct.pack("<q", 1798761600123456789)), "integer", 1798761600123456789),
        ("6d04", cell(struct.pack("<f", 0.1)), "float", 0.1),
        ("6d04", cell(b""), "float", None),
        ("6d08", cell(struct.pack("<d", 0.1 + 0.2)), "float", 0.1 + 0.2),
        ("6a111e04", cell(b"\1" + (10**20 + 1).to_bytes(16, "little")), "decimal", Decimal("10000000000000000.0001")),
        ("6e08", cell(struct.pack("<iI", 0, 12345)), "decimal", Decimal("1.2345")),
        ("6801", cell(b"\1"), "boolean", True),
        (f"a71400{LATIN1}", cell("°C €".encode("cp1252"), "H"), "text", "°C €"),
        (f"e7ffff{LATIN1}", long_cell("温度 🔥".encode("utf-16-le")), "text", "温度 🔥"),
        ("a5ffff", long_cell(b"\0\xff\0"), "bytes", b"\0\xff\0"),
        ("2410", cell(UUID(int=2**100).bytes_le), "uuid", UUID(int=2**100)),
        ("28", cell(MARCH_1), "date", date(2026, 3, 1)),
        ("2907", cell(ONE_AM), "time", time(1, 0, 0, 123456)),
        ("6f04", cell(struct.pack("<HH", 46080, 1)), "timestamp", datetime(2026, 3, 1, 0, 1)),
        ("6f08", cell(struct.pack("<iI", 46080, 1)), "timestamp", datetime(2026, 3, 1, 0, 0, 0, 3000)),
        ("2a07", cell(ONE_AM + MARCH_1), "timestamp", datetime(2026, 3, 1, 1, 0, 0, 123456)),
        ("2b07", cell(ONE_AM + MARCH_1 + b"\xb6\xfe"), "timestamptz", datetime(2026, 3, 1, 1, 0, 0, 123456, UTC)),
        ("2b00", cell(bytes(3) + MARCH_1 + b"\x3c\0"), "timestamptz", datetime(2026, 3, 1, tzinfo=UTC)),
    ]  # fmt: skip
    declared, cells, types, values = zip(*stored, strict=True)
    server.replies["from t"] = columns(*declared) + row(*cells) + done()
    result = await db.fetch("select * from t")
    assert (result.types, result.rows) == (list(types), [values])


async def test_half_a_character_fails_with_the_way_to_read_it(server, db):
    server.replies["from t"] = columns(f"e71400{LATIN1}") + row(cell(b"a\0\x3d\xd8b\0", "H")) + done()
    assert "varchar" in (await failure(db.fetch("select left(note, 2) from t"))).hint


async def test_a_value_that_the_server_may_have_cut_is_an_error(server, db, monkeypatch):
    monkeypatch.setattr(connection, "MOST_VALUE_BYTES", 10)
    server.replies["from t"] = columns("a5ffff") + row(long_cell(bytes(11))) + done()
    assert "too much memory" in (await failure(db.fetch("select frame from t"))).message


async def test_a_capped_read_does_not_drain_an_endless_result(server, db):
    server.replies["from t"] = chain([columns("2604")], repeat(A_ROW * 800))
    result = await db.fetch("select n from t where a = :a or b = :a", a="P-1", rows=3)
    assert (result.rows, result.more) == ([(7,)] * 3, True)
    statement, *ending = server.heard
    assert "select n from t where a = @P1 or b = @P2" in statement
    assert (statement.count("P-1"), ending) == (2, ["cancel", "rollback"])


async def test_a_cancelled_call_is_stopped_and_rolled_back(server, db):
    server.replies["from t"] = SILENCE
    call = asyncio.create_task(db.fetch("select n from t", seconds=600))
    await eventually(lambda: server.heard)
    call.cancel()
    await eventually(lambda: server.heard[1:] == ["cancel", "rollback"])


async def test_a_link_that_has_stalled_holds_up_no_other_call(server, open_gate):
    with Proxy(server.port) as proxy:
        url = server.url.replace(str(server.port), str(proxy.port))
        db = await Unguarded.open(open_gate, {"url": url, "password": PASSWORD})
        await db.source.ping()
        proxy.stall_replies()
        call = asyncio.create_task(db.fetch("select n from t", seconds=600))
        await eventually(lambda: "select n from t" in server.heard)
        call.cancel()
        # The driver's cancel now waits for an answer that does not come.
        await eventually(lambda: "cancel" in server.heard)
        assert (await failure(db.fetch("select n from t", seconds=0.1))).code is Code.TIMEOUT
        proxy.resume()
        await db.source.ping()


@pytest.mark.parametrize(
    ("reply", "code", "details"),
    [
        (error(207, "Invalid column name 'flwo'."), Code.QUERY_FAILED, {"unknown_column": "flwo"}),
        (error(1222, "Lock request time out period exceeded."), Code.QUERY_FAILED, {}),
        (error(3906, "The database is read-only."), Code.REFUSED, {}),
        (columns("2604") + A_ROW + error(8134, "Divide by zero error encountered."), Code.QUERY_FAILED, {}),
    ],
    ids=["column", "lock", "read-only", "after a row"],
)
async def test_errors_are_translated(server, db, reply, code, details):
    server.replies["from t"] = reply
    raised = await failure(db.fetch("select n from t"))
    assert (raised.code, raised.details) == (code, details)
    assert "[" not in raised.message
    assert server.heard[-1] == "rollback"


async def test_a_read_is_tried_once_more_on_a_new_connection(server, db):
    server.replies["from t"] = HANG_UP
    assert (await failure(db.fetch("select n from t"))).code is Code.SOURCE_UNAVAILABLE
    assert server.heard.count("select n from t") == 2
    server.replies["from t"] = table([1])
    assert await db.rows("select n from t") == [(1,)]


async def test_a_write_is_committed_once(server, db):
    server.replies["update t"] = changed(2)
    assert await db.write("update t set n = 1") == 2
    server.replies["commit"] = HANG_UP
    with pytest.raises(OutcomeUnknownError):
        await db.write("update t set n = 1")
    assert server.heard.count("update t set n = 1") == server.heard.count("commit") == 2


async def test_a_write_that_fails_late_is_rolled_back(server, db):
    server.replies["update t"] = changed(1, more=True) + error(50000, "The trigger says no.")
    assert "The trigger says no" in (await failure(db.write("update t set n = 1"))).message
    assert server.heard[-2:] == ["update t set n = 1", "rollback"]


@pytest.mark.parametrize(
    ("securable", "permission"),
    [
        ("'DATABASE'", "INSERT"),
        ("'DATABASE'", "SOME NEW PERMISSION"),
        ("'SERVER'", "CONTROL SERVER"),
        ("'SCHEMA'", "EXECUTE"),
        ("'OBJECT'", "UPDATE"),
        ("'USER'", "IMPERSONATE"),
    ],
)
async def test_free_sql_is_refused_to_a_login_that_can_write(server, open_gate, securable, permission):
    server.replies = {securable: table(["SELECT"], [permission]), "DB_NAME": table(["Plant", "dbo"])}
    gate = await open_gate(f"sources: {{db: {{url: '{server.url}', password: '{PASSWORD}'}}}}")
    answer = await gate.ask("execute_sql_query", query="select 42")
    assert answer["error"] == "refused"
    assert permission in answer["message"]
    assert "GRANT SELECT TO plantgate_reader" in answer["hint"]
    assert not any("select 42" in text for text in server.heard)


async def test_free_sql_runs_on_a_login_that_only_reads(server, open_gate):
    held = table(["CONNECT"], ["SELECT"], ["VIEW ANY COLUMN MASTER KEY DEFINITION"])
    server.replies = {"fn_my_permissions": held, "DB_NAME": table(["Plant", "dbo"]), "select 42": table([42])}
    gate = await open_gate(f"sources: {{db: {{url: '{server.url}', password: '{PASSWORD}'}}}}")
    assert list((await gate.ask("execute_sql_query", query="select 42"))["rows"][0]) == [42]


async def test_the_catalog(server, db):
    server.replies = {
        "DB_NAME": table(("Plant", "ops")),
        "sys.partitions": table(("dbo", "Pumps", "U", "All pumps", 12, 730), ("dbo", "Live", "V", None, None, 0)),
        "sys.columns": table(
            ("dbo", "Pumps", "Tag", "nvarchar", 40, 0, 0, False, "Asset"),
            ("dbo", "Pumps", "Site", "decimal", 9, 18, 2, True, None),
            ("dbo", "Live", "Note", "varchar", -1, 0, 0, True, None),
        ),
        "sys.indexes": table(("dbo", "Pumps", "PK", "Tag", True)),
        "sys.foreign_key_columns": table(("dbo", "Pumps", "Site", "dbo", "Sites", "Id")),
    }
    catalog = await db.source.catalog()
    pumps, live = catalog.tables
    assert (catalog.database, catalog.search_path) == ("Plant", ("ops", "dbo"))
    assert (pumps.partitions, pumps.indexes, live.kind) == (730, (("Tag",),), "view")
    assert [(c.declared_type, c.primary_key, c.references) for c in pumps.columns + live.columns] == [
        ("nvarchar(20)", True, None),
        ("decimal(18,2)", False, Reference("dbo", "Sites", "Id")),
        ("varchar(max)", False, None),
    ]
