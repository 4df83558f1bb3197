"""A look at the user's tables: their columns and first rows."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from plantgate.core.catalog import Column, Table
from plantgate.core.query import Budget, Rows
from plantgate.sources.base import SqlSource
from plantgate.sources.files.names import split_unit, words
from plantgate.sql.dialects import engine_of
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.spelling import spell
from plantgate.sql.template import as_written
from plantgate.sql.tokens import split

_SAMPLE_ROWS = 300
_SAMPLE_SECONDS = 15
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def key_of(name: str) -> str:
    """`Machine ID`, `machineID` and `machine_id` alike, without a unit."""
    return "".join(words(split_unit(name)[0]))


@dataclass(slots=True)
class Surveyed:
    source: SqlSource
    table: Table
    on_search_path: bool
    sample: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.table.name if self.on_search_path else f"{self.table.schema}.{self.table.name}"

    @property
    def engine(self) -> Engine:
        assert self.source.settings.dialect
        return engine_of(self.source.settings.dialect)

    @property
    def sql_name(self) -> str:
        parts = (self.table.name,) if self.on_search_path else (self.table.schema, self.table.name)
        return ".".join(map(self.spell, parts))

    def spell(self, name: str) -> str:
        return spell(name, self.engine.dialect)

    def named(self, *vocabulary: str) -> bool:
        """Whether a word of the table's name starts with one of these."""
        return any(word.startswith(vocabulary) for word in words(self.table.name))

    def find(self, keys: Iterable[str], *taken: Column | None) -> Column | None:
        """The column with the earliest of these keys."""
        columns = {key_of(column.name): column for column in reversed(self.table.columns) if column not in taken}
        return next((columns[key] for key in keys if key in columns), None)

    def values(self, column: Column) -> list[Any]:
        return [value for value in self.sample.get(column.name, ()) if value not in (None, "")]

    def is_number(self, column: Column) -> bool:
        values = self.values(column)
        untyped = column.type == "unknown" and bool(values) and all(type(value) in (int, float) for value in values)
        return column.type in ("integer", "float", "decimal") or untyped

    def is_stamp(self, column: Column) -> bool:
        values = self.values(column)
        if self.engine.dialect == "sqlite" and values:
            return all(isinstance(value, date) or _ISO_DATE.match(str(value)) for value in values)
        return column.type in ("timestamp", "timestamptz", "date")

    async def take_sample(self) -> None:
        rows = await self.read(f"select * from {self.sql_name}")
        self.sample = {name: [row[at] for row in rows.rows] for at, name in enumerate(rows.columns)}

    async def read(self, sql: str, values: Mapping[str, object] | None = None) -> Rows:
        limit = (self.engine.limit or "").format(rows=_SAMPLE_ROWS)
        query = as_written(split(f"{sql} {limit}", self.engine)).bind(values or {})
        return await self.source.fetch(query, Budget(asyncio.get_running_loop().time() + _SAMPLE_SECONDS, _SAMPLE_ROWS))
