import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal
from urllib.parse import quote

from tests.support.engines import Engine


class Sqlite(Engine):
    """Times are stored as `str()` spells them: `2026-03-01 10:00:00`, with `+01:00` if they have a zone."""

    name = dialect = "sqlite"
    slow_query = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"

    def __init__(self, file):
        self.file = file
        self.settings = {"url": f"sqlite:///{quote(file.as_posix())}"}
        self.types = {"float": "real", "decimal": "decimal(30, 4)", "bytes": "blob"}
        self.execute("pragma user_version = 1")

    def _connect(self):
        database = sqlite3.connect(self.file)
        database.execute("pragma synchronous = off")
        return closing(database)

    def insert(self, table, rows):
        stored = ([str(value) if isinstance(value, date | Decimal) else value for value in row] for row in rows)
        with self._connect() as database, database:
            database.executemany(f"insert into {self.quote(table)} values ({', '.join('?' * len(rows[0]))})", stored)

    def execute(self, sql):
        with self._connect() as database:
            database.executescript(sql)

    def query(self, sql):
        with self._connect() as database:
            return database.execute(sql).fetchall()


def open_engine(request):
    yield Sqlite(request.getfixturevalue("tmp_path_factory").mktemp("sqlite") / "plant.db")
