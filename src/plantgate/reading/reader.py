"""Governed reads, as one caller, under one deadline."""

import logging
import re
from collections.abc import Mapping

from plantgate.core.caller import Caller
from plantgate.core.catalog import Catalog
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Budget, Rows
from plantgate.core.suggest import did_you_mean
from plantgate.policy.access import Access
from plantgate.reading.bindings import VisibleAssets, claim_value
from plantgate.reading.catalogs import Snapshot
from plantgate.reading.databases import Databases, off_loop
from plantgate.reading.statement import Author, Statement
from plantgate.sql.plan import RESERVED_PREFIX, Attempt, BrokenRuleError, Plan
from plantgate.sql.tables import UnknownNameError
from plantgate.sql.template import as_written
from plantgate.sql.tokens import split

__all__ = ["Author", "Databases", "Reader", "Statement"]

log = logging.getLogger(__name__)

_ASK_THE_OPERATOR = "Tell the operator: `plantgate check` names the cause."
_QUOTED_QUERY = re.compile(r"\s*\bLINE \d+:.*", re.DOTALL)
# Engines set a value off with a quote, a colon or a bracket, unless it is a number.
_BEFORE_ANY_VALUE = re.compile(r"(The query failed: )?([A-Za-z ]+ Error: )?[A-Za-z /,-]*")


