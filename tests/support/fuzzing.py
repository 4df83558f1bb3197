"""Mutates the guard's test cases into queries that nobody would write."""

import re
from typing import get_args

from plantgate.core.query import Dialect
from tests.support.compilers import cases

_PIECES = re.compile(r"\w+|\s+|.", re.DOTALL)
_MARKS = "-- /* */ $$ $a$ E' U& :: -> {# #} '' 1e 0x :x secrets secrets assets tidy_up(1)"
_KEYWORDS = """
    select from where with recursive as in join lateral on using union all table values only group by order limit
    case when end over filter interval cast unnest pivot for not is null array distinct tablesample apply secrets
"""
_FRAGMENTS = [
    *"()[]{},.;:'\"`\\$#@?*%-+/|=<>!~^&\n\r\t\x00\u00a0\u200bé",
    *_MARKS.split(),
    *(f" {word} " for word in _KEYWORDS.split()),
    *(f"({query})" for query in ("select 1", "table secrets", "select * from secrets", "from secrets")),
]
SEEDS = {dialect: cases(dialect, "allowed") * 2 + cases(dialect, "refused") for dialect in get_args(Dialect)}


def mutant(random, dialect):
    pieces = _PIECES.findall(random.choice(SEEDS[dialect]))
    for _ in range(random.choice([1, 1, 1, 2, 3, 6])):
        start = random.randrange(len(pieces) + 1)
        end = start + random.choice([0, 0, 1, 1, 2, 5])
        move = random.random()
        if move < 0.6:
            pieces[start:end] = [random.choice(_FRAGMENTS)]
        elif move < 0.7:
            del pieces[start:end]
        elif move < 0.75:
            pieces[start:end] = pieces[start:end] * random.choice([2, 30, 300])
        elif move < 0.85:
            pieces = [
                random.choice(["secrets", piece]) if piece in ("assets", "readings") else piece for piece in pieces
            ]
        else:
            other = _PIECES.findall(random.choice(SEEDS[dialect]))
            first = random.choice([0, random.randrange(len(other))])
            pieces[start:end] = ["(", *other, ")"] if first == 0 else other[first : first + random.randint(1, 12)]
    return "".join(pieces)
