"""Near names for a misspelt one."""

from collections.abc import Iterable

_NEARLY_AS_NEAR = 1.5


def near_names(typed: str, names: Iterable[str], most: int = 3) -> list[str]:
    """The nearest name, and others only if they differ from what was typed by little more than it does."""
    from rapidfuzz import fuzz, process, utils

    choices = list(dict.fromkeys(names))
    matches = process.extract(
        typed, choices, scorer=fuzz.ratio, processor=utils.default_process, limit=most, score_cutoff=60
    )
    return [name for name, score, _ in matches if 100 - score <= _NEARLY_AS_NEAR * (100 - matches[0][1])]


def did_you_mean(typed: str, names: Iterable[str], otherwise: str) -> str:
    near = near_names(typed, names)
    return f"Did you mean {' or '.join(near)}?" if near else otherwise
