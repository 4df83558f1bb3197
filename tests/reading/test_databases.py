import asyncio

import pytest

from plantgate.core.catalog import Catalog
from plantgate.reading import databases
from plantgate.reading.catalogs import CatalogKeeper
from plantgate.reading.reader import Author, Statement
from plantgate.sql.compiler import Compiler
from tests.support.engines.sqlite import Sqlite

pytestmark = pytest.mark.anyio


@pytest.fixture
async def gate(open_gate, tmp_path):
    Sqlite(tmp_path / "a.db").execute("create table t (n integer); insert into t values (1), (2)")
    return await open_gate("""
        sources: {db: {url: "sqlite:///a.db"}, commands: {url: "sqlite:///a.db", writable: true}}
        roles:
          all: {tools: ["*"], tables: {"*": {}}}
          some: {tools: ["*"], tables: {db.t: {where: "n = :n"}}}
        auth: {local: {role: all}}
    """)


@pytest.fixture
def checked(monkeypatch):
    seen = []
    callers = Compiler.callers

    def noting(self, sql, **options):
        seen.append(sql)
        return callers(self, sql, **options)

    monkeypatch.setattr(Compiler, "callers", noting)
    return seen


async def test_a_query_is_checked_once_for_each_role_and_no_answer_is_shared(gate, checked):
    for role, n, rows in [("all", 1, [[1], [2]]), ("some", 1, [[1]]), ("some", 2, [[2]]), ("all", 2, [[1], [2]])]:
        assert (await gate.ask("execute_sql_query", role=role, claims={"n": n}, query="select n from t"))[
            "rows"
        ] == rows
    assert len(checked) == 2


async def test_the_cache_drops_what_was_used_longest_ago(gate, checked, monkeypatch):
    monkeypatch.setattr(databases, "CACHE_CHARACTERS", 5000)
    for number in (1, 2, 1, 3, 1, 2):
        await gate.ask("execute_sql_query", query=f"select {number}")
    assert checked == ["select 1", "select 2", "select 3", "select 2"]


@pytest.mark.parametrize("author", Author)
async def test_a_writable_source_cannot_be_read(gate, author):
    async def operation(call):
        await call.reader.read(Statement("commands", "select n from t", author))

    assert (await gate.runtime.gate.perform(gate.origin(), "read", operation)).error == "not_found"


async def test_many_requests_for_a_fresh_catalog_share_a_reading():
    class Source:
        readings = 0

        async def catalog(self):
            self.readings += 1
            await asyncio.sleep(0)
            return Catalog((), ())

    source = Source()
    keeper = CatalogKeeper(source)
    snapshots = await asyncio.gather(*(keeper.fresh() for _ in range(50)))
    assert source.readings <= 2
    assert all(snapshot is snapshots[0] for snapshot in snapshots)
