import json
from datetime import UTC, datetime
from uuid import uuid4

from tests.support.engines import Engine

ROWS_IN_ONE_INSERT = 5000


class Trino(Engine):
    name = dialect = "trino"
    slow_query = (
        "select sum(a.i * b.i * c.i) from unnest(sequence(1, 9000)) a (i), unnest(sequence(1, 9000)) b (i), "
        "unnest(sequence(1, 9000)) c (i)"
    )

    def __init__(self, server):
        self.server = server
        self.database = f"test_{uuid4().hex[:8]}"
        self.settings = {"url": server.url(self.database)}
        self.types = {
            "text": "varchar", "integer": "bigint", "float": "double", "decimal": "decimal(30, 4)",
            "timestamp": "timestamp(6)", "timestamptz": "timestamp(6) with time zone", "bytes": "varbinary",
        }  # fmt: skip
        self.execute(f"create schema {self.database}")

    def insert(self, table, rows):
        """As one JSON document, because a long VALUES takes the planner minutes."""
        cells = ", ".join(
            f"from_hex(cells[{place}])" if kind == "varbinary" else f"cast(cells[{place}] as {kind})"
            for place, (_, kind, *_) in enumerate(self.query(f"describe {self.quote(table)}"), 1)
        )
        listed = "unnest(cast(json_parse(?) as array(array(varchar)))) as t (cells)"
        for start in range(0, len(rows), ROWS_IN_ONE_INSERT):
            document = json.dumps([list(map(_text, row)) for row in rows[start : start + ROWS_IN_ONE_INSERT]])
            self.server.query(
                f"insert into {self.quote(table)} select {cells} from {listed}", self.database, [document]
            )

    def query(self, sql):
        return self.server.query(sql, self.database)

    execute = query

    def running(self):
        return self.query(
            "select count(*) from system.runtime.queries where source = 'plantgate' "
            "and state not in ('FINISHED', 'FAILED')"
        )[0][0]


def _text(cell):
    match cell:
        case None:
            return None
        case float():
            return json.dumps(cell)
        case bytes():
            return cell.hex()
        case datetime(tzinfo=zone) if zone:
            return f"{cell.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
    return str(cell)


def open_engine(request):
    engine = Trino(request.getfixturevalue("trino_server"))
    yield engine
    engine.execute(f"drop schema {engine.database} cascade")
