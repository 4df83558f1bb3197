"""SQL, and how far it is trusted."""

from enum import StrEnum, auto
from typing import NamedTuple


class Author(StrEnum):
    """Who wrote a statement, which decides how far it is trusted. Policy applies to all three."""

    CALLER = auto()
    """Free SQL: known functions only, no parameters."""
    OPERATOR = auto()
    """Named tools, preconditions and procedures: any function, `:name` parameters."""
    PLANT = auto()
    """Our own query around a mapping. The caller supplies only values that are compared with columns."""


class Statement(NamedTuple):
    """One read in the source's own dialect. A list or tuple is bound by `column in :name`."""

    source: str
    sql: str
    author: Author
