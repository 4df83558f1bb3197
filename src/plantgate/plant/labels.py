"""Which assets a person could mean by what they typed. Pure."""

import re
from collections.abc import Callable, Iterable, Sequence

from plantgate.core.suggest import near_names

Labels = tuple[str, ...]
"""An asset's id, then any name and alias. An asset with several aliases has several."""

# A decimal keeps its zeros, and a sign such as + or a leading minus is part of the name.
_PART = re.compile(r"(?<=\d\.)(\d+)|0*(\d+)|([^\W\d_]+|^-|[^\w\s./:#\-\u2010-\u2015])")
_WORD = re.compile(r"[^\W\d_]{3,}")
_ASCII_RUN = re.compile(r"[a-z]+|[1-9][0-9]*")


def parts(label: str) -> list[tuple[str, ...]]:
    """The same for `turbine 4` and `TURBINE-04`. Not the same for `007` and `0070`, or for `1-23` and `12-3`."""
    return _PART.findall(label.strip().lower())


def sure_fragments(typed: str) -> list[str]:
    """Texts that every label which fits `typed` holds. All ASCII, which every engine folds alike."""
    return _ASCII_RUN.findall(typed.lower())


def best_fits(typed: str, assets: Sequence[Labels]) -> list[str]:
    """The ids of the assets that fit in the strictest way that any does."""
    folds: tuple[Callable[[str], object], ...] = (str.strip, lambda label: label.strip().lower(), parts)
    for fold in folds:
        wanted = fold(typed)
        if wanted and (ids := {labels[0]: None for labels in assets if wanted in map(fold, labels)}):
            return list(ids)
    return []


def near_ids(typed: str, assets: Iterable[Labels]) -> list[str]:
    id_of = {label: labels[0] for labels in assets for label in labels}
    return list(dict.fromkeys(id_of[label] for label in near_names(typed, id_of)))


def near_search(words: Sequence[str], assets: Iterable[Labels]) -> str | None:
    """The words, with each one that no label holds replaced by the nearest that one does. None if none changes."""
    text = " ".join(label for labels in assets for label in labels).lower()
    known = sorted({*text.split(), *_WORD.findall(text)})
    meant = [word if word.lower() in text else next(iter(near_names(word, known)), word) for word in words]
    return " ".join(meant) if meant != list(words) else None
