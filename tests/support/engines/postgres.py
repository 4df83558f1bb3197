from tests.support.engines import Engine


class Postgres(Engine):
    name = dialect = "postgres"
    slow_query = "select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b"

    def __init__(self, database):
        self.database = database
        self.settings = {"url": database.url}
        self.types = {"integer": "bigint", "float": "double precision", "decimal": "numeric(30, 4)", "bytes": "bytea"}
        self.execute = database.execute
        self.query = database.query

    def insert(self, table, rows):
        self.database.use(lambda connection: connection.copy_records_to_table(table, records=rows))

    def running(self):
        return self.query(
            "select count(*) from pg_stat_activity where datname = current_database() "
            "and application_name = 'plantgate' and state <> 'idle' and backend_type = 'client backend'"
        )[0][0]


def open_engine(request):
    yield Postgres(request.getfixturevalue("postgres"))
