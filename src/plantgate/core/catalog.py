"""A source's tables, as its engine describes them."""

from dataclasses import dataclass
from typing import Literal

from plantgate.core.query import ValueType


@dataclass(frozen=True, slots=True)
class Reference:
    schema: str
    table: str
    column: str


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: ValueType
    declared_type: str
    nullable: bool = True
    primary_key: bool = False
    references: Reference | None = None
    comment: str | None = None
    unit: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """Partitions and chunks are not tables: they are counted in their parent's `partitions`."""

    schema: str
    name: str
    kind: Literal["table", "view", "materialized view", "foreign table", "file"]
    columns: tuple[Column, ...]
    comment: str | None = None
    row_estimate: int | None = None
    partitions: int = 0
    indexes: tuple[tuple[str, ...], ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Catalog:
    """The user's tables and no system ones. An unqualified name is looked up along `search_path`."""

    tables: tuple[Table, ...]
    search_path: tuple[str, ...]
    database: str | None = None
    """What may stand first in a three-part name."""
