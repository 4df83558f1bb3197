"""Checks a statement for one role, and applies the role's rules to it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from plantgate.core.catalog import Catalog, Column, Table
from plantgate.core.query import ValueType
from plantgate.policy.view import Restriction, View
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.fields import check_fields
from plantgate.sql.guard import check_constructs, check_nothing_is_missed
from plantgate.sql.nesting import as_subquery
from plantgate.sql.parse import Parsed, parse
from plantgate.sql.phrases import phrases_of
from plantgate.sql.plan import AssetQueries, Attempt, BrokenRuleError, Plan
from plantgate.sql.planning import Planning
from plantgate.sql.pushdown import origin
from plantgate.sql.rules import Rule, compile_rule
from plantgate.sql.scopes import Names
from plantgate.sql.shape import callers_read, check_is_read, too_deep
from plantgate.sql.tables import Tables
from plantgate.sql.tokens import split
from plantgate.sql.values import Kind

_LARGE_TABLE = 10_000


@dataclass(eq=False)
class Compiler:
    """For one role and one reading of one source's catalog. `assets_sql` is the assets mapping, if it is here."""

    engine: Engine
    catalog: Catalog
    view: View
    functions: Collection[str] = ()
    assets_sql: str = ""
    _rules: dict[tuple[str, str], Rule] = field(default_factory=dict)
    _assets: dict[Attempt, Plan] = field(default_factory=dict)

    @cached_property
    def visible(self) -> Tables:
        return Tables(self.view.catalog, self.engine)

    @cached_property
    def whole(self) -> Tables:
        return Tables(self.catalog, self.engine) if self.is_partial else self.visible

    @property
    def is_partial(self) -> bool:
        return self.view.catalog is not self.catalog

    def callers(self, sql: str, *, may_explain: bool, rows: int, attempt: Attempt = "usual") -> Plan:
        text = callers_read(sql, self.engine, may_explain=may_explain)
        try:
            parsed = parse(text)
            check_constructs(parsed, self.visible, self.functions)
            names = self._names(parsed)
            if self.engine.fields_call_functions:
                check_fields(names)
            return Planning(self, names, {}, fenced=True, attempt=attempt).plan(_limit(names, rows + 1))
        except RecursionError:
            raise too_deep() from None

    def operators(self, sql: str, kinds: Mapping[str, Kind], *, fenced: bool, attempt: Attempt = "usual") -> Plan:
        return Planning(self, self._operators_names(sql), kinds, fenced, attempt).plan()

    def rule(self, restriction: Restriction) -> Rule:
        table = restriction.table
        key = (table.schema, table.name)
        if key not in self._rules:
            try:
                assert restriction.where is not None
                self._rules[key] = compile_rule(restriction.where, table, self.whole)
            except BrokenRuleError as error:
                raise BrokenRuleError(f"The `where` for {table.name} cannot be applied. {error}") from None
        return self._rules[key]

    def broken_rules(self) -> list[str]:
        found = []
        for restriction in self.view.restrictions.values():
            try:
                if restriction.where is not None:
                    self.rule(restriction)
            except BrokenRuleError as error:
                found.append(str(error))
        return found

    @cached_property
    def asset_id(self) -> tuple[Table, Column] | None:
        """The column that the mapping's `id` is, unless it is computed."""
        names = self._operators_names(self.assets_sql)
        place = dict(names.outputs(names.parsed.root)).get("id")
        source = origin(names, place) if place else None
        return (source[0].table, source[1]) if source and source[0].table else None

    @property
    def asset_id_type(self) -> ValueType:
        return self.asset_id[1].type if self.asset_id else "unknown"

    def assets(self, attempt: Attempt = "usual") -> Plan:
        """The role's assets, to be written into a rule."""
        if attempt not in self._assets:
            names = self._operators_names("".join(self._assets_parts))
            self._assets[attempt] = Planning(self, names, {}, fenced=False, attempt=attempt, lists_assets=True).plan()
        return self._assets[attempt]

    def can_nest_assets(self, column: ValueType) -> bool:
        """Whether a rule can hold the mapping itself. A name that is no column might be one of the caller's there."""
        if not self.assets_sql or self.assets().strangers or self._assets_parts[0]:
            return False
        return self.asset_id_type == column and (column != "unknown" or self.engine.comparisons_never_fail)

    def asset_queries(self) -> AssetQueries:
        """For a rule that cannot hold the mapping itself."""
        # Compiling the mapping refuses one that would need these very queries.
        self.assets()
        every = "{}SELECT a.id FROM ({}) AS a".format(*self._assets_parts)
        if self.asset_id_type in ("text", "integer"):
            return AssetQueries(every, f"{every} WHERE a.id IN :ids", self.asset_id_type)
        as_text = phrases_of(self.engine.dialect).text.format("a.id")
        return AssetQueries(every, f"{every} WHERE {as_text} IN :ids", "text")

    @cached_property
    def _assets_parts(self) -> tuple[str, str]:
        return as_subquery(split(self.assets_sql, self.engine), nests_with=phrases_of(self.engine.dialect).nests_with)

    def _operators_names(self, sql: str) -> Names:
        text = split(sql, self.engine)
        check_is_read(text)
        return self._names(parse(text))

    def _names(self, parsed: Parsed) -> Names:
        check_nothing_is_missed(parsed)
        return Names(parsed, self.visible)


def _limit(names: Names, rows: int) -> str:
    """A limit lets the engine keep only the top of a sort. On small tables it would only reorder ties."""
    root, text = names.parsed.root, names.parsed.text
    is_large = any(
        table.kind == "view" if table.row_estimate is None else table.row_estimate > _LARGE_TABLE
        for relation in names.relations
        if (table := relation.table)
    )
    last = root.expression if isinstance(root, exp.SetOperation) else root
    is_open = isinstance(last, exp.Select) and not any(
        node.args.get(key) for node in (root, last) for key in ("limit", "offset", "for_")
    )
    is_whole_text = not text.sql[: text.tokens[0].start].strip()
    has_own = any(token.word in ("limit", "fetch") for token in text.tokens[-2:])
    if text.engine.limit and is_large and is_open and is_whole_text and not has_own:
        return " " + text.engine.limit.format(rows=rows)
    return ""


def tables_read(sql: str, engine: Engine) -> list[list[str]]:
    """The dotted names of the tables that a statement reads. Needs no catalog."""
    text = split(sql, engine)
    check_is_read(text)
    tables = _AnyTable(Catalog((), ()), engine)
    Names(parse(text), tables)
    return tables.asked


class _AnyTable(Tables):
    def __init__(self, catalog: Catalog, engine: Engine) -> None:
        super().__init__(catalog, engine)
        self.asked: list[list[str]] = []

    def find(self, parts: list[tuple[str, bool]]) -> Table:
        self.asked.append([name for name, _ in parts])
        return Table("", parts[-1][0], "table", ())
