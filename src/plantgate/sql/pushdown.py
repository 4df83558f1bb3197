"""Finds what a statement asks of each table that may safely be asked before a rule has dropped any row.

A fence keeps the caller's expressions off hidden rows, and with them the conditions that an index needs.
Those that cannot fail are traced to their table, to be repeated inside the fence.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from sqlglot import exp

from plantgate.core.catalog import Column
from plantgate.sql.conditions import Condition, Conditions
from plantgate.sql.dialects.engine import words
from plantgate.sql.scopes import Names, Relation, Scope

Place = tuple[Relation, str]
Alternatives = list[tuple[Column, Condition]]
"""Conditions on one table, of which a row must meet at least one."""

_MOST_CONDITIONS = 40
_FILTERS_FIRST = {"with_", "expressions", "from_", "joins", "where", "order"}
_PLAIN_AGGREGATES = words("avg count max min sum")
# SQLite and MySQL let a bare column stand beside these, with no GROUP BY.
_AGGREGATE_PREFIXES = (
    *_PLAIN_AGGREGATES, "total", "group_", "string_agg", "json_group", "jsonb_group", "json_arrayagg", "json_objectagg",
    "std", "var", "bit_", "median", "percentile",
)  # fmt: skip


def conditions_by_table(names: Names, conditions: Conditions) -> dict[Relation, list[Alternatives]]:
    found: dict[Relation, list[Alternatives]] = defaultdict(list)
    for scope in names.scopes.values():
        if not _joins_plainly(scope):
            continue
        padded = _padded(names, scope)
        conjuncts = [
            (node, only)
            for node, only in islice(_conjuncts(scope), _MOST_CONDITIONS)
            if only or not padded or not _reads_any(names, node, padded)
        ]
        equal = _equalities(names, conjuncts)
        for node, only in conjuncts:
            options = [conditions.read(option) for option in _operands(node, exp.Or)]
            located = [(place, each) for each in options if each and (place := names.local(each.subject))]
            if len(located) < len(options) or any(only not in (None, place[0]) for place, _ in located):
                continue
            # What an outer join asks of its own table says nothing of the others.
            spreads = len(located) == 1 and only is None
            variants = [[(place, located[0][1])] for place in _reach(located[0][0], equal)] if spreads else [located]
            for variant in variants:
                traced = [(origin(names, place), condition) for place, condition in variant]
                tables = {source[0] if source else None for source, _ in traced}
                if len(tables) == 1 and (relation := tables.pop()):
                    found[relation].append([(source[1], condition) for source, condition in traced if source])
    return found


def origin(names: Names, place: Place) -> tuple[Relation, Column] | None:
    """The table's column behind a column, if dropping the table's rows only drops the rows made from them."""
    relation, name = place
    for _ in names.relations:
        if relation.renamed or relation.node.args.get("pivots"):
            return None
        if relation.table:
            return relation, relation.table_columns[name]
        is_shared = relation.cte is not None and (len(relation.cte.uses) > 1 or relation.cte.disputed)
        if is_shared or not (inner := relation.columns.get(name)) or not _keeps_rows(names, inner[0].scope):
            return None
        if inner[0] in _padded(names, inner[0].scope):
            return None
        if any(value for key, value in relation.node.args.items() if key not in ("this", "alias")):
            return None
        relation, name = inner
    return None


def cannot_fail(names: Names, conditions: Conditions) -> bool:
    """Whether the statement computes nothing from single rows, and so needs no fence at all."""
    root = names.parsed.root
    if not isinstance(root, exp.Select) or len(names.scopes) > 1 or not _joins_plainly(scope := names.scopes[id(root)]):
        return False
    if any(not relation.table or relation.renamed or relation.node.args.get("joins") for relation in scope.relations):
        return False
    if any(join.args.get("using") or join.method for join in root.args.get("joins") or ()):
        return False
    filters = [node for node in names.nodes if node.arg_key == "on" or isinstance(node.parent, exp.Where)]
    harmless: set[int] = set()
    for node in filters:
        for test in _operands(node, exp.And, exp.Or, exp.Not):
            if not _is_harmless(names, conditions, test):
                return False
            harmless.update(map(id, test.find_all(exp.Column)))
    if any(root.args.get(key) for key in ("having", "qualify", "windows", "prewhere")) or root.find(exp.Window):
        return False
    if any(isinstance(node, exp.Star) and any(node.args.values()) for node in names.nodes):
        return False
    if any(
        _word(names, node) in ("columns", "unpack") or isinstance(node, exp.PositionalColumn) for node in names.nodes
    ):
        return False
    return all(id(column) in harmless or _is_only_carried(names, column) for column in names.columns)


def computes(names: Names) -> bool:
    """Whether the statement does more with a row than to compare and carry what is stored in it."""
    plain = (exp.Predicate, exp.Connector, exp.Not, exp.Where, exp.Select, exp.Alias)
    return any(map(is_computed, names.relations)) or not all(isinstance(each.parent, plain) for each in names.columns)


def is_computed(relation: Relation) -> bool:
    """A view's column may be an expression, which even a comparison with a constant has to work out."""
    table, engine = relation.table, relation.names.parsed.text.engine
    return table is not None and (table.kind in ("view", "foreign table") or engine.computes_on_read)


