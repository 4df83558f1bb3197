"""Puts a filtered, masked relation in the place of each table that has a rule."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from plantgate.core.catalog import Column, Table
from plantgate.core.suggest import did_you_mean
from plantgate.sql import rewrite
from plantgate.sql.conditions import Condition, Conditions
from plantgate.sql.plan import RESERVED_PREFIX, VISIBLE_ASSETS, AssetsUse, Attempt, BrokenRuleError, ClaimUse, Plan
from plantgate.sql.pushdown import Alternatives, cannot_fail, computes, conditions_by_table, is_computed
from plantgate.sql.rules import ROW, AssetTest, Rule
from plantgate.sql.scopes import Names, Relation, columns_hint
from plantgate.sql.spelling import spell
from plantgate.sql.template import Edit, Piece, Slot, Template, parameter_edits, splice
from plantgate.sql.values import Kind

if TYPE_CHECKING:
    from plantgate.sql.compiler import Compiler


class Planning:
    def __init__(
        self,
        compiler: "Compiler",
        names: Names,
        kinds: Mapping[str, Kind],
        fenced: bool,
        attempt: Attempt,
        lists_assets: bool = False,
    ) -> None:
        self.compiler = compiler
        self.engine = compiler.engine
        self.names = names
        self.attempt = attempt
        self.lists_assets = lists_assets
        self.parameters = parameter_edits(names.parsed.text)
        self.conditions = Conditions(names.parsed, self.parameters, kinds)
        restrictions = compiler.view.restrictions
        self.restricted = {
            relation: restrictions[table.schema, table.name]
            for relation in names.relations
            if (table := relation.table) and (table.schema, table.name) in restrictions
        }
        is_filtered = any(restriction.where is not None for restriction in self.restricted.values())
        self.fenced = is_filtered and (attempt == "careful" or (fenced and not cannot_fail(names, self.conditions)))
        self.touches_hidden = any(map(is_computed, self.restricted)) or (is_filtered and not fenced and computes(names))
        self.asked = conditions_by_table(names, self.conditions) if is_filtered else {}
        self.claims: dict[str, ClaimUse] = {}
        self.assets: list[AssetsUse] = []

    def plan(self, ending: str = "") -> Plan:
        names, text = self.names, self.names.parsed.text
        edits = self._edits()
        if self.engine.names_columns_by_text:
            edits += rewrite.keep_column_names(names, edits)
        pieces = [*splice(text, [*edits, *self.parameters.values()]), ending]
        template = Template(self.engine, pieces, text.fingerprint)
        claims = list(self.claims.values())
        return Plan(template, claims, self.assets, bool(self.restricted), _strangers(names), self.touches_hidden)

    def _edits(self) -> list[Edit]:
        names, compiler = self.names, self.compiler
        edits = []
        for number, cte in enumerate(names.ctes):
            if cte.disputed or compiler.is_partial:
                edits += rewrite.rename_cte(names, cte, number)
        for relation in names.relations:
            if relation in self.restricted:
                edits += rewrite.replace_table(names, relation, partial(self._query, relation))
            elif relation.table and self._could_be_mistaken(relation.table):
                edits.append(rewrite.qualify(names, relation))
        if self.restricted:
            edits += rewrite.drop_schemas(names, self.restricted)
            edits += rewrite.merge_prewheres(names, self.restricted)
            if self.engine.groups_by_key:
                edits += rewrite.widen_groups(names, self.restricted)
        return edits

    def _could_be_mistaken(self, table: Table) -> bool:
        """Whether the engine might find a hidden table, or one of its own, under the bare name."""
        return self.compiler.is_partial or table.name.lower().startswith("pg_")

    def _query(self, relation: Relation, before: str, after: str) -> list[Piece]:
        """The rows and columns of one table that the role may see."""
        engine, restriction = self.engine, self.restricted[relation]
        items = []
        for column in relation.table_columns.values():
            value = f"{ROW}.{engine.quote(column.name)}"
            if column.name in restriction.masked:
                value = (engine.masked_text if column.type == "text" else engine.masked_value).format(column=value)
            elif self.fenced:
                value = engine.fenced_column(value, column.declared_type)
            items.append(f"{value} AS {engine.quote(column.name)}")
        if not items:
            raise BrokenRuleError(f"The rule for {restriction.table.name} hides every column. Take the table out.")
        rest: list[Piece] = [f"{before}{self.compiler.whole.qualified(restriction.table)} AS {ROW}{after}"]
        form = "SELECT {columns} FROM {rest}"
        if self.attempt == "empty":
            rest.append(" WHERE 1 = 0")
        elif restriction.where is not None:
            asked = [
                alternatives
                for alternatives in self.asked.get(relation, ())
                if not any(column.name in restriction.masked for column, _ in alternatives)
            ]
            rest += [" WHERE ", *self._rule(self.compiler.rule(restriction), asked, restriction.table)]
            if self.fenced:
                form = engine.fence
                if not (self.attempt == "careful" and is_computed(relation)):
                    rest += self._copies(asked)
        opening, closing = form.split("{rest}")
        return [opening.replace("{columns}", ", ".join(items)), *rest, closing]

    def _copies(self, asked: list[Alternatives]) -> list[Piece]:
        pieces: list[Piece] = []
        for alternatives in asked:
            if all(self.conditions.is_safe(condition, column) for column, condition in alternatives):
                for index, (column, condition) in enumerate(alternatives):
                    pieces += [
                        " OR " if index else " AND (",
                        f"{ROW}.{self.engine.quote(column.name)}",
                        *condition.rest,
                    ]
                pieces.append(")")
        return pieces

    def _rule(self, rule: Rule, asked: list[Alternatives], table: Table) -> list[Piece]:
        self.touches_hidden |= rule.computes
        pieces: list[Piece] = []
        for piece in rule.pieces:
            use = rule.slots[piece.name] if isinstance(piece, Slot) else None
            if isinstance(use, AssetTest):
                pieces += self._visible_assets(use, asked, table)
                continue
            if use:
                self.claims[use.slot] = use
            pieces.append(piece)
        return pieces

    def _choice(self, test: AssetTest, asked: list[Alternatives]) -> Condition | None:
        """The statement's own condition that names the assets it is about, which spares listing them all."""
        for (column, condition), *others in asked:
            is_tested = test.column is not None and column.name == test.column.name and not others
            if is_tested and condition.choices and (not self.fenced or self.conditions.is_safe(condition, column)):
                return condition
        return None

    def _visible_assets(self, test: AssetTest, asked: list[Alternatives], table: Table) -> list[Piece]:
        compiler, choice = self.compiler, self._choice(test, asked)
        if self.lists_assets:
            raise BrokenRuleError(f"A table of `plant.assets` cannot itself be ruled by :{VISIBLE_ASSETS}.")
        if not compiler.can_nest_assets(test.type):
            use = AssetsUse(f"{VISIBLE_ASSETS}:{len(self.assets)}", test.type, choice.choices if choice else None)
            self.assets.append(use)
            return [Slot(use.slot, "not in" if test.negated else "in")]
        mapping = compiler.assets(self.attempt)
        self.claims |= {use.slot: use for use in mapping.claims}
        self.touches_hidden |= mapping.touches_hidden
        assets = f"{RESERVED_PREFIX}_assets"
        ids: list[Piece] = [f"{assets}.id FROM (", *mapping.template.pieces, f") AS {assets}"]
        if choice and choice.rest[0] == " = ":
            # One value is worked out once, where a list would be joined to every row.
            return ["= (SELECT DISTINCT ", *ids, f" WHERE {assets}.id", *choice.rest, ")"]
        if choice:
            ids += [f" WHERE {assets}.id", *choice.rest]
        elif test.column and self._is_lookup(table, asked):
            ids.append(f" WHERE {assets}.id = {ROW}.{self.engine.quote(test.column.name)}")
        return ["NOT IN (SELECT " if test.negated else "IN (SELECT ", *ids, ")"]

    def _is_lookup(self, table: Table, asked: list[Alternatives]) -> bool:
        """Whether an index leaves so few rows that each one's asset is better looked up than all assets listed."""
        id_column = self.compiler.asset_id
        if not self.engine.lists_subqueries_whole or not id_column or not _leads_an_index(*id_column):
            return False
        return any(
            all(condition.choices and _leads_an_index(table, column) for column, condition in alternatives)
            for alternatives in asked
        )


def _leads_an_index(table: Table, column: Column) -> bool:
    key = tuple(each.name for each in table.columns if each.primary_key)
    return key == (column.name,) or any(index[:1] == (column.name,) for index in table.indexes)


def _strangers(names: Names) -> dict[str, str]:
    parsed, engine = names.parsed, names.parsed.text.engine
    columns = {name: column for relation in names.relations for name, column in relation.table_columns.items()}
    defined = {parsed.folded(node) for node in names.nodes if node.arg_key in ("alias", "columns")}
    defined |= {relation.name for relation in names.relations}
    unknown = {
        parsed.name(column.this)
        for column in names.columns
        if not column.is_star and (name := parsed.folded(column.this)) not in columns and name not in defined
    }
    aliases = {alias for scope in names.scopes.values() for alias in scope.aliases} - columns.keys()
    known = [spell(name, engine.dialect) for name in (*(column.name for column in columns.values()), *sorted(aliases))]
    otherwise = columns_hint(names.relations) if unknown else ""
    return {name.casefold(): did_you_mean(name[:200], known, otherwise) for name in sorted(unknown)[:10]}
