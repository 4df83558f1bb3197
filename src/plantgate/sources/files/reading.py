"""How the text of one column becomes values."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from plantgate.core.errors import GateError
from plantgate.sources.duckdb.text import literal

# The column's text, in a reading's SQL.
CELL = "<cell>"


@dataclass(frozen=True, slots=True)
class Reading:
    """`sql` gives NULL for any text that the reading was not made for, and never a near value."""

    kind: str
    sql: str
    unit: str | None = None
    note: str | None = None

    def after(self, tidying: str) -> Self:
        """The same reading, of what `tidying` makes of the cell."""
        return replace(self, sql=self.sql.replace(CELL, tidying))


class UndecidedError(Exception):
    """The examples can be read in two ways. A cell that matches `telling` would settle it."""

    def __init__(self, telling: str, otherwise: GateError) -> None:
        self.telling = telling
        self.otherwise = otherwise


def sql_list(values: Sequence[object]) -> str:
    return ", ".join(map(literal, values))


def exact_path(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return glob.escape(str(path))
