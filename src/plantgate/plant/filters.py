"""Conditions on a mapping, with every value bound."""

import string
from collections.abc import Iterable, Sequence

from plantgate.core.errors import Code, GateError
from plantgate.plant.clock import Values
from plantgate.plant.relation import Relation

MOST_WORDS = 10

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def all_of(conditions: Iterable[str]) -> str:
    return " AND ".join(conditions) or "1 = 1"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions) or '1 = 0'})"


def has_id(relation: Relation, values: Values, name: str, ids: Iterable[str]) -> str:
    """Leaves the column bare, so that its index serves."""
    match relation.keys(name, ids):
        case []:
            return "1 = 0"
        case [key]:
            return f"{relation.column(name)} = {values.bind(key)}"
        case keys:
            return f"{relation.column(name)} IN {values.bind(keys)}"


def search_words(search: str | None) -> list[str]:
    words = list(dict.fromkeys((search or "").split()))
    if len(words) > MOST_WORDS:
        message = f"The search has {len(words)} words, and the limit is {MOST_WORDS}."
        raise GateError(Code.INVALID_ARGUMENTS, message, "Keep the most telling ones.")
    return words


def mentions(relation: Relation, values: Values, names: Sequence[str], words: Iterable[str]) -> list[str]:
    """For each word, that one of the columns holds it, in any case."""
    phrases = relation.mapping.phrases
    texts = [f"lower({phrases.text.format(relation.column(name))})" for name in names]
    return [
        any_of(phrases.contains.format(text, bound) for bound in map(values.bind, _lowered(word)) for text in texts)
        for word in words
    ]


def text_columns(relation: Relation, *agreed: str) -> list[str]:
    """The mapping's own text columns, beyond the agreed ones."""
    return [name for name in relation.others(*agreed) if relation.type(name) == "text"]


def _lowered(word: str) -> list[str]:
    """Several engines lower only ASCII letters, which leaves the Ö in `Öl` and in `ÖL`."""
    spellings = (word, word.lower(), word.upper(), word.title())
    return sorted({word.lower(), *(spelling.translate(_ASCII_LOWER) for spelling in spellings)})
