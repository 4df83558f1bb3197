"""What all calls under one config share: catalogs and checked queries."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from plantgate.config.settings import Config
from plantgate.policy.access import Access
from plantgate.policy.view import View, view_of
from plantgate.reading.catalogs import CatalogKeeper, Snapshot
from plantgate.reading.statement import Author, Statement
from plantgate.sources.base import SqlSource
from plantgate.sources.registry import Sources
from plantgate.sql.dialects import engine_of
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.plan import Attempt, Plan
from plantgate.sql.shape import check_is_read
from plantgate.sql.template import as_written
from plantgate.sql.tokens import split
from plantgate.sql.values import Kind, kind_of

if TYPE_CHECKING:
    from plantgate.sql.compiler import Compiler

T = TypeVar("T")

CACHE_CHARACTERS = 8_000_000
_CHARACTERS_OF_AN_ENTRY = 2_000

# Threads of its own, so that parsing neither waits behind slow queries nor holds them up.
_PARSERS = ThreadPoolExecutor(8, thread_name_prefix="plantgate-sql")


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_PARSERS, work)


class Databases:
    def __init__(self, config: Config, sources: Sources) -> None:
        self.config = config
        self.sources = sources
        self.engines: dict[str, Engine] = {
            name: engine_of(dialect) for name, source in config.sources.items() if (dialect := source.dialect)
        }
        self._keepers: dict[str, CatalogKeeper] = {}
        self._readable: dict[Access, dict[str, bool]] = {}
        self._plans: OrderedDict[object, tuple[Plan, int | None, int]] = OrderedDict()
        self._characters = 0

    def source(self, name: str) -> SqlSource:
        source = self.sources[name]
        assert isinstance(source, SqlSource)
        return source

    def readable(self, access: Access) -> dict[str, bool]:
        """The sources in which a role is granted anything, each with whether it is granted everything."""
        if access not in self._readable:
            self._readable[access] = {
                name: access.sees_all_of(name)
                for name in self.engines
                if not self.config.sources[name].writable and access.sees_any_of(name)
            }
        return self._readable[access]

    def catalogs(self, source: str) -> CatalogKeeper:
        if source not in self._keepers:
            self._keepers[source] = CatalogKeeper(self.source(source))
        return self._keepers[source]

    def view(self, source: str, snapshot: Snapshot, access: Access) -> View:
        if access not in snapshot.views:
            snapshot.views[access] = view_of(snapshot.catalog, source, access)
        return snapshot.views[access]

    def compiler(self, source: str, snapshot: Snapshot, access: Access) -> "Compiler":
        """Imports the parser, so it belongs off the loop."""
        from plantgate.sql.compiler import Compiler

        if access not in snapshot.compilers:
            assets = self.config.plant.assets
            snapshot.compilers[access] = Compiler(
                self.engines[source],
                snapshot.catalog,
                self.view(source, snapshot, access),
                self.config.sources[source].functions,
                assets.sql if assets and assets.source == source else "",
            )
        return snapshot.compilers[access]

    def trusted_plan(self, statement: Statement) -> Plan:
        """The operator's SQL, for a role that sees the whole source: there is nothing to parse it for."""
        if plan := self._recall(statement, None):
            return plan
        text = split(statement.sql, self.engines[statement.source])
        check_is_read(text)
        return self._keep(statement, statement, Plan(as_written(text)), None)

    async def plan(
        self,
        statement: Statement,
        snapshot: Snapshot,
        access: Access,
        values: Mapping[str, object],
        rows: int,
        attempt: Attempt = "usual",
    ) -> Plan:
        # Which conditions are safe inside a fence depends on what their parameters hold.
        kinds: dict[str, Kind] = {}
        if (statement.author is Author.OPERATOR and access.restricted) or attempt == "careful":
            kinds = {name: kind_of(value) for name, value in values.items()}
        key = (statement, access, rows, attempt, *kinds.items())
        if plan := self._recall(key, snapshot):
            return plan

        def compile_it() -> Plan:
            compiler = self.compiler(statement.source, snapshot, access)
            if statement.author is Author.CALLER:
                return compiler.callers(statement.sql, may_explain=not access.restricted, rows=rows, attempt=attempt)
            return compiler.operators(statement.sql, kinds, fenced=statement.author is Author.OPERATOR, attempt=attempt)

        return self._keep(key, statement, await off_loop(compile_it), snapshot)

    def _recall(self, key: object, snapshot: Snapshot | None) -> Plan | None:
        entry = self._plans.get(key)
        if entry is None or entry[1] != (snapshot.number if snapshot else None):
            return None
        self._plans.move_to_end(key)
        return entry[0]

    def _keep(self, key: object, statement: Statement, plan: Plan, snapshot: Snapshot | None) -> Plan:
        written = sum(len(piece) for piece in plan.template.pieces if isinstance(piece, str))
        size = _CHARACTERS_OF_AN_ENTRY + len(statement.sql) + written
        if replaced := self._plans.pop(key, None):
            self._characters -= replaced[2]
        self._plans[key] = (plan, snapshot.number if snapshot else None, size)
        self._characters += size
        while self._characters > CACHE_CHARACTERS:
            self._characters -= self._plans.popitem(last=False)[1][2]
        return plan
