"""Near names for a misspelt one."""

from collections.abc import Iterable


def near_names(typed: str, names: Iterable[str], most: int = 3) -> list[str]:
    from rapidfuzz import fuzz, process, utils

    matches = process.extract(
        typed, list(names), scorer=fuzz.ratio, processor=utils.default_process, limit=most, score_cutoff=60
    )
    return [name for name, _score, _index in matches]


def did_you_mean(typed: str, names: Iterable[str], otherwise: str) -> str:
    near = near_names(typed, names)
    return f"Did you mean {' or '.join(near)}?" if near else otherwise
