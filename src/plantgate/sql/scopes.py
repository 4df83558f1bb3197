"""Works out what each name in a statement refers to.

One walk visits every node of the tree, so a table is found wherever it stands.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, takewhile

from sqlglot import exp

from plantgate.core.catalog import Column, Table
from plantgate.sql.parse import Parsed, span
from plantgate.sql.shape import refused
from plantgate.sql.spelling import spell
from plantgate.sql.tables import Tables

# More than any engine allows in a result. Stars in nested queries multiply.
_MOST_COLUMNS = 5000
_LONGEST_HINT = 600

Output = tuple["Relation", str] | None
"""The column of another relation that a result column merely repeats, if it does."""


@dataclass(eq=False)
class Cte:
    """`disputed` is set when it is named in a place, or a spelling, where an engine might read a table instead."""

    node: exp.CTE
    uses: list[exp.Table] = field(default_factory=list)
    disputed: bool = False


@dataclass(eq=False)
class Scope:
    """One SELECT, or one named join in parentheses."""

    node: exp.Expr
    relations: list["Relation"] = field(default_factory=list)
    aliases: dict[str, list[exp.Expr]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Sight:
    """The scopes that an expression can see, nearest first. From within FROM, it may see only part of one."""

    scope: Scope
    whole: bool
    outer: "Sight | None"

    def __iter__(self) -> Iterator["Sight"]:
        sight: Sight | None = self
        while sight:
            yield sight
            sight = sight.outer


@dataclass(eq=False)
class Relation:
    """One item of a FROM clause: a table, a query, or else a function."""

    names: "Names"
    scope: Scope
    node: exp.Expr
    name: str
    table: Table | None = None
    query: exp.Expr | None = None
    cte: Cte | None = None

    @cached_property
    def renamed(self) -> list[str]:
        """The names that a column list gives to the first columns."""
        lists = [self.names.listed(node) for node in (self.node, self.cte and self.cte.node) if node]
        return lists[0] + lists[-1][len(lists[0]) :]

    @cached_property
    def table_columns(self) -> dict[str, Column]:
        fold = self.names.parsed.text.engine.fold
        return {fold(column.name, True): column for column in self.table.columns} if self.table else {}

    @cached_property
    def columns(self) -> dict[str, Output]:
        """The columns that it is known to have."""
        if self.table:
            own: list[tuple[str, Output]] = [(name, None) for name in self.table_columns]
        else:
            own = self.names.outputs(self.query) if self.query else []
        if not self.renamed:
            found: dict[str, Output] = {}
            for name, output in own:
                found[name] = None if name in found else output
            return found
        return dict.fromkeys([*self.renamed, *(name for name, _ in own[len(self.renamed) :])])


class Names:
    """Raises if the statement reads a table that `tables` does not hold."""

    def __init__(self, parsed: Parsed, tables: Tables) -> None:
        self.parsed = parsed
        self.tables = tables
        self.nodes: list[exp.Expr] = []
        self.relations: list[Relation] = []
        self.ctes: list[Cte] = []
        self.columns: list[exp.Column] = []
        self.scopes: dict[int, Scope] = {}
        self._sights: dict[int, Sight | None] = {}
        self._outputs: dict[int, list[tuple[str, Output]]] = {}
        self._walk()

    def sight(self, column: exp.Column) -> Iterator[Sight]:
        return iter(self._sights.get(id(column)) or ())

    def owners(self, column: exp.Column, scope: Scope) -> list[Relation]:
        """The relations of one scope that a column names, or that have it if it names none."""
        if qualifier := column.args.get("table"):
            name = self.parsed.folded(qualifier)
            return [relation for relation in scope.relations if relation.name == name]
        name = self.parsed.folded(column.this)
        return [relation for relation in scope.relations if name in relation.columns]

    def local(self, node: exp.Expr) -> Output:
        """The column that an expression is, if it surely is one of its own SELECT's relations."""
        place = self._place(node)
        if place and isinstance(node, exp.Column) and self.parsed.text.engine.prefers_aliases:
            name = self.parsed.folded(node.parts[0])
            aliased = place[0].scope.aliases.get(name, ())
            if name in self._inner_aliases or any(self._place(value) != place for value in aliased):
                return None
            # Of two columns with one name, the first counts, and a function's or a query's may be unknown.
            earlier = takewhile(lambda relation: relation is not place[0], place[0].scope.relations)
            if not node.table and not all(relation.table for relation in earlier):
                return None
        return place

    @cached_property
    def _inner_aliases(self) -> set[str]:
        """The names given to values elsewhere than at the top of a select list: `WITH 1 AS x`, `f(1 AS x)`."""
        inner = (node for node in self.nodes if isinstance(node, exp.Alias) and not isinstance(node.parent, exp.Select))
        scalars = (node.args["alias"] for node in self.parsed.root.find_all(exp.CTE) if node.args.get("scalar"))
        subqueries = (
            node.args["alias"]
            for node in self.nodes
            if isinstance(node, exp.Subquery) and node.alias and not _stands_in_from(node)
        )
        given = [*(node.args["alias"] for node in inner), *scalars, *subqueries]
        return {self.parsed.folded(name.this if isinstance(name, exp.TableAlias) else name) for name in given}

    def _place(self, node: exp.Expr) -> Output:
        if not isinstance(node, exp.Column) or not (sight := self._sights.get(id(node))):
            return None
        name = self.parsed.folded(node.this)
        owners = self.owners(node, sight.scope)
        return (owners[0], name) if len(owners) == 1 and name in owners[0].columns else None

    def listed(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else []
        if isinstance(node, exp.Unnest) and isinstance(ordinal := node.args.get("offset"), exp.Identifier):
            columns = [*columns, ordinal]
        return [self.parsed.folded(name.this if isinstance(name, exp.ColumnDef) else name) for name in columns]

    def outputs(self, query: exp.Expr) -> list[tuple[str, Output]]:
        if id(query) not in self._outputs:
            self._outputs[id(query)] = []  # What a query sees of itself, if it is recursive.
            self._outputs[id(query)] = self._work_out_outputs(query)
        return self._outputs[id(query)]

    def _work_out_outputs(self, query: exp.Expr) -> list[tuple[str, Output]]:
        first = query
        while isinstance(first, exp.SetOperation | exp.Subquery) and id(first) not in self.scopes:
            first = first.this
        if isinstance(first, exp.Values):
            return [(f"column{number}", None) for number in range(1, len(first.expressions[0].expressions) + 1)]
        if not (scope := self.scopes.get(id(first))):
            return []
        items = first.expressions if isinstance(first, exp.Select) else [exp.Star()]
        outputs = list(islice((output for item in items for output in self._item_outputs(item, scope)), _MOST_COLUMNS))
        return outputs if first is query and isinstance(first, exp.Select) else [(name, None) for name, _ in outputs]

    def _item_outputs(self, item: exp.Expr, scope: Scope) -> list[tuple[str, Output]]:
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            relations = self.owners(item, scope) if isinstance(item, exp.Column) else scope.relations
            altered = any(star.args.values())
            return [(name, None if altered else (owner, name)) for owner in relations for name in owner.columns]
        if isinstance(item, exp.Alias):
            return [(self.parsed.folded(item.args["alias"]), self.local(item.this))]
        named = item
        while isinstance(named, exp.Cast | exp.Paren | exp.Window | exp.Filter | exp.WithinGroup | exp.Bracket):
            named = named.this
        if isinstance(named, exp.Column):
            return [(self.parsed.folded(named.this), self.local(item))]
        # PostgreSQL names a call's column after the function.
        first = self.parsed.index_at[place[0]] if (place := span(item)) else -2
        is_call = isinstance(named, exp.Func) and self.parsed.text.token(first + 1).word == "("
        return [(self.parsed.text.token(first).word if is_call else "", None)]

    def _walk(self) -> None:
        # With each node: the CTEs in reach and whether each is surely so, and the scopes in sight.
        stack: list[tuple[exp.Expr, Mapping[str, tuple[Cte, bool]], Sight | None]] = [(self.parsed.root, {}, None)]
        while stack:
            node, ctes, sight = stack.pop()
            self.nodes.append(node)
            if isinstance(node, exp.Column) and not self.parsed.parameter(node):
                self.columns.append(node)
                self._sights[id(node)] = sight
            elif (isinstance(node, exp.Table) and node.arg_key != "indexed") or _stands_in_from(node):
                self._add_relation(node, ctes, sight)
            children = []
            if isinstance(with_ := node.args.get("with_"), exp.With):
                self.nodes.append(with_)
                ctes, bodies = self._define(with_, ctes)
                children += [(body, reach, sight) for body, reach in bodies]
            from_sight = sight
            if isinstance(node, exp.Select) or _is_named_join(node):
                scope = self.scopes[id(node)] = Scope(node)
                for item in node.expressions:
                    if isinstance(item, exp.Alias):
                        scope.aliases.setdefault(self.parsed.folded(item.args["alias"]), []).append(item.this)
                sight, from_sight = Sight(scope, True, sight), Sight(scope, False, sight)
            for child in node.iter_expressions():
                if child is not with_:
                    in_from = child.arg_key in ("from_", "joins", "laterals") or not isinstance(node, exp.Select)
                    children.append((child, ctes, from_sight if in_from else sight))
            stack += reversed(children)

    def _define(
        self, with_: exp.With, outer: Mapping[str, tuple[Cte, bool]]
    ) -> tuple[dict[str, tuple[Cte, bool]], list[tuple[exp.Expr, Mapping[str, tuple[Cte, bool]]]]]:
        """The CTEs in reach after a WITH, and those in reach of each part of it."""
        # ClickHouse's `WITH 1 AS x` names a value, not a table.
        own = {id(node): Cte(node) for node in with_.expressions if not node.args.get("scalar")}
        names = {key: self.parsed.folded(cte.node.args["alias"].this) for key, cte in own.items()}
        self.ctes += own.values()
        reach = dict(outer)
        if with_.args.get("recursive") or self.parsed.text.engine.implicit_recursion:
            reach |= {names[key]: (cte, False) for key, cte in own.items()}
        parts: list[tuple[exp.Expr, Mapping[str, tuple[Cte, bool]]]] = []
        for part in with_.iter_expressions():
            parts.append((part, reach))
            if id(part) in own:
                reach = reach | {names[id(part)]: (own[id(part)], True)}
        return reach, parts

    def _add_relation(self, node: exp.Expr, ctes: Mapping[str, tuple[Cte, bool]], sight: Sight | None) -> None:
        parsed = self.parsed
        scope = sight.scope if sight else Scope(node)
        alias = node.args.get("alias")
        relation = Relation(self, scope, node, parsed.folded(alias.this if alias else node.this))
        if isinstance(node, exp.Table) and not _is_function(node):
            if not all(isinstance(part, exp.Identifier) for part in node.parts) or not node.parts:
                raise refused("This way to name a table", "Write a name that list_tables gives.")
            name = parsed.folded(node.this)
            if len(node.parts) == 1 and name in ctes:
                cte, sure = ctes[name]
                cte.uses.append(node)
                cte.disputed |= not sure or parsed.name(node.this) != parsed.name(cte.node.args["alias"].this)
                relation.cte, relation.query = cte, cte.node.this
            elif _as_written(parsed, node).lower() not in parsed.text.engine.bare_tables:
                relation.table = self.tables.find(table_name(parsed, node))
        elif _is_named_join(node) or isinstance(node, exp.Values):
            relation.query = node
        elif isinstance(node.this, exp.Query | exp.Values):
            relation.query = node.this.this if isinstance(node, exp.Lateral) else node.this
        scope.relations.append(relation)
        self.relations.append(relation)


def columns_hint(relations: Iterable[Relation]) -> str:
    """The visible columns of the tables among them, which spares a model the call to describe_table."""
    listed = {
        table.name: ", ".join(spell(column.name, relation.names.parsed.text.engine.dialect) for column in table.columns)
        for relation in relations
        if (table := relation.table)
    }
    hint = " ".join(f"{name} has: {columns}." for name, columns in listed.items())
    return hint if 0 < len(hint) <= _LONGEST_HINT else "Use describe_table to see the columns."


def table_name(parsed: Parsed, node: exp.Table) -> list[tuple[str, bool]]:
    parts = [(parsed.name(part), parsed.token(part).kind != "word") for part in node.parts]
    skips_schema = node.args.get("catalog") and not node.args.get("db")
    return [parts[0], ("", False), *parts[1:]] if skips_schema else parts


def _as_written(parsed: Parsed, node: exp.Table) -> str:
    return parsed.text.sql[parsed.token(node.parts[0]).start : parsed.token(node.this).end]


def _is_function(node: exp.Table) -> bool:
    return bool(node.args.get("rows_from")) or isinstance(node.this, exp.Func)


def _stands_in_from(node: exp.Expr) -> bool:
    if node.arg_key != "this" or (isinstance(node, exp.Final) and isinstance(node.this, exp.Table)):
        return False
    parent = node.parent
    while isinstance(parent, exp.Subquery) and not parent.alias and node.alias:
        parent = parent.parent
    return isinstance(parent, exp.From | exp.Join) and not (_is_join(node) and not node.alias)


def _is_join(node: exp.Expr) -> bool:
    return isinstance(node, exp.Subquery) and (isinstance(node.this, exp.Table) or bool(node.this.alias))


def _is_named_join(node: exp.Expr) -> bool:
    return _is_join(node) and bool(node.alias)
