"""The values that rules need: the caller's claims, and the ids of the caller's assets."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Protocol

from plantgate.core.caller import Caller
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Rows, ValueType
from plantgate.policy.access import Access
from plantgate.reading.databases import Databases, off_loop
from plantgate.reading.statement import Author, Statement
from plantgate.sql.dialects.engine import Converted
from plantgate.sql.plan import VISIBLE_ASSETS, AssetsUse, BrokenRuleError, ClaimUse
from plantgate.sql.template import Slot
from plantgate.sql.values import all_converted, converted

MAX_VISIBLE_ASSETS = 1_000_000
_CONVERTIBLE = ("text", "integer")


class ClaimError(GateError):
    """The caller's claims do not fit the role's rules."""


class Read(Protocol):
    async def __call__(self, statement: Statement, values: Mapping[str, object], *, rows: int) -> Rows: ...


def claim_value(caller: Caller, use: ClaimUse) -> object:
    claim = caller.claims.get(use.claim)
    if claim is None:
        raise ClaimError(
            Code.REFUSED,
            f"This role needs the claim {use.claim}, which the caller lacks.",
            f"Sign in with a token or key that has it. Locally, pass --claim {use.claim}=VALUE.",
        )
    values: list[object] = list(claim) if isinstance(claim, list | tuple) else [claim]
    if use.takes_list:
        return _as_type(values, use.type)
    if len(values) != 1:
        raise ClaimError(
            Code.REFUSED,
            f"This role needs one value for the claim {use.claim}, and the caller has {len(values)}.",
            f"The operator can accept a list by writing the rule as `column in :{use.claim}`.",
        )
    return converted(values[0], use.type)


def _as_type(values: list[object], column: ValueType) -> list[object]:
    if column not in _CONVERTIBLE:
        return [value for value in values if value is not None]
    return Converted(all_converted(values, column))


class VisibleAssets:
    """Asks the assets' own source on every call, so that an asset which changes hands is hidden at once."""

    def __init__(self, databases: Databases, access: Access, read: Read) -> None:
        self._databases = databases
        self._access = access
        self._read = read
        self._found: dict[tuple[object, ...] | None, list[object]] = {}

    async def ids(self, use: AssetsUse, values: Mapping[str, object]) -> list[object]:
        if use.among is not None and use.type in _CONVERTIBLE:
            asked = set(_spread(use.among, values)) - {None}
            found = await self._ids(tuple(_as_type(list(asked), use.type)), use.type)
            # An id that was not found may yet match a visible one, by a collation that ignores case.
            if len(set(found)) == len(asked):
                return found
        return await self._ids(None, use.type)

    async def _ids(self, among: tuple[object, ...] | None, column: ValueType) -> list[object]:
        if among not in self._found:
            self._found[among] = await self._fetch(among)
        return _as_type(self._found[among], column)

    async def _fetch(self, among: tuple[object, ...] | None) -> list[object]:
        databases, mapping = self._databases, self._databases.config.plant.assets
        if mapping is None:
            raise BrokenRuleError(f"A rule uses :{VISIBLE_ASSETS}, but the config has no `plant.assets`.")
        snapshot = await databases.catalogs(mapping.source).current()
        if self._access not in snapshot.asset_queries:
            snapshot.asset_queries[self._access] = await off_loop(
                lambda: databases.compiler(mapping.source, snapshot, self._access).asset_queries()
            )
        queries = snapshot.asset_queries[self._access]
        values = {} if among is None else {"ids": _as_type(list(among), queries.id_type)}
        statement = Statement(mapping.source, queries.every if among is None else queries.among, Author.PLANT)
        found = await self._read(statement, values, rows=MAX_VISIBLE_ASSETS)
        if found.more:
            raise GateError(
                Code.REFUSED,
                f"This caller sees more than {MAX_VISIBLE_ASSETS:,} assets, too many to carry to another source.",
                "Name the assets in the query, with = or IN.",
            )
        return list(map(itemgetter(0), found.rows))


def _spread(choices: tuple[object, ...], values: Mapping[str, object]) -> list[object]:
    spread: list[object] = []
    for choice in choices:
        value = values.get(choice.name) if isinstance(choice, Slot) else choice
        spread += value if isinstance(value, list | tuple) else [value]
    return spread
