"""Everything about a config that only its sources can confirm, tried at once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from plantgate.config.plant import Telemetry
from plantgate.config.references import identities
from plantgate.core.caller import Caller
from plantgate.core.errors import Code, GateError
from plantgate.core.secrets import redact
from plantgate.core.suggest import did_you_mean
from plantgate.gate import Gate
from plantgate.onboarding.claims import claims_lacking
from plantgate.onboarding.indexes import missing_index
from plantgate.plant.clock import Values
from plantgate.plant.filters import has_id
from plantgate.plant.incidents import Incidents
from plantgate.plant.relation import MappedSelect, Relation, id_text
from plantgate.plant.stream import streams_of
from plantgate.plant.timeline import Timelines
from plantgate.policy.access import Access, Policy
from plantgate.reading.grants import problems_in_catalog
from plantgate.reading.reader import Author, Reader
from plantgate.sources.base import SqlSource
from plantgate.sql.tokens import split
from plantgate.tools.actions import Desk
from plantgate.tools.tool import Tool

# Long enough for an engine to find a mistake. A query that is still running by then has none.
_TRIAL_SECONDS = 3
_TRIAL_ROWS = 50_000


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "problem", "skipped"]
    subject: str
    text: str = ""


Checks = dict[str, Callable[[], Awaitable[list[Finding]]]]


class Checkup:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._services = gate.services
        self._config = gate.services.config
        self._everything = Policy(self._config.model_copy(update={"roles": {}})).roles[None]
        self._down: set[str] = set()

    async def findings(self) -> list[Finding]:
        found = await self._all({f"source {name}": partial(self._source, name) for name in self._config.sources})
        found += await self._all({"audit trail": self._audit})
        if any(tool.is_action for access in self._gate.policy.roles.values() for tool in self._tools(access)):
            found += await self._all({"action ledger": self._ledger})
        found += await self._all(self._mappings() | self._tool_trials())
        roles = {f"role {name}": access for name, access in self._gate.policy.roles.items() if name}
        return found + await self._all({subject: partial(self._role, access) for subject, access in roles.items()})

    async def _all(self, checks: Checks) -> list[Finding]:
        async def one(subject: str) -> list[Finding]:
            try:
                found = await checks[subject]()
            except _SourceIsDownError as error:
                return [Finding("skipped", subject, f"Source {error} has a problem.")]
            except GateError as error:
                found = [_problem(f"{error.message} {error.hint}")]
            return [Finding(each.level, subject, redact(each.text)) for each in found] or [Finding("ok", subject)]

        return [finding for found in await asyncio.gather(*map(one, checks)) for finding in found]

    def _reader(self, source: str, access: Access | None = None, seconds: float | None = None) -> Reader:
        if source in self._down:
            raise _SourceIsDownError(source)
        deadline = asyncio.get_running_loop().time() + (seconds or self._config.limits.timeout.total_seconds())
        return Reader(self._services.databases, Caller("check"), access or self._everything, deadline)

    def _tools(self, access: Access) -> list[Tool]:
        return list(self._gate.tools(Caller("check", access.role_name)).values())

    async def _source(self, name: str) -> list[Finding]:
        self._down.add(name)
        source = self._services.sources[name]
        await source.ping()
        self._down.remove(name)
        if not isinstance(source, SqlSource) or source.settings.writable:
            return []
        tables = (await self._services.databases.catalogs(name).current()).catalog.tables
        found = [_warning(f"{table.name}: {note}") for table in tables for note in table.notes]
        if not tables:
            found.append(_warning("The login sees no tables. Check the database's name and the login's grants."))
        privileges = await source.privileges()
        if privileges.can_write:
            found.append(_warning(f"The login can write. Use one that can only read:\n{privileges.grant_script}"))
        return found

    async def _audit(self) -> list[Finding]:
        self._services.audit.ensure_writable()
        return []

    async def _ledger(self) -> list[Finding]:
        await self._services.shared(Desk).ledger.secret()
        return []

    def _mappings(self) -> Checks:
        plant, settings = self._services.plant, self._config.plant
        checks: Checks = {}
        if assets := plant.assets.mapping:
            checks["plant.assets"] = partial(self._opens, assets.source, assets.open)
        if thresholds := plant.stores.thresholds.mapping:
            checks["plant.thresholds"] = partial(self._opens, thresholds.source, plant.stores.thresholds.open)
        for index, (mapping, entry) in enumerate(plant.stores.telemetry):
            checks[f"plant.telemetry.{index}"] = partial(self._telemetry, index, mapping, entry)
        if settings.incidents:
            incidents = Incidents(self._config, settings.incidents).mapping
            checks["plant.incidents"] = partial(self._opens, incidents.source, incidents.open)
        for index, log in enumerate(Timelines(self._config, None).logs):
            checks[f"plant.events.{index}"] = partial(self._opens, log.mapping.source, log.open)
        return checks

    async def _opens(self, source: str, open_it: Callable[[Reader], Awaitable[object]]) -> list[Finding]:
        await open_it(self._reader(source))
        return []

    async def _telemetry(self, index: int, mapping: MappedSelect, entry: Telemetry) -> list[Finding]:
        reader = self._reader(mapping.source)
        relation = await mapping.open(reader)
        columns = {stream.metric for stream in streams_of(relation, entry) if stream.metric}
        advice = missing_index(entry.sql, mapping.engine, await reader.catalog(mapping.source))
        found = [_warning(advice)] if advice else []
        metrics = columns or await self._first_metrics(relation)
        for name in entry.units:
            if name in metrics or (not columns and await self._first_metrics(relation, name)):
                continue
            place = self._config.place("plant", "telemetry", index, "units", name)
            fix = did_you_mean(name, sorted(metrics - {*entry.units}), "")
            # In a long table, a metric with no like name may just have no reading yet.
            finding = _problem if columns or fix else _warning
            fix = fix or "Spell it as the mapping does, or take it out."
            found.append(finding(f"{place}: `units` names {name}, and no such metric was found. {fix}"))
        return found

    async def _first_metrics(self, relation: Relation, only: str | None = None) -> set[str]:
        """Those of a long mapping's first rows, as far as a trial gets."""
        values = Values()
        condition = f" WHERE {has_id(relation, values, 'metric', [only])}" if only else ""
        sql = f"SELECT {relation.column('metric')} FROM {relation.table}{condition}"
        reader = self._reader(relation.mapping.source, seconds=_TRIAL_SECONDS)
        try:
            found = await relation.read(reader, sql, values, rows=1 if only else _TRIAL_ROWS)
        except GateError as error:
            if error.code is not Code.TIMEOUT:
                raise
            return set()
        return {id_text(name) for (name,) in found.rows}

    def _tool_trials(self) -> Checks:
        tools = {tool.name: tool for access in self._gate.policy.roles.values() for tool in self._tools(access)}
        return {
            f"{'action' if tool.is_action else 'tool'} {name}": partial(self._try_on_engine, tool)
            for name, tool in tools.items()
            if any(statement.author is Author.OPERATOR for statement in tool.reads)
        }

    async def _try_on_engine(self, tool: Tool) -> list[Finding]:
        """Only the engine knows every column and function, so each read runs once, for one row."""
        # LIMIT takes no NULL.
        numbers = {name: one.default or 1 for name, one in tool.parameters.items() if one.type == "integer"}
        for statement in tool.reads:
            if statement.author is not Author.OPERATOR:
                continue
            tokens = split(statement.sql, self._services.databases.engines[statement.source]).tokens
            values = dict.fromkeys(token.text[1:] for token in tokens if token.kind == "parameter") | numbers
            try:
                await self._reader(statement.source, seconds=_TRIAL_SECONDS).read(statement, values, rows=1)
            except GateError as error:
                if error.code is not Code.TIMEOUT:
                    place = self._config.place("actions" if tool.is_action else "tools", tool.name, "sql")
                    return [_problem(f"{place}: {error.message} {error.hint}")]
        return []

    async def _role(self, access: Access) -> list[Finding]:
        databases = self._services.databases
        sources = [name for name in databases.readable(access) if name not in self._down]
        problems = []
        in_catalog = [text for name in sources for text in await problems_in_catalog(databases, access, name)]
        # A statement that several tools share is reported once.
        readers = {statement: tool.name for tool in self._tools(access) for statement in tool.reads}
        for statement, tool in readers.items():
            try:
                if statement.source not in self._down:
                    await self._reader(statement.source, access).compile(statement)
            except GateError as error:
                if not any(error.message in text for text in in_catalog):
                    place = self._config.place("roles", access.role_name or "", "tools")
                    problems.append(f"{place}: {tool} cannot run: {error.message} {error.hint}")
        return [*map(_problem, dict.fromkeys([*in_catalog, *problems])), *self._claims(access.role_name or "")]

    def _claims(self, role: str) -> Iterator[Finding]:
        for keys, identity in identities(self._config):
            for claim in claims_lacking(self._config, role, identity.claims) if identity.role == role else ():
                cause = f"{'.'.join(map(str, keys))} lacks the claim {claim}, which the role's rules read."
                yield _warning(f"{self._config.place(*keys)}: {cause} Add it under `claims`.")


class _SourceIsDownError(Exception):
    """Its own finding has said why."""


def _warning(text: str) -> Finding:
    return Finding("warning", "", text)


def _problem(text: str) -> Finding:
    return Finding("problem", "", text)
