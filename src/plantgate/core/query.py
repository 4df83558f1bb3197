"""What a SQL source is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Dialect = Literal["postgres", "sqlite", "duckdb", "mysql", "tsql", "clickhouse", "trino"]

# The same names on every engine. `timestamp` has no zone.
ValueType = Literal[
    "text", "integer", "float", "decimal", "boolean", "timestamp", "timestamptz", "date", "time",
    "interval", "uuid", "json", "bytes", "array", "unknown",
]  # fmt: skip


@dataclass(slots=True)
class GovernedQuery:
    """One checked statement with the caller's policy applied, in the engine's own placeholder style.

    Only `plantgate.sql` makes these. `fingerprint` identifies the statement without its literals.
    """

    sql: str
    parameters: tuple[object, ...]
    fingerprint: str


@dataclass(slots=True)
class Budget:
    """How much one query may take. `deadline` is on the event loop's clock.

    `bytes` is the size of the answer that the rows are for: a source may stop reading once it holds
    more than that. None means that the server itself needs the rows, whole.
    """

    deadline: float
    rows: int
    bytes: int | None = None


@dataclass(slots=True)
class Rows:
    """Plain Python values, one tuple a row. `more` is set when the budget cut the result short.

    `notes` are things that the reader should know about the data, such as cells that a file load emptied.
    """

    columns: Sequence[str]
    types: Sequence[ValueType]
    rows: Sequence[tuple[Any, ...]]
    more: bool = False
    notes: Sequence[str] = ()
