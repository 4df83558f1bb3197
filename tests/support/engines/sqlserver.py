"""A server of your own: PLANTGATE_TEST_SQLSERVER_URL is `sqlserver://LOGIN:PASSWORD@HOST:PORT`.

That login creates and drops a database, and a login that can only read it, for each test.
"""

import os
from contextlib import closing
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import pytest

from tests.support.engines import Engine

URL = os.environ.get("PLANTGATE_TEST_SQLSERVER_URL")


class SqlServer(Engine):
    name, dialect = "sqlserver", "tsql"
    slow_query = (
        "with n (i) as (select 1 union all select i + 1 from n where i < 100) "
        "select sum(1e0 * a.i * b.i * c.i * d.i * e.i) from n a, n b, n c, n d, n e"
    )

    def __init__(self):
        self._address = address = urlsplit(URL)
        self.database = f"plantgate_test_{uuid4().hex[:8]}"
        url = f"sqlserver://{address.hostname}:{address.port or 1433}/{self.database}"
        self.settings = {"url": url, "username": self.database, "password": f"Aa1-{uuid4()}", "tls": "unverified"}
        self.types = {
            "text": "nvarchar(max)", "integer": "bigint", "decimal": "decimal(30, 4)", "boolean": "bit",
            "timestamp": "datetime2", "timestamptz": "datetimeoffset", "bytes": "varbinary(max)",
        }  # fmt: skip
        self._run("master", f"create database {self.database}")
        self._run("master", f"create login {self.database} with password = '{self.settings['password']}'")
        self.execute(f"create user {self.database} for login {self.database}; grant select to {self.database}")

    def source(self, **more):
        if more.get("writable"):
            self.execute(f"grant insert, update, delete to {self.database}")
        return super().source(**more)

    def insert(self, table, rows):
        self._run(self.database, f"insert into {self.quote(table)} values ({', '.join('?' * len(rows[0]))})", rows)

    def query(self, sql):
        return self._run(self.database, sql)

    execute = query

    def running(self):
        return self.query(
            "select count(*) from sys.dm_exec_requests r join sys.dm_exec_sessions s on s.session_id = r.session_id "
            f"where s.login_name = '{self.database}'"
        )[0][0]

    def drop(self):
        self._run("master", f"alter database {self.database} set single_user with rollback immediate")
        self._run("master", f"drop database {self.database}; drop login {self.database}")

    def _run(self, database, sql, rows=None):
        import mssql_python

        mssql_python.pooling(enabled=False)
        link = mssql_python.connect(
            autocommit=True,
            Server=f"tcp:{self._address.hostname},{self._address.port or 1433}",
            Database=database,
            UID=unquote(self._address.username),
            PWD=unquote(self._address.password),
            TrustServerCertificate="yes",
        )
        with closing(link), closing(link.cursor()) as cursor:
            if rows:
                cursor.executemany(sql, rows)
            else:
                cursor.execute(sql)
            return list(map(tuple, cursor.fetchall())) if cursor.description else []


def open_engine(request):
    if not URL:
        pytest.skip("PLANTGATE_TEST_SQLSERVER_URL is not set")
    engine = SqlServer()
    yield engine
    engine.drop()
