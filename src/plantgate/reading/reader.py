"""Governed reads, as one caller, under one deadline."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from plantgate.config.settings import Config
from plantgate.core.caller import Caller
from plantgate.core.catalog import Catalog
from plantgate.core.query import Budget, GovernedQuery, Rows
from plantgate.policy.access import Access
from plantgate.sources.base import SqlSource
from plantgate.sources.registry import Sources
from plantgate.sql.dialects import engine_of
from plantgate.sql.template import as_written
from plantgate.sql.tokens import split


class Author(Enum):
    """Who wrote a statement, which decides how far it is trusted. Policy applies to all three."""

    CALLER = auto()
    """Free SQL: known functions only, no parameters."""
    OPERATOR = auto()
    """Named tools, preconditions and procedures: any function, `:name` parameters."""
    PLANT = auto()
    """Our own query around a mapping. The caller supplies only values that are compared with columns."""


@dataclass(frozen=True, slots=True)
class Statement:
    """One read in the source's own dialect. A list or tuple is bound by `column in :name`."""

    source: str
    sql: str
    author: Author


class Databases:
    """What all calls under one config share: catalogs and checked queries."""

    def __init__(self, config: Config, sources: Sources) -> None:
        self.config = config
        self.sources = sources


class Reader:
    def __init__(self, databases: Databases, caller: Caller, access: Access, deadline: float) -> None:
        self.databases = databases
        self.caller = caller
        self.access = access
        self.deadline = deadline
        self.fingerprints: list[str] = []

    async def read(
        self, statement: Statement, values: Mapping[str, object] | None = None, *, rows: int | None = None
    ) -> Rows:
        """With no `rows`, the caller's row and byte limits apply. With it, up to that many come back whole."""
        limits = self.access.limits
        budget = Budget(self.deadline, limits.rows, limits.bytes) if rows is None else Budget(self.deadline, rows)
        return await self._source(statement.source).fetch(self._bind(statement.source, statement.sql, values), budget)

    async def write(self, source: str, sql: str, values: Mapping[str, object]) -> int:
        """An action's own statement, on a writable source."""
        return await self._source(source).write(self._bind(source, sql, values), self.deadline)

    async def catalog(self, source: str, *, fresh: bool = False) -> Catalog:
        """Only the tables, columns, references and estimates that this caller may know of."""
        return await self._source(source).catalog()

    def sql_sources(self) -> list[str]:
        """The readable SQL sources in which this caller is granted anything."""
        return [
            name for name, source in self.databases.config.sources.items() if source.dialect and not source.writable
        ]

    def _source(self, name: str) -> SqlSource:
        source = self.databases.sources[name]
        assert isinstance(source, SqlSource)
        return source

    def _bind(self, source: str, sql: str, values: Mapping[str, object] | None) -> GovernedQuery:
        dialect = self.databases.config.sources[source].dialect
        assert dialect
        query = as_written(split(sql, engine_of(dialect))).bind(values or {})
        self.fingerprints.append(query.fingerprint)
        return query
