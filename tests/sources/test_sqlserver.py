"""The calls that the source makes to its driver, against a double. No test here reaches a server or Entra."""

import asyncio
import threading
from datetime import datetime
from unittest.mock import create_autospec

import pytest

from plantgate.core.catalog import Reference
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import OutcomeUnknownError
from tests.support.unguarded import Unguarded, until

mssql_python = pytest.importorskip("mssql_python", exc_type=ImportError)
pytestmark = pytest.mark.anyio
SETTINGS = {"url": "sqlserver://reader@127.0.0.1/Plant", "password": "a@b#c/d%41;e}$f g"}


def failure(state, text, number=None):
    """Made by the driver's own mapping from a state to an exception."""
    try:
        mssql_python.exceptions.raise_exception(
            state, f"[Microsoft][ODBC Driver 18 for SQL Server][SQL Server]{text}", native_error=number
        )
    except mssql_python.Error as error:
        return error


class Server:
    """Its connections and cursors accept only the calls that the driver's own classes do."""

    def __init__(self):
        self.logins, self.calls, self.replies = [], [], {}
        self.login_error = self.commit_error = None
        self.cancelled = threading.Event()
        self._spare = create_autospec(mssql_python.Cursor, instance=True)

    def connect(self, **options):
        self.logins.append(options)
        if self.login_error:
            raise self.login_error
        link = create_autospec(mssql_python.Connection, instance=True, closed=False)
        link.cursor.side_effect = lambda: self._cursor(link)
        link.commit.side_effect = self._commit
        link.rollback.side_effect = lambda: self.calls.append("rollback")
        return link

    def _commit(self):
        self.calls.append("commit")
        if self.commit_error:
            raise self.commit_error

    def _cursor(self, link):
        cursor = self._spare
        cursor.description, cursor.rowcount = None, 2
        cursor.nextset.return_value = False
        cursor.cancel.side_effect = self.cancelled.set
        cursor.close.side_effect = lambda: self.calls.append("close")
        cursor.execute.side_effect = lambda sql, parameters=(): self._execute(link, cursor, sql, parameters)
        return cursor

    def _execute(self, link, cursor, sql, parameters):
        self.calls.append(sql)
        self.last = {"parameters": parameters, "timeout": link.timeout}
        reply = next((reply for part, reply in self.replies.items() if part in sql), [])
        if reply == "hang":
            assert self.cancelled.wait(30)
            reply = failure("HY008", "Operation canceled")
        if isinstance(reply, Exception):
            raise reply
        if sql.strip().lower().startswith(("select", "with")):
            cursor.description, rows = reply if isinstance(reply, tuple) else ([described("n", int)], reply)
            rows = iter(rows)
            cursor.fetchone.side_effect = lambda: next(rows, None)


def described(name, kind, width=10, digits=0):
    return name, kind, None, width, width, digits, True


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setattr(mssql_python, "connect", server.connect)
    return server


@pytest.fixture
async def db(server, open_gate):
    db = await Unguarded.open(open_gate, SETTINGS)
    await db.source.ping()
    server.calls.clear()
    return db


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (SETTINGS, "PWD={a@b#c/d%41;e}}$f g};Server=tcp:127.0.0.1;TrustServerCertificate=yes;UID=reader"),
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
async def test_the_driver_keeps_every_login_option(server, open_gate, settings, expected):
    await (await Unguarded.open(open_gate, settings)).source.ping()
    (options,) = server.logins
    assert (options.pop("autocommit"), options.pop("timeout")) == (False, 15 if "authentication" in settings else 5)
    text, kept = mssql_python.Connection._construct_connection_string(None, **options)
    assert kept["APP"].endswith(options.pop("APP"))
    assert kept.items() >= options.items()
    assert all(part in text for part in expected.split(";"))
    assert bool(mssql_python.auth.extract_auth_type(kept)) == ("authentication" in settings)
    assert not ("Trusted_Connection" in kept and "Authentication" in kept)


async def test_a_session_yields_to_other_work(server, open_gate):
    await (await Unguarded.open(open_gate, SETTINGS)).source.ping()
    assert "SET LOCK_TIMEOUT 5000; SET DEADLOCK_PRIORITY LOW" in server.calls[0]


async def test_a_read_is_bound_limited_closed_and_rolled_back(server, db):
    endless = server.replies["from t"] = ((n,) for n in range(10**9))
    result = await db.fetch("select n from t where a = :a or b = :a", a="x", rows=3, seconds=9.5)
    assert (result.rows, result.more, next(endless)) == ([(0,), (1,), (2,)], True, (4,))
    assert server.calls == ["select n from t where a = ? or b = ?", "close", "rollback"]
    assert server.last["parameters"] == ["x", "x"]
    assert 1 < server.last["timeout"] <= 11


