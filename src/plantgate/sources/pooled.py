"""A SQL source whose connections know how to read and write, and whose catalog is read with plain queries."""

import asyncio
import sys
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from ssl import SSLContext
from typing import Any
from urllib.parse import unquote

from plantgate.config.settings import Config
from plantgate.core.catalog import Column, Table
from plantgate.core.query import Budget, GovernedQuery, Rows
from plantgate.sources.base import SqlSource
from plantgate.sources.pool import CONNECT_SECONDS, Connection, Pool
from plantgate.sources.tls import ssl_context

_INSPECTION_SECONDS = 60.0


class SqlConnection(Connection):
    @abstractmethod
    async def fetch(self, sql: str, parameters: Sequence[object], budget: Budget) -> Rows: ...

    @abstractmethod
    async def write(self, sql: str, parameters: Sequence[object], deadline: float) -> int: ...


class PooledSource(SqlSource):
    connect_seconds = CONNECT_SECONDS

    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self.pool = Pool(name, self.settings.connections, self.connect, connect_seconds=self.connect_seconds)
        self.database = unquote(self.settings.address.path[1:])

    @cached_property
    def tls(self) -> SSLContext | None:
        """Reads files the first time, so ask for it on a thread."""
        return ssl_context(self.name, self.settings)

    @abstractmethod
    async def connect(self) -> SqlConnection: ...

    async def fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        return await self.pool.read(lambda link: link.fetch(query.sql, query.parameters, budget), budget.deadline)

    async def write(self, query: GovernedQuery, deadline: float) -> int:
        return await self.pool.write(
            lambda link: link.write(query.sql, query.parameters, deadline),
            deadline,
            prepare=lambda link: link.fetch("SELECT 1", (), Budget(deadline, 1)),
        )

    async def inspect(self, sql: str, *parameters: object) -> Sequence[tuple[Any, ...]]:
        """Every row of one of the source's own queries about the engine."""
        budget = Budget(inspection_deadline(), sys.maxsize)
        return (await self.pool.read(lambda link: link.fetch(sql, parameters, budget), budget.deadline)).rows

    async def ping(self) -> None:
        await self.inspect("SELECT 1")

    async def close(self) -> None:
        await self.pool.close()


def engine_seconds(deadline: float) -> int:
    """The engine's own time limit, for when Plantgate dies in mid-query. It ends a second after the deadline."""
    return max(ceil(deadline - asyncio.get_running_loop().time()), 0) + 1


def inspection_deadline() -> float:
    return asyncio.get_running_loop().time() + _INSPECTION_SECONDS


def assemble(
    tables: Iterable[Table], columns: Iterable[tuple[str, str, Column]], indexed: Iterable[Sequence[Any]] = ()
) -> tuple[Table, ...]:
    """Fills in bare tables. Columns come after their schema and table; so does each index's name and next column."""
    columns_of: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for schema, name, column in columns:
        columns_of[schema, name].append(column)
    indexes_of: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for schema, name, index, column_name in indexed:
        indexes_of[schema, name][index].append(column_name)
    return tuple(
        replace(table, columns=tuple(columns_of[key]), indexes=tuple(map(tuple, indexes_of[key].values())))
        for table in tables
        if (key := (table.schema, table.name)) in columns_of
    )
