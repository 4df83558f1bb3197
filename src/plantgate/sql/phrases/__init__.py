"""The few fragments in which the plant's queries differ from engine to engine."""

from functools import cache
from importlib import import_module

from plantgate.core.query import Dialect
from plantgate.sql.phrases.phrases import Phrases

__all__ = ["Phrases", "phrases_of"]


@cache
def phrases_of(dialect: Dialect) -> Phrases:
    phrases: Phrases = import_module(f"{__name__}.{dialect}").PHRASES
    return phrases