class Reader:
    def __init__(self, databases: Databases, caller: Caller, access: Access, deadline: float) -> None:
        self.databases = databases
        self.caller = caller
        self.access = access
        self.deadline = deadline
        self.fingerprints: list[str] = []
        self._assets: VisibleAssets | None = None

    async def read(
        self, statement: Statement, values: Mapping[str, object] | None = None, *, rows: int | None = None
    ) -> Rows:
        """With no `rows`, the caller's row and byte limits apply. With it, up to that many come back whole."""
        limits = self.access.limits
        budget = Budget(self.deadline, limits.rows, limits.bytes) if rows is None else Budget(self.deadline, rows)
        try:
            return await self._read(statement, values or {}, budget, may_retry=True)
        except BrokenRuleError as error:
            log.error("Role %s: %s", self.access.role_name, error)
            raise GateError(Code.REFUSED, "A rule of this role cannot be applied.", _ASK_THE_OPERATOR) from None

    async def compile(self, statement: Statement) -> None:
        """Checks a statement for this role and runs nothing. Its errors are for the operator's eyes."""
        try:
            await self._plan(statement, {}, self.access.limits.rows)
        except BrokenRuleError as error:
            raise GateError(Code.REFUSED, str(error), "Mend the role's rule.") from None

    async def write(self, source: str, sql: str, values: Mapping[str, object]) -> int:
        """An action's own statement, on a writable source."""
        if not self.databases.config.sources[source].writable:
            raise GateError(Code.REFUSED, f"Source {source} is not writable.", "Use a source with `writable: true`.")
        query = as_written(split(sql, self.databases.engines[source])).bind(values)
        self.fingerprints.append(query.fingerprint)
        return await self.databases.source(source).write(query, self.deadline)

    async def catalog(self, source: str, *, fresh: bool = False) -> Catalog:
        """Only the tables, columns, references and estimates that this caller may know of."""
        self._check_readable(source)
        keeper = self.databases.catalogs(source)
        snapshot = await (keeper.fresh() if fresh else keeper.current())
        view = snapshot.views.get(self.access) or await off_loop(
            lambda: self.databases.view(source, snapshot, self.access)
        )
        return view.catalog

    def sql_sources(self) -> list[str]:
        """The readable SQL sources in which this caller is granted anything."""
        return list(self.databases.readable(self.access))

    def _check_readable(self, source: str) -> None:
        if source not in (sources := self.databases.readable(self.access)):
            known = f"The SQL sources are: {', '.join(sources) or 'none'}."
            raise GateError(Code.NOT_FOUND, f"No SQL source {source}.", did_you_mean(source, sources, known))

    async def _read(
        self, statement: Statement, values: Mapping[str, object], budget: Budget, *, may_retry: bool
    ) -> Rows:
        plan, snapshot = await self._plan(statement, values, budget.rows)
        try:
            return await self._run(statement, plan, values, budget)
        except GateError as error:
            if error.code is not Code.QUERY_FAILED or not snapshot:
                raise
            failure = error
        # A rule's relation lists its table's columns, so it goes stale when they change.
        may_be_stale = may_retry and plan.restricted and (plan.strangers or RESERVED_PREFIX in failure.message)
        if may_be_stale and await self.databases.catalogs(statement.source).fresh() is not snapshot:
            return await self._read(statement, values, budget, may_retry=False)
        if plan.touches_hidden and f"{RESERVED_PREFIX}_row" not in failure.message:
            outcome = await self._read_carefully(statement, snapshot, values, budget)
            if isinstance(outcome, Rows):
                return outcome
            failure = outcome
        raise _for_the_caller(failure, statement, plan)

    async def _read_carefully(
        self, statement: Statement, snapshot: Snapshot, values: Mapping[str, object], budget: Budget
    ) -> Rows | GateError:
        """After a failure that may be a hidden row's: the rows after all, or else an error that quotes none."""

        async def run(attempt: Attempt) -> Rows | GateError:
            plan = await self.databases.plan(statement, snapshot, self.access, values, budget.rows, attempt)
            try:
                return await self._run(statement, plan, values, budget)
            except GateError as error:
                if error.code is not Code.QUERY_FAILED:
                    raise
                return error

        if isinstance(mistake := await run("empty"), GateError):
            return mistake
        if isinstance(outcome := await run("careful"), Rows):
            return outcome
        hint = "It failed on a stored value, which is not shown. Check the query's casts, or tell the operator."
        return GateError(Code.QUERY_FAILED, _without_values(outcome), hint)

    async def _plan(
        self, statement: Statement, values: Mapping[str, object], rows: int
    ) -> tuple[Plan, Snapshot | None]:
        databases, source = self.databases, statement.source
        if statement.author is Author.CALLER:
            self._check_readable(source)
            await databases.source(source).admit_free_sql()
        elif databases.readable(self.access).get(source):
            return databases.trusted_plan(statement), None
        elif source not in databases.engines or databases.config.sources[source].writable:
            self._check_readable(source)
        keeper = databases.catalogs(source)
        snapshot = await keeper.current()
        try:
            return await databases.plan(statement, snapshot, self.access, values, rows), snapshot
        except (UnknownNameError, BrokenRuleError):
            if (fresh := await keeper.fresh()) is snapshot:
                raise
        return await databases.plan(statement, fresh, self.access, values, rows), fresh

    async def _run(self, statement: Statement, plan: Plan, values: Mapping[str, object], budget: Budget) -> Rows:
        if plan.claims or plan.assets:
            values = {**values, **{use.slot: claim_value(self.caller, use) for use in plan.claims}}
            for use in plan.assets:
                self._assets = self._assets or VisibleAssets(self.databases, self.access, self.read)
                values[use.slot] = await self._assets.ids(use, values)
        query = plan.template.bind(values)
        self.fingerprints.append(query.fingerprint)
        rows = await self.databases.source(statement.source).fetch(query, budget)
        if plan.restricted:
            # They may count or quote what the role cannot see.
            rows.notes = ()
        return rows


def _without_values(error: GateError) -> str:
    if unknown := error.details.get("unknown_column"):
        return f"The query failed: no column {unknown}."
    match = _BEFORE_ANY_VALUE.match(error.message)
    return f"{match[0].rstrip(' :,-') if match else ''}."


def _for_the_caller(error: GateError, statement: Statement, plan: Plan) -> GateError:
    """An engine's error with a hint that helps to mend the query, and with nothing that a rule hides."""
    message, hint = error.message, error.hint
    if plan.restricted:
        message, hint = _QUOTED_QUERY.sub("", message), _QUOTED_QUERY.sub("", hint)
        # It would show the operator's SQL, which the caller cannot mend.
        if statement.author is Author.PLANT or f"{RESERVED_PREFIX}_row" in message + hint:
            log.warning("A restricted role's query on %s: %s", statement.source, _without_values(error))
            return GateError(Code.QUERY_FAILED, f"The query failed on source {statement.source}.", _ASK_THE_OPERATOR)
    unknown = str(error.details.get("unknown_column", "")).casefold()
    return GateError(Code.QUERY_FAILED, message, plan.strangers.get(unknown, hint))
