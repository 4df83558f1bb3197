"""The edits that put another relation in a table's place and leave the query's meaning as it was."""

import re
from collections.abc import Callable, Collection, Iterable

from sqlglot import exp

from plantgate.sql.parse import span
from plantgate.sql.plan import RESERVED_PREFIX
from plantgate.sql.scopes import Cte, Names, Relation
from plantgate.sql.shape import refused
from plantgate.sql.template import Edit, Piece

_KEPT_OUTSIDE = {"this", "db", "catalog", "alias", "joins", "pivots", "laterals"}
_WITHOUT_EQUALITY = {"json", "json[]", "xml", "point", "line", "lseg", "box", "path", "polygon", "circle"}
_MOVED_INSIDE = {"only", "hints", "indexed"}


def rename_cte(names: Names, cte: Cte, number: int) -> list[Edit]:
    """If the engine does not take a reference for this CTE, it then finds no table either."""
    parsed = names.parsed
    definition = parsed.token(cte.node.args["alias"].this)
    # It ends in the author's name, so that an engine's error about it can be understood.
    new_name = f"{RESERVED_PREFIX}_{number}_{re.sub('[^A-Za-z0-9]+', '_', definition.name)[:40]}"
    edits = [Edit(definition.start, definition.end, [f" {new_name} "])]
    for use in cte.uses:
        edits += _in_place_of(names, use, [f" {new_name}"])
    return edits


def qualify(names: Names, relation: Relation) -> Edit:
    assert relation.table and isinstance(relation.node, exp.Table)
    first, last = names.parsed.token(relation.node.parts[0]), names.parsed.token(relation.node.this)
    return Edit(first.start, last.end, [" ", names.tables.qualified(relation.table)])


def replace_table(names: Names, relation: Relation, query: Callable[[str, str], list[Piece]]) -> list[Edit]:
    """`query` is given the modifiers that go before and after the table's name, such as ONLY and WITH (NOLOCK)."""
    parsed, text, node = names.parsed, names.parsed.text, relation.node
    assert isinstance(node, exp.Table)
    for key, value in node.args.items():
        if value and key not in _KEPT_OUTSIDE | _MOVED_INSIDE:
            raise refused(f"For this role, {key.upper()} on the table {parsed.name(node.this)}", "Leave it out.")
    if any(join.method == "POSITIONAL" for join in relation.scope.node.args.get("joins") or ()):
        # A rule can change the order in which the rows come.
        construct = f"For this role, POSITIONAL JOIN with the table {parsed.name(node.this)}"
        raise refused(construct, "Join on a key, or join subqueries that have an ORDER BY.")
    edits = []
    before = after = ""
    if node.args.get("only"):
        only = text.token(parsed.index(node.parts[0]) - 1)
        edits.append(Edit(only.start, only.end, []))
        before = "ONLY "
    alias = node.args.get("alias")
    first = last = parsed.index(alias.this if alias and alias.this else node.this) + 1
    if hints := node.args.get("hints"):
        last = [index for index in range(first, len(text.tokens)) if text.tokens[index].word == ")"][len(hints) - 1] + 1
    elif node.args.get("indexed") is not None:
        last += 3 if node.args["indexed"] else 2
    elif isinstance(node.parent, exp.Final):
        last += 1
    if last > first:
        start, end = text.token(first).start, text.token(last - 1).end
        edits.append(Edit(start, end, []))
        after = f" {text.sql[start:end]}"
    return [*edits, *_in_place_of(names, node, ["(", *query(before, after), ")"])]


def _in_place_of(names: Names, node: exp.Table, pieces: list[Piece]) -> list[Edit]:
    parsed = names.parsed
    first, last = parsed.token(node.parts[0]), parsed.token(node.this)
    if not node.args.get("alias"):
        pieces = [*pieces, f" AS {last.text} "]
    edits = [Edit(first.start, last.end, pieces)]
    before = parsed.text.token(parsed.index(node.parts[0]) - 1)
    if before.word == "table":
        edits.append(Edit(before.start, before.end, ["SELECT * FROM"]))
    return edits


