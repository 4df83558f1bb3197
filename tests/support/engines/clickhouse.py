from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

from tests.support.engines import Engine

TYPES = {
    "text": "String", "integer": "Int64", "float": "Float64", "decimal": "Decimal(30, 4)", "boolean": "Bool",
    "timestamp": "DateTime64(6)", "timestamptz": "DateTime64(6, 'UTC')", "date": "Date32", "bytes": "String",
}  # fmt: skip


class ClickHouse(Engine):
    name = dialect = "clickhouse"
    slow_query = "select sum(cityHash64(number)) from numbers(1000000000000)"

    def __init__(self, server):
        self.server = server
        self.database = f"test_{uuid4().hex[:8]}"
        self.settings = server.settings(self.database)
        self.types = {kind: f"Nullable({name})" for kind, name in TYPES.items()}
        server.execute(f"create database {self.database}")

    def insert(self, table, rows):
        values = ",".join(f"({','.join(map(_literal, row))})" for row in rows)
        self.execute(f"insert into {self.quote(table)} values {values}")

    def execute(self, sql):
        self.server.execute(sql, self.database)

    def query(self, sql):
        return self.server.query(sql, self.database)

    def running(self):
        return self.query("select count() - 1 from system.processes where current_database = currentDatabase()")[0][0]


def _literal(cell):
    from clickhouse_connect.driver.binding import format_query_value

    if isinstance(cell, datetime):
        cell = (cell.astimezone(UTC) if cell.tzinfo else cell).strftime("%Y-%m-%d %H:%M:%S.%f")
    return str(format_query_value(str(cell) if isinstance(cell, Decimal) else cell))


def open_engine(request):
    engine = ClickHouse(request.getfixturevalue("clickhouse_server"))
    yield engine
    engine.execute(f"drop database {engine.database}")