async def test_a_datetimeoffset_is_told_from_other_stamps_with_no_rows(server, db):
    sizes = [(16, 0), (23, 3), (19, 0), (27, 7), (26, 0), (34, 7)]
    server.replies["from t"] = ([described("at", datetime, *size) for size in sizes], [])
    assert (await db.fetch("select * from t")).types == ["timestamp"] * 4 + ["timestamptz"] * 2


async def test_a_cancelled_call_cancels_and_rolls_back(server, db):
    server.replies["from t"] = "hang"
    call = asyncio.create_task(db.fetch("select n from t"))
    await until(lambda: server.calls)
    call.cancel()
    await until(lambda: "rollback" in server.calls)
    assert server.cancelled.is_set()


@pytest.mark.parametrize(
    ("error", "code", "details"),
    [
        (("42S22", "Invalid column name 'flwo'.", 207), Code.QUERY_FAILED, {"unknown_column": "flwo"}),
        (("40001", "Transaction was deadlocked.", 1205), Code.QUERY_FAILED, {}),
        (("HYT00", "Query timeout expired", 0), Code.TIMEOUT, {}),
        (("08S01", "Communication link failure", 0), Code.SOURCE_UNAVAILABLE, {}),
        (("25000", "The database is read-only.", 3906), Code.REFUSED, {}),
    ],
)
async def test_errors_are_translated(server, db, error, code, details):
    server.replies["from t"] = failure(*error)
    with pytest.raises(GateError) as raised:
        await db.fetch("select n from t")
    assert (raised.value.code, raised.value.details) == (code, details)
    assert "[Microsoft]" not in raised.value.message
    assert "rollback" in server.calls


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (("28000", "Login failed for user 'reader'.", 18456), "`password`"),
        (("08001", "SSL Provider: certificate verify failed:self-signed certificate"), "trust store"),
        (("08001", "Encryption not supported on SQL Server."), "`tls: off`"),
    ],
)
async def test_a_failed_login_names_the_fix(server, open_gate, error, advice):
    server.login_error = failure(*error)
    with pytest.raises(GateError) as raised:
        await (await Unguarded.open(open_gate, SETTINGS)).source.ping()
    assert advice in raised.value.hint


async def test_a_private_authority_is_refused_and_not_ignored(server, open_gate, authority):
    with pytest.raises(GateError, match="tls_ca"):
        await (await Unguarded.open(open_gate, SETTINGS, tls_ca=authority.ca)).source.ping()
    assert not server.logins


async def test_a_write_is_committed_once(server, db):
    assert await db.write("update t set n = :n", n=1) == 2
    assert server.calls[-4:] == ["update t set n = ?", "close", "commit", "rollback"]
    server.commit_error = failure("08S01", "Communication link failure")
    with pytest.raises(OutcomeUnknownError):
        await db.write("update t set n = :n", n=1)
    assert server.calls.count("commit") == 2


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
    server.replies = {securable: [("SELECT",), (permission,)], "DB_NAME": [("Plant", "dbo")]}
    gate = await open_gate("sources: {db: {url: 'sqlserver://reader@127.0.0.1/Plant'}}")
    answer = await gate.ask("execute_sql_query", query="select 42")
    assert answer["error"] == "refused"
    assert permission in answer["message"]
    assert "GRANT SELECT TO plantgate_reader" in answer["hint"]
    assert not any("42" in call for call in server.calls)


async def test_free_sql_runs_on_a_login_that_only_reads(server, open_gate):
    held = [("CONNECT",), ("SELECT",), ("VIEW ANY COLUMN MASTER KEY DEFINITION",)]
    server.replies = {"fn_my_permissions": held, "DB_NAME": [("Plant", "dbo")], "42": [(42,)]}
    gate = await open_gate("sources: {db: {url: 'sqlserver://reader@127.0.0.1/Plant'}}")
    assert list((await gate.ask("execute_sql_query", query="select 42"))["rows"][0]) == [42]


async def test_the_catalog(server, db):
    server.replies = {
        "DB_NAME": [("Plant", "ops")],
        "sys.partitions": [("dbo", "Pumps", "U", "All pumps", 12, 730), ("dbo", "Live", "V", None, None, 0)],
        "sys.columns": [
            ("dbo", "Pumps", "Tag", "nvarchar", 40, 0, 0, False, "Asset"),
            ("dbo", "Pumps", "Site", "decimal", 9, 18, 2, True, None),
            ("dbo", "Live", "Note", "varchar", -1, 0, 0, True, None),
        ],
        "sys.indexes": [("dbo", "Pumps", "PK", "Tag", True)],
        "sys.foreign_key_columns": [("dbo", "Pumps", "Site", "dbo", "Sites", "Id")],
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
