from urllib.parse import quote

import duckdb

from tests.support.engines import Engine


class DuckDb(Engine):
    name = dialect = "duckdb"
    slow_query = "select max(a.range * b.range) from range(1000000) a, range(1000000) b"

    def __init__(self, file):
        self.file = file
        self.settings = {"url": f"duckdb:///{quote(file.as_posix())}"}
        self.types = {"integer": "bigint", "float": "double", "decimal": "decimal(30, 4)", "bytes": "blob"}
        self._connect().close()

    def _connect(self):
        return duckdb.connect(self.file)

    def insert(self, table, rows):
        # One statement for many rows: executemany takes a millisecond for each.
        marks = f"({', '.join('?' * len(rows[0]))})"
        with self._connect() as database:
            for start in range(0, len(rows), 1000):
                batch = rows[start : start + 1000]
                values = [_keep_nan(value) for row in batch for value in row]
                database.execute(f"insert into {self.quote(table)} values {', '.join([marks] * len(batch))}", values)

    def execute(self, sql):
        with self._connect() as database:
            database.execute(sql)

    def query(self, sql):
        with self._connect() as database:
            return database.execute(sql).fetchall()


def _keep_nan(value):
    """The driver may bind NaN as NULL."""
    return "NaN" if isinstance(value, float) and value != value else value


def open_engine(request):
    yield DuckDb(request.getfixturevalue("tmp_path_factory").mktemp("duckdb") / "plant.duckdb")