def drop_schemas(names: Names, replaced: Collection[Relation]) -> list[Edit]:
    """`public.t.c` becomes `t.c`, since what stands in the table's place has no schema."""
    parsed = names.parsed
    return [
        Edit(parsed.token(column.parts[0]).start, parsed.token(column.args["table"]).start, [])
        for column in names.columns
        if column.args.get("db")
        and any(
            owner in replaced
            and owner.table
            and owner.table.schema.casefold() == parsed.name(column.args["db"]).casefold()
            for sight in names.sight(column)
            for owner in names.owners(column, sight.scope)
        )
    ]


def merge_prewheres(names: Names, replaced: Collection[Relation]) -> list[Edit]:
    """Only a table takes PREWHERE. Before a join or FINAL it can mean something else than WHERE."""
    edits = []
    for scope in names.scopes.values():
        prewhere, where = scope.node.args.get("prewhere"), scope.node.args.get("where")
        if not prewhere or not any(relation in replaced for relation in scope.relations):
            continue
        first, second = span(prewhere), span(where or prewhere)
        is_alone = not scope.node.args.get("joins") and not isinstance(scope.relations[0].node.parent, exp.Final)
        if not is_alone or not first or not second or second < first:
            raise refused("For this role, PREWHERE with a join or FINAL", "Use WHERE.")
        edits += [Edit(first[0], first[0] + len("prewhere"), ["WHERE ("]), Edit(second[1], second[1], [")"])]
        if where:
            edits.append(Edit(second[0], second[0] + len("where"), [") AND ("]))
    return edits


def widen_groups(names: Names, replaced: Iterable[Relation]) -> list[Edit]:
    """Grouping by a table's key groups by its other columns too. For a subquery, they must be listed."""
    parsed, engine = names.parsed, names.parsed.text.engine
    edits = []
    for relation in replaced:
        select = relation.scope.node
        group = select.args.get("group")
        key = {(relation, name) for name, column in relation.table_columns.items() if column.primary_key}
        if not group or not key or relation.renamed:
            continue
        grouped = {names.local(_grouped_by(names, item, select)): item for item in group.expressions}
        if not key <= grouped.keys() or not (place := span(grouped[next(iter(key))])):
            continue
        alias = relation.node.args.get("alias")
        qualifier = parsed.token(alias.this if alias else relation.node.this).text
        used = _columns_used(names, relation)
        others = [
            f", {qualifier}.{engine.quote(column.name)}"
            for name, column in relation.table_columns.items()
            if name in used and (relation, name) not in grouped and column.declared_type not in _WITHOUT_EQUALITY
        ]
        edits.append(Edit(place[1], place[1], others))
    return edits


def _grouped_by(names: Names, item: exp.Expr, select: exp.Expr) -> exp.Expr:
    """The expression that a GROUP BY item stands for, if it is a position or an alias."""
    items: list[exp.Expr] = select.expressions
    if item.is_int and 0 < int(item.name) <= len(items):
        return items[int(item.name) - 1].unalias()
    if isinstance(item, exp.Column) and not names.local(item):
        name = names.parsed.folded(item.this)
        return next((each.unalias() for each in items if names.parsed.folded(each.args.get("alias")) == name), item)
    return item


def _columns_used(names: Names, relation: Relation) -> set[str]:
    select = relation.scope.node
    if any(isinstance(item, exp.Star) for item in select.expressions):
        return set(relation.columns)
    used: set[str] = set()
    clauses = [*select.expressions, *filter(None, map(select.args.get, ("having", "order", "distinct")))]
    for column in (column for clause in clauses for column in clause.find_all(exp.Column)):
        if relation in names.owners(column, relation.scope):
            used |= set(relation.columns) if column.is_star else {names.parsed.folded(column.this)}
    return used


def keep_column_names(names: Names, edits: list[Edit]) -> list[Edit]:
    """Names each result column that would otherwise be named after our text and not its author's."""
    text = names.parsed.text
    aliases = []
    for scope in names.scopes.values():
        for item in scope.node.expressions:
            place = None if isinstance(item, exp.Alias | exp.Column | exp.Star) else span(item)
            if place and any(place[0] <= edit.start and edit.end <= place[1] for edit in edits):
                name = text.engine.quote(text.sql[place[0] : place[1]][:250])
                aliases.append(Edit(place[1], place[1], [f" AS {name} "]))
    return aliases
