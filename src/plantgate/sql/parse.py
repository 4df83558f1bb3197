"""Gives a statement a syntax tree. The tree is only ever judged: the engine runs the author's own text."""

import logging
import re
from dataclasses import dataclass
from typing import Any

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import TokenType

from plantgate.core.errors import Code, GateError
from plantgate.sql.dialects.engine import words
from plantgate.sql.grammar import grammar
from plantgate.sql.shape import too_deep
from plantgate.sql.tokens import NOTHING, Text, Token

# Its warnings quote the query, literals and all.
logging.getLogger("sqlglot").disabled = True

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
    """Where an operand of a comparison, a type, an item of a select list, or a WHERE clause, starts and ends."""
    found: tuple[int, int] | None = node.meta.get("span")
    return found


def parse(text: Text) -> Parsed:
    dialect, parser_class = grammar(text.engine.dialect)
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
        elif token.word == "int" and text.token(index - 1).word in ("signed", "unsigned"):
            spelling = "   "  # The parser knows only SIGNED and SIGNED INTEGER.
        elif token.word == "mod" and text.engine.dialect == "clickhouse" and text.token(index + 1).word != "(":
            spelling = "div"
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
