"""Gives a statement a syntax tree. The tree is only ever judged: the engine runs the author's own text."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import TokenType

from plantgate.core.errors import Code, GateError
from plantgate.sql.dialects.engine import words
from plantgate.sql.shape import too_deep
from plantgate.sql.tokens import NOTHING, Text, Token

# Its warnings quote the query, literals and all.
logging.getLogger("sqlglot").disabled = True

# Functions with keywords among their arguments. Every other call is parsed as a name and a plain list,
# because the parser's own builders drop arguments and reject what some engines accept.
_OWN_SYNTAX = words("""
    cast char convert extract group_concat json_arrayagg json_object json_objectagg json_query json_table json_value
    listagg match normalize openjson overlay position string_agg substr substring trim try_cast try_convert xmlelement
    xmltable
""")
# A statement that starts with one is refused before it is parsed, so here they can only be names.
_NEVER_IN_A_READ = words("alter drop revoke rollback")
_ESCAPES = re.compile(r"""['"`\\\[\]]""")


@dataclass(frozen=True, slots=True)
class Parsed:
    text: Text
    root: exp.Expr
    index_at: dict[int, int]
    """Each token's place in the list, by where it starts."""

    def index(self, node: exp.Expr) -> int:
        """The place of the token that a name, a literal or a call was made from, or -1."""
        return self.index_at.get(node.meta.get("start", -1), -1)

    def token(self, node: exp.Expr | None) -> Token:
        return self.text.token(self.index(node)) if isinstance(node, exp.Expr) else NOTHING

    def name(self, node: exp.Expr | None) -> str:
        """A name as its author meant it, without quotes."""
        token = self.token(node)
        if token.kind in ("word", "quoted", "string"):
            return token.name
        return node.name if isinstance(node, exp.Expr) else ""

    def folded(self, node: exp.Expr | None) -> str:
        return self.text.engine.fold(self.name(node), self.token(node).kind in ("quoted", "string"))

    def parameter(self, node: exp.Expr) -> Token | None:
        token = self.token(node.this) if isinstance(node, exp.Column) else NOTHING
        return token if token.kind == "parameter" else None


def span(node: exp.Expr) -> tuple[int, int] | None:
    """Where an operand of a comparison, a type, or an item of a select list, starts and ends."""
    found: tuple[int, int] | None = node.meta.get("span")
    return found


def parse(text: Text) -> Parsed:
    dialect, parser_class = _grammar(text.engine.dialect)
    stand_in = _stand_in(text)
    try:
        tokens = dialect.tokenize(stand_in)
        strings = {token.start for token in tokens if token.token_type == TokenType.STRING}
        agreed = strings == {token.start for token in text.tokens if token.kind == "string"}
        if not agreed or any(token.comments for token in tokens):
            raise ParseError("The parser and the engine would split this differently.")
        parser: Any = parser_class(dialect=dialect)
        parser.steps_left = parser.rereads_left = 5000 + 8 * len(tokens)
        (root,) = parser.parse(tokens, stand_in)
    except Exception as error:  # On malformed input the parser raises more than its own errors.
        raise _unreadable(text, error) from None
    assert root is not None
    return Parsed(text, root, {token.start: index for index, token in enumerate(text.tokens)})


def _stand_in(text: Text) -> str:
    """The same tokens in the same places, with every literal and name in a form that no lexer can mistake."""
    parts = []
    position = 0
    for index, token in enumerate(text.tokens):
        spelling = token.text
        if token.kind == "string":
            spelling = f"'{_ESCAPES.sub('_', spelling[1:-1])}'"
        elif token.kind == "quoted":
            spelling = spelling[0] + _ESCAPES.sub("_", spelling[1:-1]) + spelling[-1]
        elif token.kind == "number" and not spelling.replace(".", "").isdigit():
            spelling = "1" * len(spelling)
        elif token.kind == "parameter" or token.word in _NEVER_IN_A_READ or token.word in text.engine.plain_words:
            spelling = "_" * len(spelling)
        elif token.word == "%" and text.token(index + 1).kind == "number":
            spelling = "*"  # In a LIMIT, the parser would take it for a percentage.
        parts += [" " * (token.start - position), spelling]
        position = token.end
    return "".join(parts)


def _unreadable(text: Text, error: Exception) -> GateError:
    if isinstance(error, RecursionError) or str(error).startswith("Maximum "):
        return too_deep()
    hint = f"Check the syntax: this source speaks {text.engine.dialect}. Put a name that is a keyword in quotes."
    column = error.errors[0].get("col") if isinstance(error, ParseError) and error.errors else None
    if not column:
        return GateError(Code.QUERY_FAILED, "The query could not be parsed.", hint)
    near = " ".join(text.sql[max(0, column - 40) : column + 20].split())
    return GateError(Code.QUERY_FAILED, f"Syntax error near character {column}: {near}", hint)


@cache
def _grammar(name: str) -> tuple[Dialect, type[Parser]]:
    dialect = Dialect.get_or_raise(name)
    base = dialect.parser_class
    own_syntax = {key: rule for key, rule in base.FUNCTION_PARSERS.items() if key.lower() in _OWN_SYNTAX}
    own_syntax["JSON_OBJECT"] = _or_plain_call(own_syntax["JSON_OBJECT"])
    members = {
        "FUNCTIONS": {},
        "FUNCTION_PARSERS": own_syntax,
        "_parse_bitwise": _noting_span(base._parse_bitwise),
        "_parse_types": _noting_span(base._parse_types),
        "_parse_expression": _noting_span(base._parse_expression),
        "_retreat": _counted_retreat,
        "_parse_limit": _allowing_two(base._parse_limit),
    }
    return dialect, type("PlainParser", (base,), members)


def _counted_retreat(parser: Any, index: int) -> None:
    """Backtracking can grow exponentially in rules that read no expression, as with a row of joins that have no ON."""
    if index != parser._index:
        parser.rereads_left -= abs(parser._index - index)
        if parser.rereads_left < 0:
            raise RecursionError
        parser._advance(index - parser._index)


def _allowing_two(rule: Callable[..., exp.Expr | None]) -> Callable[..., exp.Expr | None]:
    """ClickHouse's `LIMIT 1 BY asset LIMIT 10`. The second hangs below the first, where it is judged like the rest."""

    def both(parser: Parser, *arguments: Any, **options: Any) -> exp.Expr | None:
        limit = rule(parser, *arguments, **options)
        if isinstance(limit, exp.Limit) and limit.expressions and (second := rule(parser)):
            limit.append("expressions", second)
        return limit

    return both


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


def _noting_span(rule: Callable[..., exp.Expr | None]) -> Callable[..., exp.Expr | None]:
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
