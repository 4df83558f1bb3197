from tests.support.engines.duckdb import DuckDb


class Files(DuckDb):
    """Each table is a Parquet file, written from a DuckDB database that the source never sees."""

    name = "files"

    def __init__(self, folder):
        super().__init__(folder / "draft.duckdb")
        self.folder = folder
        self.settings = {"files": {}}

    def insert(self, table, rows):
        super().insert(table, rows)
        self._export([table])

    def execute(self, sql):
        before = set(self.query("show tables"))
        super().execute(sql)
        after = set(self.query("show tables"))
        self._export(name for (name,) in (after - before if sql.startswith("create table") else after))

    def _export(self, tables):
        files = self.settings["files"]
        with self._connect() as database:
            for table in tables:
                path = files.setdefault(table, (self.folder / f"{len(files)}.parquet").as_posix())
                database.table(self.quote(table)).write_parquet(path)


def open_engine(request):
    yield Files(request.getfixturevalue("tmp_path_factory").mktemp("files"))
