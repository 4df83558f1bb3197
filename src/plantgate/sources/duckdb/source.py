"""A DuckDB database file, and what it shares with a `files` source."""

from dataclasses import replace

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog
from plantgate.core.query import Budget, GovernedQuery, Rows
from plantgate.sources.base import SqlSource
from plantgate.sources.duckdb.jobs import Job, Layout
from plantgate.sources.duckdb.processes import Processes

_ENGINE = "plantgate.sources.duckdb.engine"


class DuckDbEngine:
    """The server's side of `engine`."""

    def __init__(self, name: str, config: Config) -> None:
        settings = config.sources[name]
        self.layout = Layout(str(config.stored_zone(name) or "UTC"), settings.functions)
        self.processes = Processes(name, settings.connections)

    async def fetch(self, layout: Layout, query: GovernedQuery, budget: Budget) -> tuple[Rows, frozenset[str]]:
        """The rows, and the lower-case names of the tables that the query reads."""
        rows, tables = await self.processes.run(Job(_ENGINE, "fetch", (layout, query, budget)), budget.deadline)
        return rows, tables

    async def catalog(self, layout: Layout) -> Catalog:
        catalog: Catalog = await self.processes.run(Job(_ENGINE, "catalog", (layout,)))
        return catalog


class DuckDbSource(SqlSource):
    """The file is open only while a query runs, because even a reader locks its owner out."""

    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._engine = DuckDbEngine(name, config)
        self._layout = replace(self._engine.layout, database=str(self.settings.database_file.absolute()))

    async def fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        rows, _ = await self._engine.fetch(self._layout, query, budget)
        return rows

    async def catalog(self) -> Catalog:
        return await self._engine.catalog(self._layout)

    async def ping(self) -> None:
        await self.catalog()

    async def close(self) -> None:
        await self._engine.processes.close()
