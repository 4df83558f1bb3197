"""A `files` source."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog, Table
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Budget, GovernedQuery, Rows
from plantgate.sources.base import SqlSource
from plantgate.sources.duckdb.source import DuckDbEngine
from plantgate.sources.files.loader import Loader
from plantgate.sources.files.table import LoadedTable


class FilesSource(SqlSource):
    """A table that cannot be read fails only the queries that name it.

    In the catalog it has no columns, and its one note gives the cause and the fix.
    """

    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._engine = DuckDbEngine(name, config)
        self._loader = Loader(name)
        files = (self.settings.files or {}).items()
        self._tables = [LoadedTable(table, file, config.cache_folder, self._loader) for table, file in files]
        self._named_in = lru_cache(512)(self._find_names)
        self._warming: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._warming = asyncio.create_task(_refresh(self._tables))

    async def fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        try:
            return await self._fetch(query, budget)
        except GateError as error:
            if error.code != Code.SOURCE_UNAVAILABLE:
                raise
        # A newer load may have replaced the one that this call had just picked.
        return await self._fetch(query, budget)

    async def _fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        named = self._named_in(query.sql)
        try:
            async with asyncio.timeout_at(budget.deadline):
                await _refresh(named)
        except TimeoutError:
            raise GateError(Code.TIMEOUT, "The files are still being loaded.", "Loading goes on: ask again.") from None

        notes = {table.name: table.notes for table in named}
        loaded = tuple((table.name, table.loaded.database) for table in self._tables if table.loaded)
        try:
            rows, read = await self._engine.fetch(replace(self._engine.layout, loaded=loaded), query, budget)
        except GateError as error:
            for table in named:
                if table.problem and str(error.details.get("unknown_table")).lower() == table.name.lower():
                    raise _copy(table.problem) from None
            raise
        rows.notes = [f"Table {name}: {note}" for name in notes if name.lower() in read for note in notes[name]]
        return rows

    async def catalog(self) -> Catalog:
        await _refresh(self._tables)
        return Catalog(tuple(map(_describe, self._tables)), ("main",))

    async def ping(self) -> None:
        await _refresh(self._tables)
        if problems := [table.problem for table in self._tables if table.problem]:
            *others, last = problems
            message = " ".join([*(f"{other.message} {other.hint}" for other in others), last.message])
            raise GateError(Code.SOURCE_UNAVAILABLE, message, last.hint, **last.details)

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        await asyncio.gather(*(table.close() for table in self._tables))
        await self._loader.close()
        await self._engine.processes.close()

    def _find_names(self, sql: str) -> list[LoadedTable]:
        """Every table that the query may read. One too many costs only a look at its files."""
        spellings = ((table, re.escape(table.name.replace('"', '""'))) for table in self._tables)
        return [table for table, name in spellings if re.search(rf"(?<!\w){name}(?!\w)", sql, re.IGNORECASE)]


async def _refresh(tables: Collection[LoadedTable]) -> None:
    while tables:
        await asyncio.gather(*(table.refresh() for table in tables))
        # Another call may have found a load gone in the meantime.
        tables = [table for table in tables if not (table.loaded or table.problem or table.closed)]


def _copy(problem: GateError) -> GateError:
    # Raising the kept error itself would lengthen its traceback with every call.
    return GateError(problem.code, problem.message, problem.hint, **problem.details)


def _describe(table: LoadedTable) -> Table:
    if table.loaded:
        return Table(
            "main",
            table.name,
            "file",
            table.loaded.columns,
            row_estimate=table.loaded.rows,
            notes=(*table.notes, *table.loaded.remarks),
        )
    notes = (f"{table.problem.message} {table.problem.hint}",) if table.problem else ()
    return Table("main", table.name, "file", (), notes=notes)
