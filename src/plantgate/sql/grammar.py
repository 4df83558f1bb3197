"""sqlglot's parser for each dialect, with a bound on its work and the forms that it lacks."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

from plantgate.sql.dialects.engine import words

Rule = Callable[..., exp.Expr | None]

# Functions with keywords among their arguments. Every other call is parsed as a name and a plain list,
# because the parser's own builders drop arguments and reject what some engines accept.
_OWN_SYNTAX = words("""
    cast char convert extract group_concat json_arrayagg json_object json_objectagg json_query json_table json_value
    listagg match normalize openjson overlay position string_agg substr substring trim try_cast try_convert xmlelement
    xmltable
""")


@cache
def grammar(name: str) -> tuple[Dialect, type[Parser]]:
    dialect = Dialect.get_or_raise(name)
    base = dialect.parser_class
    own_syntax = {key: rule for key, rule in base.FUNCTION_PARSERS.items() if key.lower() in _OWN_SYNTAX}
    own_syntax["JSON_OBJECT"] = _or_plain_call(own_syntax["JSON_OBJECT"])
    members: dict[str, object] = {
        "FUNCTIONS": {},
        "FUNCTION_PARSERS": own_syntax,
        "_parse_bitwise": _noting_span(base._parse_bitwise),
        "_parse_types": _noting_span(base._parse_types),
        "_parse_expression": _noting_span(base._parse_expression),
        "_parse_where": _noting_span(base._parse_where),
        "_parse_prewhere": _noting_span(base._parse_prewhere),
        "_retreat": _counted_retreat,
        "_parse_limit": _allowing_two(base._parse_limit),
        "_parse_simplified_pivot": _with_order_and_limit(base._parse_simplified_pivot),
        "_parse_json_column_def": _with_json_fallbacks(base._parse_json_column_def),
    }
    if name == "mysql":
        own_syntax["GROUP_CONCAT"] = _with_order_and_limit(own_syntax["GROUP_CONCAT"])
        members["FUNC_TOKENS"] = base.FUNC_TOKENS - {TokenType.VALUES}
    elif name == "sqlite":
        members["_parse_join"] = _with_condition_after_comma(base._parse_join)
    return dialect, type("PlainParser", (base,), members)


def _counted_retreat(parser: Any, index: int) -> None:
    """Backtracking can grow exponentially in rules that read no expression, as with a row of joins that have no ON."""
    if index != parser._index:
        parser.rereads_left -= abs(parser._index - index)
        if parser.rereads_left < 0:
            raise RecursionError
        parser._advance(index - parser._index)


def _allowing_two(rule: Rule) -> Rule:
    """ClickHouse's `LIMIT 1 BY asset LIMIT 10`. The second hangs below the first, where it is judged like the rest."""

    def both(parser: Parser, *arguments: Any, **options: Any) -> exp.Expr | None:
        limit = rule(parser, *arguments, **options)
        if isinstance(limit, exp.Limit) and limit.expressions and (second := rule(parser)):
            limit.append("expressions", second)
        return limit

    return both


def _with_order_and_limit(rule: Rule) -> Rule:
    """DuckDB's PIVOT statement and MariaDB's `group_concat` may end as a query does."""

    def ended(parser: Parser, *arguments: Any, **options: Any) -> exp.Expr | None:
        if node := rule(parser, *arguments, **options):
            node.set("order", parser._parse_order())
            node.set("limit", parser._parse_limit())
            node.set("offset", parser._parse_offset())
        return node

    return ended


def _with_json_fallbacks(rule: Rule) -> Rule:
    """In `json_table`, a column's `EXISTS PATH` and its `DEFAULT ... ON EMPTY`."""

    def whole(parser: Parser) -> exp.Expr | None:
        if column := rule(parser):
            if parser._match_text_seq("EXISTS", "PATH"):
                column.set("path", parser._parse_string())
            column.set("on_condition", parser._parse_on_condition())
        return column

    return whole


def _with_condition_after_comma(rule: Rule) -> Rule:
    """To SQLite a comma is a join like any other."""

    def joined(parser: Parser, *arguments: Any, **options: Any) -> exp.Expr | None:
        is_comma = parser._curr.token_type == TokenType.COMMA
        join = rule(parser, *arguments, **options)
        if join and is_comma and parser._match(TokenType.ON):
            join.set("on", parser._parse_disjunction())
        elif join and is_comma and parser._match(TokenType.USING):
            join.set("using", parser._parse_using_identifiers())
        return join

    return joined


def _or_plain_call(rule: Callable[[Parser], exp.Expr | None]) -> Callable[[Parser], exp.Expr]:
    """PostgreSQL's `json_object(keys, values)` is not the standard's."""

    def either(parser: Parser) -> exp.Expr:
        index = parser._index
        node = parser._try_parse(lambda: rule(parser))
        if node and TokenType.R_PAREN in (parser._curr.token_type, parser._prev.token_type):
            return node
        parser._retreat(index)
        return exp.Anonymous(this="json_object", expressions=parser._parse_function_args())

    return either


def _noting_span(rule: Rule) -> Rule:
    def noted(parser: Any, *arguments: Any, **options: Any) -> exp.Expr | None:
        # Backtracking can grow exponentially with nesting. The parser would catch an error of its own and try on.
        parser.steps_left -= 1
        if parser.steps_left < 0:
            raise RecursionError
        start = parser._curr.start
        node = rule(parser, *arguments, **options)
        if isinstance(node, exp.Expr):
            node.meta["span"] = (start, parser._prev.end + 1)
        return node

    return noted
