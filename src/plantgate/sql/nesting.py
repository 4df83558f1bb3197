"""Makes an operator's SELECT fit to stand inside another."""

from collections.abc import Iterator

from plantgate.sql.tokens import Text, Token

_NEED_THE_ORDER = frozenset({"limit", "offset", "fetch", "top", "distinct", "for", "settings", "fill"})


def as_subquery(text: Text, *, nests_with: bool) -> tuple[str, str]:
    """What must come before the outer statement, and what goes in the brackets.

    An ORDER BY that decides nothing is dropped: some engines refuse it, and others sort the whole table for it.
    """
    outer = list(_outside_brackets(text))
    words = [token.word for token in outer]
    start, end = 0, len(text.sql)
    if not nests_with and words[:1] == ["with"] and "select" in words:
        start = outer[words.index("select")].start
    if "order" in words and _NEED_THE_ORDER.isdisjoint(words):
        for token, following in zip(outer, words[1:], strict=False):
            if (token.word, following) == ("order", "by"):
                end = token.start
    return text.sql[:start], text.sql[start:end]


def _outside_brackets(text: Text) -> Iterator[Token]:
    depth = 0
    for token in text.tokens:
        depth += (token.word == "(") - (token.word == ")")
        if depth == 0:
            yield token
