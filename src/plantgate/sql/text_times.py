"""Makes SQLite compare a column with a date-time parameter by time.

Left alone it compares their text, in which `2026-03-01T08:00Z` comes after `2026-03-01 23:00:00`.
"""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from plantgate.sql.dialects import engine_of
from plantgate.sql.phrases import phrases_of
from plantgate.sql.tokens import Token, split

# One letter a token: K starts a condition, A is AND, B is BETWEEN, P is a time, n is a name or another word.
_LETTERS = {"and": "A", "between": "B"} | dict.fromkeys(("where", "or", "not", "on", "when", "having", "("), "K")
_COLUMN, _OPERATOR = r"n(?:\.n)*", r"[<>]=?|<>|!=|==?"
_COMPARISON = re.compile(
    rf"(?<=[KA])(?:(?P<left>{_COLUMN})(?:(?:{_OPERATOR})P|BPAP)|P(?:{_OPERATOR})(?P<right>{_COLUMN}))(?=[nAK)]|$)"
)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_HAS_OFFSET = "GLOB '*:[0-9][0-9]*[Zz+-]*'"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DAY, _MILLISECOND = timedelta(days=1), timedelta(milliseconds=1)


def compared_by_time(sql: str, names: Collection[str]) -> str:
    """Rewrites `column >= :name`, its mirror image, and BETWEEN. Bind each name with `time_values`."""
    tokens = split(sql, engine_of("sqlite")).tokens
    letters = "".join(_letter(token, names) for token in tokens)
    for match in reversed(list(_COMPARISON.finditer(letters))):
        first, end = match.span("left" if match["left"] else "right")
        column = sql[tokens[first].start : tokens[end - 1].end]
        whole = tokens[match.start() : match.end()]
        times = [token.text for token in whole if token.kind == "parameter"]
        operator = "".join(token.word for token in whole if token.kind == "symbol" and token.word != ".")
        operators = [operator if match["left"] else _MIRRORED.get(operator, operator)] if operator else [">=", "<="]
        conditions = " AND ".join(_condition(column, *pair) for pair in zip(operators, times, strict=True))
        sql = f"{sql[: whole[0].start]}({conditions}){sql[whole[-1].end :]}"
    return sql


def time_values(name: str, stored: datetime | None) -> dict[str, object]:
    """`stored` is in the zone of the source's zone-less stamps."""
    names = [name, *(f"{name}__{part}" for part in ("from", "until", "utc", "wall"))]
    if stored is None:
        return dict.fromkeys(names)
    days = [(stored.astimezone(UTC) + days * _DAY).date().isoformat() for days in (-1, 2)]
    milliseconds = [(moment - _EPOCH) // _MILLISECOND for moment in (stored, stored.replace(tzinfo=UTC))]
    return dict(zip(names, [stored.replace(tzinfo=None), *days, *milliseconds], strict=True))


def _letter(token: Token, names: Collection[str]) -> str:
    if token.kind == "parameter":
        return "P" if token.text[1:] in names else "?"
    if token.word in _LETTERS:
        return _LETTERS[token.word]
    return "n" if token.kind in ("word", "quoted") else token.word[:1] or "?"


def _condition(column: str, operator: str, time: str) -> str:
    instant = str(phrases_of("sqlite").milliseconds_from_text).format(column)
    exact = f"{instant} {operator} CASE WHEN {column} {_HAS_OFFSET} THEN {time}__utc ELSE {time}__wall END"
    # The text starts with a date within a day of UTC's, and these bounds let the column's index serve.
    bounds = [f"{column} >= {time}__from"] if operator in (">", ">=", "=", "==") else []
    bounds += [f"{column} < {time}__until"] if operator in ("<", "<=", "=", "==") else []
    return " AND ".join([*bounds, exact])