def _is_harmless(names: Names, conditions: Conditions, test: exp.Expr) -> bool:
    if isinstance(test, exp.Is):
        return (
            isinstance(test.this, exp.Column)
            and isinstance(test.expression, exp.Null)
            and bool(conditions.parsed.parameter(test.this) or names.local(test.this))
        )
    if _equal_columns(names, test):
        return True
    condition = conditions.read(test)
    place = condition and names.local(condition.subject)
    return bool(condition and place and conditions.is_safe(condition, place[0].table_columns[place[1]]))


def _is_only_carried(names: Names, column: exp.Column) -> bool:
    parent = column.parent
    if isinstance(parent, exp.Anonymous):
        # A sum can overflow, but only over rows that have passed every filter.
        return _word(names, parent) in _PLAIN_AGGREGATES and len(parent.expressions) == 1
    if isinstance(parent, exp.Alias | exp.Ordered):
        parent = parent.parent
    return isinstance(parent, exp.Select | exp.Group) or (isinstance(parent, exp.Order) and parent.arg_key == "order")


def _word(names: Names, node: exp.Expr) -> str:
    return names.parsed.token(node).word if isinstance(node, exp.Anonymous) else ""


def _joins_plainly(scope: Scope) -> bool:
    if not isinstance(scope.node, exp.Select) or any(scope.node.args.get(key) for key in ("pivots", "sample")):
        return False
    return all(
        join.kind in ("", "INNER", "OUTER", "CROSS") and join.method in ("", "NATURAL") and not join.args.get("pivots")
        for join in _joins(scope)
    )


def _joins(scope: Scope) -> Iterator[exp.Join]:
    for holder in (scope.node, *(relation.node for relation in scope.relations)):
        yield from holder.args.get("joins") or ()


def _padded(names: Names, scope: Scope) -> list[Relation]:
    """The relations for which an outer join makes up values. Those can meet a condition that no stored row does."""
    if not names.parsed.text.engine.pads_with_defaults:
        return []
    outer = [join for join in _joins(scope) if join.side]
    padded = [relation for relation in scope.relations if any(relation.node is join.this for join in outer)]
    return padded if len(padded) == len(outer) and all(join.side == "LEFT" for join in outer) else scope.relations


def _reads_any(names: Names, node: exp.Expr, relations: list[Relation]) -> bool:
    return any((place := names.local(column)) and place[0] in relations for column in node.find_all(exp.Column))


def _keeps_rows(names: Names, scope: Scope) -> bool:
    select = scope.node
    if not _joins_plainly(scope) or any(value for key, value in select.args.items() if key not in _FILTERS_FIRST):
        return False
    computed = [*select.expressions, *filter(None, [select.args.get("order")])]
    return not any(
        isinstance(node, exp.Window | exp.AggFunc) or _word(names, node).startswith(_AGGREGATE_PREFIXES)
        for item in computed
        for node in item.walk()
    )


def _conjuncts(scope: Scope) -> Iterator[tuple[exp.Expr, Relation | None]]:
    """Each condition that the scope's rows must meet, with the one relation that it binds, if only one."""
    if where := scope.node.args.get("where"):
        yield from ((node, None) for node in _operands(where.this, exp.And))
    for join in scope.node.args.get("joins") or ():
        joined = next((relation for relation in scope.relations if relation.node is join.this), None)
        if (on := join.args.get("on")) and (not join.side or (join.side == "LEFT" and joined)):
            yield from ((node, joined if join.side else None) for node in _operands(on, exp.And))


def _operands(node: exp.Expr, *connectors: type[exp.Expr]) -> Iterator[exp.Expr]:
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, (exp.Paren, *connectors)):
            stack += node.iter_expressions(reverse=True)
        else:
            yield node


def _equal_columns(names: Names, node: exp.Expr) -> tuple[Place, Place] | None:
    """The two sides of `a = b`, if they are columns of one type."""
    if not isinstance(node, exp.EQ):
        return None
    left, right = names.local(node.this), names.local(node.expression)
    if not left or not right or not (one := origin(names, left)) or not (other := origin(names, right)):
        return None
    kind = one[1].type
    is_alike = kind == other[1].type and kind in ("integer", "text", "uuid", "date", "timestamp", "timestamptz")
    return (left, right) if is_alike else None


def _equalities(names: Names, conjuncts: list[tuple[exp.Expr, Relation | None]]) -> dict[Place, list[Place]]:
    """For each column, the columns that must meet whatever it must."""
    equal: dict[Place, list[Place]] = defaultdict(list)
    for node, only in conjuncts:
        pair = _equal_columns(names, node)
        if pair and all(_equals_exactly(names, place) for place in pair):
            for start, end in (pair, pair[::-1]):
                if only in (None, end[0]):
                    equal[start].append(end)
    return equal


def _equals_exactly(names: Names, place: Place) -> bool:
    source = origin(names, place)
    exact_text = names.parsed.text.engine.exact_text_types
    return bool(source and (source[1].type in ("integer", "uuid") or source[1].declared_type.startswith(exact_text)))


def _reach(start: Place, equal: dict[Place, list[Place]]) -> list[Place]:
    reached = [start]
    for place in reached:
        reached += [other for other in dict.fromkeys(equal.get(place, ())) if other not in reached]
    return reached
