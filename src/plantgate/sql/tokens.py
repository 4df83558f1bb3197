"""Splits SQL where the engine's own lexer would.

The parser's idea of a string or a comment differs from each engine's in small ways, and any such
difference can hide a table from the guard. So this is the only code that decides where they end.
"""

import re
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from typing import Literal, NamedTuple, cast

from plantgate.core.errors import Code, GateError
from plantgate.sql.dialects.engine import Engine

Kind = Literal["word", "quoted", "string", "number", "parameter", "symbol", "refused"]

# Every character past ASCII but the spaces and invisible marks, on which the engines disagree.
_LETTER = r"[^\x00-@\[-^`{-\xa0\u1680\u2000-\u200f\u2028-\u202f\u205f\u2060\u3000\ufeff]"
_NUMBER = r"0[xXbBoO][0-9a-fA-F_]+|(?:[0-9][0-9_]*+(?:\.[0-9_]*+)?|\.[0-9][0-9_]*+)(?:[eE][+-]?[0-9]+)?"
_COMMENT_MARK = re.compile(r"/\*|\*/")
_VISIBLE = re.compile(r"[^\r\n]")


class Token(NamedTuple):
    """`word` is what to compare with a keyword or a symbol: lower case, and empty for every other kind."""

    kind: Kind
    text: str
    word: str
    start: int
    end: int

    @property
    def name(self) -> str:
        if self.kind == "word":
            return self.text
        closing = self.text[-1]
        return self.text[1:-1].replace(closing * 2, closing)


NOTHING = Token("symbol", "", "", 0, 0)


@dataclass(frozen=True, slots=True)
class Text:
    """One statement. In `sql`, comments are blanked and the closing semicolon is gone; positions are unchanged."""

    engine: Engine
    sql: str
    tokens: list[Token]

    def token(self, index: int) -> Token:
        return self.tokens[index] if 0 <= index < len(self.tokens) else NOTHING

    @property
    def fingerprint(self) -> str:
        """The same for statements that differ only in literals, spacing, comments or the case of keywords."""
        # SQLite and MySQL take double quotes for strings too.
        shape = " ".join(
            token.word or "?" if token.kind != "quoted" else _quoted_shape(self, token) for token in self.tokens
        )
        return blake2b(shape.encode(), digest_size=8).hexdigest()


def _quoted_shape(text: Text, token: Token) -> str:
    return token.text if token.text[0] == text.engine.quotes[0] else "?"


def split(sql: str, engine: Engine) -> Text:
    if unsendable := re.search(r"[\x00\ud800-\udfff]", sql):
        raise GateError(Code.REFUSED, f"The query holds the character {unsendable[0]!a}.", "Remove it.")
    text, had_comments = _scan(sql, engine)
    if had_comments:
        # Blanks can join what a comment kept apart, and the engine gets the blanks.
        text, had_comments = _scan(text.sql, engine)
    if had_comments:
        raise GateError(
            Code.REFUSED, "A comment that changes how the text after it reads is not allowed.", "Take it out."
        )
    return text


def _scan(sql: str, engine: Engine) -> tuple[Text, bool]:
    pattern = _pattern(engine)
    had_comments = False
    tokens: list[Token] = []
    kept: list[str] = []
    brackets: list[str] = []
    position = 0
    while match := pattern.match(sql, position):
        kind, text, end = match.lastgroup, match[0], match.end()
        if kind in ("line", "block"):
            end = _comment_end(sql, end, engine) if kind == "block" else end
            text, had_comments = _VISIBLE.sub(" ", sql[position:end]), True
        elif kind != "space":
            if kind == "parameter" and _separates(tokens, brackets):
                kind, text, end = "symbol", ":", position + 1
            word = text.lower() if kind in ("word", "symbol") else ""
            if word in ("(", "[", "{"):
                brackets.append(word)
            elif word in (")", "]", "}") and brackets:
                brackets.pop()
            tokens.append(Token(cast(Kind, kind), text, word, position, end))
        kept.append(text)
        position = end
    while tokens and tokens[-1].word == ";":
        tokens.pop()
    return Text(engine, "".join(kept)[: tokens[-1].end if tokens else 0], tokens), had_comments


def _separates(before: list[Token], brackets: list[str]) -> bool:
    """Whether a colon is that of a slice, a struct or a path: `a[low:high]`, `{'key':value}`, `json.a.:Int64`."""
    if before and before[-1].word == ".":
        return True
    if not brackets or brackets[-1] == "(":
        return False
    return before[-1].kind != "symbol" or before[-1].word in (")", "]")


def _comment_end(sql: str, position: int, engine: Engine) -> int:
    if not engine.nested_comments:
        if (end := sql.find("*/", position)) >= 0:
            return end + 2
    else:
        depth = 1
        for mark in _COMMENT_MARK.finditer(sql, position):
            depth += 1 if mark[0] == "/*" else -1
            if depth == 0:
                return mark.end()
    raise GateError(Code.QUERY_FAILED, "A comment is never closed.", "End it with */.")


@cache
def _pattern(engine: Engine) -> re.Pattern[str]:
    kinds = {
        "space": r"[ \t\r\n\f]+",
        "refused": "|".join(engine.refused_text) or "(?!)",
        "line": engine.line_comment,
        "block": r"/\*",
        "string": engine.strings,
        "quoted": engine.quoted_names,
        "number": _NUMBER,
        "word": rf"{_LETTER}(?:{_LETTER}|[0-9$])*+",
        "parameter": r":[A-Za-z_][A-Za-z0-9_]*",
        "symbol": "::|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()), re.DOTALL)
