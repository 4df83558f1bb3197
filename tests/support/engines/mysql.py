from datetime import UTC, datetime
from uuid import uuid4

from tests.support.engines import Engine


class MySql(Engine):
    name = dialect = "mysql"
    slow_query = (
        "with recursive n (i) as (select 1 union all select i + 1 from n where i < 900) "
        "select sum(a.i * b.i * c.i * d.i) from n a, n b, n c, n d"
    )

    def __init__(self, server):
        self.server = server
        self.database = f"test_{uuid4().hex[:8]}"
        self.settings = {"url": server.url(self.database)}
        self.types = {
            "text": "longtext", "integer": "bigint", "float": "double", "decimal": "decimal(30, 4)",
            "timestamp": "datetime(6)", "timestamptz": "timestamp(6) null", "bytes": "longblob",
        }  # fmt: skip
        server.query(f"create database {self.database}")

    def quote(self, name):
        return "`" + name.replace("`", "``") + "`"

    def insert(self, table, rows):
        marks = ", ".join(["%s"] * len(rows[0]))
        rows = [[_in_utc(cell) for cell in row] for row in rows]
        self.server.query(f"insert into {self.quote(table)} values ({marks})", self.database, rows)

    def query(self, sql):
        return self.server.query(sql, self.database)

    execute = query

    def running(self):
        return self.query(
            "select count(*) from information_schema.processlist "
            "where db = database() and command <> 'Sleep' and id <> connection_id()"
        )[0][0]


def _in_utc(cell):
    return cell.astimezone(UTC) if isinstance(cell, datetime) and cell.tzinfo else cell


def open_engine(request):
    engine = MySql(request.getfixturevalue("mysql_server"))
    yield engine
    engine.execute(f"drop database {engine.database}")
