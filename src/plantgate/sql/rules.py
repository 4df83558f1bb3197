"""Turns a rule's condition into SQL whose every name is pinned, so that no query around it can shadow one."""

from dataclasses import dataclass

from sqlglot import exp

from plantgate.core.catalog import Column, Table
from plantgate.core.errors import GateError
from plantgate.core.query import ValueType
from plantgate.core.suggest import did_you_mean
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.guard import check_nothing_is_missed
from plantgate.sql.parse import Parsed, parse
from plantgate.sql.plan import RESERVED_PREFIX, VISIBLE_ASSETS, BrokenRuleError, ClaimUse
from plantgate.sql.pushdown import computes
from plantgate.sql.scopes import Names, Relation
from plantgate.sql.shape import check_is_read
from plantgate.sql.tables import Tables
from plantgate.sql.template import Edit, Piece, Slot, parameter_edits, splice
from plantgate.sql.tokens import split

ROW = f"{RESERVED_PREFIX}_row"
"""What the ruled table is called inside the relation that takes its place."""


@dataclass(frozen=True, slots=True)
class AssetTest:
    """`[NOT] IN :visible_assets`. `column` is set where a row can only gain by its value being in the list."""

    negated: bool
    type: ValueType
    column: Column | None


@dataclass(frozen=True, slots=True)
class Rule:
    """`slots` has, for the name of each slot in `pieces`, what fills it."""

    pieces: list[Piece]
    slots: dict[str, ClaimUse | AssetTest]
    computes: bool


def parse_condition(where: str, engine: Engine, table: str = "ruled") -> Parsed:
    """Parses a condition as that of a query on the table."""
    try:
        condition = split(where, engine)
        depth = 0
        for token in condition.tokens:
            depth += (token.word == "(") - (token.word == ")")
            if depth < 0:
                raise BrokenRuleError("It closes a parenthesis that it did not open.")
        if not condition.tokens:
            raise BrokenRuleError("It is empty. Write a condition, or leave out `where`.")
        text = split(f"SELECT 1 FROM {table} WHERE ({condition.sql})", engine)
        check_is_read(text)
        parsed = parse(text)
        check_nothing_is_missed(parsed)
    except GateError as error:
        raise BrokenRuleError(f"{error.message} {error.hint}") from None
    for edit in parameter_edits(text).values():
        if edit.pieces[-1] in (Slot(VISIBLE_ASSETS), Slot(VISIBLE_ASSETS, "is null")):
            raise BrokenRuleError(f":{VISIBLE_ASSETS} is a list. Write `column in :{VISIBLE_ASSETS}`.")
    return parsed


def compile_rule(where: str, table: Table, tables: Tables) -> Rule:
    """`tables` is the whole catalog: a rule may read what its role may not."""
    engine = tables.engine
    parsed = parse_condition(where, engine, tables.qualified(table))
    try:
        names = Names(parsed, tables)
    except GateError as error:
        raise BrokenRuleError(f"{error.message} {error.hint}") from None
    ruled, *others = names.relations
    edits = [edit for column in names.columns for edit in _pin_column(names, column, ruled)]
    for relation in others:
        if relation.table and isinstance(relation.node, exp.Table):
            first, last = parsed.token(relation.node.parts[0]), parsed.token(relation.node.this)
            edits.append(Edit(first.start, last.end, [tables.qualified(relation.table)]))
    slots: dict[str, ClaimUse | AssetTest] = {}
    parameters = parameter_edits(parsed.text)
    for node in names.nodes:
        if token := parsed.parameter(node):
            edit = parameters[token.start]
            slot = edit.pieces[-1]
            assert isinstance(slot, Slot)
            name = f"{table.schema}.{table.name}:{token.start}"
            slots[name] = _use(names, node, slot, name, ruled)
            edits.append(Edit(edit.start, edit.end, [" ", Slot(name, slot.form)]))
    if len(slots) != len(parameters):
        raise BrokenRuleError("A claim can stand only where a value can.")
    condition = next(token for token in parsed.text.tokens if token.word == "where")
    return Rule(splice(parsed.text, edits, condition.end + 1), slots, computes(names))


def _pin_column(names: Names, column: exp.Column, ruled: Relation) -> list[Edit]:
    parsed = names.parsed
    name = parsed.folded(column.this)
    if isinstance(column.this, exp.Star):
        return []
    is_opaque = False
    for sight in names.sight(column):
        owners = names.owners(column, sight.scope)
        if owners == [ruled] and name in ruled.columns:
            return [Edit(parsed.token(column.parts[0]).start, parsed.token(column.this).start, [f"{ROW}."])]
        if owners and all(name in owner.columns for owner in owners):
            return []
        is_opaque = is_opaque or any(not (owner.table or owner.query) for owner in owners)
        if owners:
            break
    if is_opaque or _is_keyword(parsed, column):
        return []
    known = {known for relation in names.relations for known in relation.columns}
    near = did_you_mean(name, known, "Write a function's column as f.name.")
    fix = f"{near} Text goes in single quotes, and a claim is written :name."
    raise BrokenRuleError(f"It names {parsed.name(column.this)}, which is not a column. {fix}")


def _is_keyword(parsed: Parsed, column: exp.Column) -> bool:
    """Whether the name is a unit, as in `dateadd(day, -30, getdate())`."""
    function = parsed.token(column.parent).word if column.index == 0 else ""
    return function in ("dateadd", "datediff", "datepart", "datetrunc", "timestampadd", "timestampdiff")


def _use(names: Names, node: exp.Expr, slot: Slot, name: str, ruled: Relation) -> ClaimUse | AssetTest:
    test = node.parent
    other = None
    if isinstance(test, exp.In | exp.EQ | exp.NEQ):
        other = test.expression if test.this is node else test.this
    place = names.local(other) if other else None
    column = place[0].table_columns.get(place[1]) if place else None
    value_type = column.type if column else "unknown"
    if slot.name != VISIBLE_ASSETS:
        return ClaimUse(name, slot.name, value_type, takes_list=slot.form != "value")
    above = test.parent if test else None
    while isinstance(above, exp.And | exp.Or | exp.Paren):
        above = above.parent
    is_direct = place is not None and place[0] is ruled and above is names.parsed.root.args["where"]
    return AssetTest(slot.form == "not in", value_type, column if is_direct and slot.form == "in" else None)
