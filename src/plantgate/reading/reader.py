"""Governed reads, as one caller, under one deadline."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from plantgate.config.settings import Config
from plantgate.core.caller import Caller
from plantgate.core.catalog import Catalog
from plantgate.core.query import Rows
from plantgate.policy.access import Access
from plantgate.sources.registry import Sources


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
        raise NotImplementedError

    async def write(self, source: str, sql: str, values: Mapping[str, object]) -> int:
        """An action's own statement, on a writable source."""
        raise NotImplementedError

    async def catalog(self, source: str, *, fresh: bool = False) -> Catalog:
        """Only the tables, columns, references and estimates that this caller may know of."""
        raise NotImplementedError

    def sql_sources(self) -> list[str]:
        """The readable SQL sources in which this caller is granted anything."""
        raise NotImplementedError
