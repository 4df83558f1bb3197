"""In PostgreSQL `t.name` and `(x).name` call `name()` when there is no such column. So there must be one."""

from sqlglot import exp

from plantgate.core.errors import Code
from plantgate.core.suggest import did_you_mean
from plantgate.sql.scopes import Names, Relation, columns_hint
from plantgate.sql.shape import refused
from plantgate.sql.spelling import spell
from plantgate.sql.tables import UnknownNameError

_NAMED_BY_THEIR_ALIAS = (
    "unnest", "generate_", "regexp_", "string_to_", "json_object_keys", "jsonb_object_keys", "jsonb_path_query",
)  # fmt: skip
_BUILT_IN_FIELDS = ("key", "value", "ordinality")


def check_fields(names: Names) -> None:
    parsed = names.parsed
    accounted: set[int] = set()
    for node in names.nodes:
        if isinstance(node, exp.Table):
            accounted.update(map(parsed.index, node.parts))
        elif isinstance(node, exp.DataType):
            accounted.update(map(parsed.index, node.find_all(exp.Identifier)))
    for column in names.columns:
        if column.args.get("table"):
            accounted.update(map(parsed.index, column.parts))
            if not isinstance(column.this, exp.Star):
                _check_column(names, column)
    text = parsed.text
    for index, token in enumerate(text.tokens):
        is_field = token.kind in ("word", "quoted") and text.token(index - 1).word == "."
        is_call = text.token(index + 1).word == "("
        if is_field and not is_call and index not in accounted and token.word not in _BUILT_IN_FIELDS:
            field = token.name[:80]
            raise refused(f"The field .{field}, which could call a function,", f"Use to_jsonb(value) ->> '{field}'.")


def _check_column(names: Names, column: exp.Column) -> None:
    name = names.parsed.folded(column.this)
    found = False
    for sight in names.sight(column):
        owners = names.owners(column, sight.scope)
        # The engine may pass over a relation that we found, and a function's result can be a plain value.
        suspects = [owner for owner in owners if not found or not (owner.table or owner.query)]
        if any(not _has(owner, name) for owner in suspects):
            raise _no_column(names, column, owners)
        found = found or bool(owners)
        if owners and sight.whole:
            return
    if not found:
        raise _no_column(names, column, [])


def _has(relation: Relation, name: str) -> bool:
    if name in relation.columns:
        return True
    if relation.table or relation.query:
        return False
    function = "unnest" if isinstance(relation.node, exp.Unnest) else relation.names.parsed.folded(relation.node.this)
    names_its_value = function.startswith(_NAMED_BY_THEIR_ALIAS)
    return name in _BUILT_IN_FIELDS or (names_its_value and name == relation.name and not relation.renamed)


def _no_column(names: Names, column: exp.Column, owners: list[Relation]) -> UnknownNameError:
    parsed = names.parsed
    qualifier, name = parsed.name(column.args["table"])[:80], parsed.name(column.this)[:80]
    if not owners:
        hint = did_you_mean(qualifier, {relation.name for relation in names.relations}, "Name it in FROM.")
        return UnknownNameError(Code.QUERY_FAILED, f"No table or alias {qualifier} in this part of the query.", hint)
    columns = [spell(known, parsed.text.engine.dialect) for owner in owners for known in owner.columns]
    if hint := did_you_mean(name, columns, ""):
        return UnknownNameError(Code.QUERY_FAILED, f"No column {qualifier}.{name}.", hint)
    return UnknownNameError(
        Code.REFUSED,
        f"No column {qualifier}.{name}, and calling a function as a field is not allowed.",
        columns_hint(owners) if any(owner.table for owner in owners) else f"Select it in {qualifier}, with an alias.",
    )
