"""One entry of `plant`: the operator's SELECT, as a table with the agreed column names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from time import monotonic
from typing import Any
from uuid import UUID

from plantgate.config.plant import Mapped, Timed
from plantgate.config.settings import Config, KeyPath
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Rows, ValueType
from plantgate.core.suggest import near_names
from plantgate.plant.clock import TICKS_PER_SECOND, Clock, Kind
from plantgate.reading.bindings import ClaimError
from plantgate.reading.reader import Author, Reader, Statement
from plantgate.sql.dialects import engine_of
from plantgate.sql.indexes import has_index_on
from plantgate.sql.nesting import as_subquery
from plantgate.sql.phrases import phrases_of
from plantgate.sql.tokens import split

NUMERIC: tuple[ValueType, ...] = ("integer", "float", "decimal")

_SECONDS_TO_TRUST_COLUMNS = 60
_MOST_VIEWERS = 1000
_SAMPLE = 100
_MOST_LABELS = 1_000_000
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_OFFSET = re.compile(r":\d\d(\.\d+)? ?([zZ]|[-+]\d\d(:?\d\d)?)\s*$")


class NotGrantedError(GateError):
    """A table or column of the mapping does not exist for the caller's role."""


def id_text(cell: object) -> str:
    """The one spelling of an id, so that 7 in one source is 7.0 or '7' in another."""
    if isinstance(cell, float | Decimal) and Decimal(cell).is_finite() and cell == int(cell):
        return str(int(cell))
    # CHAR columns come padded.
    return str(cell).rstrip(" ")


@dataclass(frozen=True, eq=False)
class Relation:
    """A mapping's columns as one role sees them. Write `FROM {relation.table}`, and `read` the statement.

    `mostly_numbers` names the text columns that hold numbers, where only the values tell.
    `mixed` names those in which some cells are stored as whole numbers.
    `labels` are all that a column of an enum type can hold.
    """

    mapping: "MappedSelect"
    types: Mapping[str, ValueType]
    mostly_numbers: frozenset[str] = frozenset()
    mixed: frozenset[str] = frozenset()
    clocks: dict[str, Clock] = field(default_factory=dict)
    labels: dict[str, frozenset[str]] = field(default_factory=dict)

    @property
    def table(self) -> str:
        return self.mapping.table

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {name.lower(): name for name in self.types} | {name: name for name in self.types}

    def has(self, name: str) -> bool:
        return name in self._spellings

    def column(self, name: str) -> str:
        return f"m.{self.mapping.engine.quote(self._spellings[name])}"

    def type(self, name: str) -> ValueType:
        return self.types[self._spellings[name]]

    def others(self, *agreed: str) -> list[str]:
        return [name for name in self.types if name.lower() not in agreed]

    def keys(self, name: str, ids: Iterable[str]) -> list[object]:
        """The ids as values of a column's own type, without those that it cannot hold."""
        kind = self.type(name)
        if kind == "uuid":
            return [key for text in ids if (key := _uuid(text))]
        if name in self.labels:
            return [text for text in ids if text in self.labels[name]]
        if kind not in NUMERIC and self._spellings[name] not in self.mixed:
            return list(ids)
        # Where each cell has its own type, a column that began with numbers may go on with names.
        names = self.mapping.phrases.typed_by_cell
        return [
            int(text) if whole else text
            for text in ids
            if (whole := _WHOLE_NUMBER.fullmatch(text)) or (names and not _is_number(text))
        ]

    async def read(
        self, reader: Reader, sql: str, values: Mapping[str, object] | None = None, *, rows: int | None = None
    ) -> Rows:
        return await self.mapping.read(reader, sql, values, rows=rows)


class MappedSelect:
    """`keys` is its place in the config. `times` are the columns, required or not, that get a clock."""

    def __init__(
        self, config: Config, keys: KeyPath, settings: Mapped, required: Sequence[str], times: Sequence[str] = ()
    ) -> None:
        self.source = settings.source
        dialect = config.sources[self.source].dialect
        assert dialect
        self.engine = engine_of(dialect)
        self.phrases = phrases_of(dialect)
        self._config = config
        self._keys = keys
        self._settings = settings
        self._required = required
        self._times = times
        self._known: dict[object, tuple[float, Relation]] = {}
        self._indexed: dict[object, bool] = {}

    @property
    def statement(self) -> Statement:
        """The SELECT as it was written, for a tool's `reads`."""
        return Statement(self.source, self._settings.sql, Author.PLANT)

    @cached_property
    def _parts(self) -> tuple[str, str]:
        return as_subquery(split(self._settings.sql, self.engine), nests_with=self.phrases.nests_with)

    @property
    def table(self) -> str:
        return f"({self._parts[1]}) m"

    async def open(self, reader: Reader) -> Relation:
        viewer = self._viewer(reader)
        expires, relation = self._known.get(viewer, (0.0, None))
        if relation is None or monotonic() > expires:
            relation, sure = await self._inspect(reader)
            if len(self._known) >= _MOST_VIEWERS:
                self._known.clear()
            self._known[viewer] = (monotonic() + _SECONDS_TO_TRUST_COLUMNS * sure, relation)
        return relation

    async def has_index_on(self, reader: Reader, *names: str) -> bool:
        snapshot = await reader.databases.catalogs(self.source).current()
        key = (snapshot.number, names)
        if key not in self._indexed:
            self._indexed = {key: has_index_on(names, split(self._settings.sql, self.engine), snapshot.catalog)}
        return self._indexed[key]

    def _viewer(self, reader: Reader) -> object:
        """Types learned from one tenant's rows say nothing of another's."""
        by_rows = self.phrases.typed_by_cell and reader.access.restricted
        return (reader.access, repr(reader.caller.claims)) if by_rows else reader.access

    async def read(
        self, reader: Reader, sql: str, values: Mapping[str, object] | None = None, *, rows: int | None = None
    ) -> Rows:
        try:
            return await reader.read(Statement(self.source, self._parts[0] + sql, Author.PLANT), values, rows=rows)
        except GateError as error:
            if isinstance(error, ClaimError) or error.code not in (Code.QUERY_FAILED, Code.NOT_FOUND, Code.REFUSED):
                raise
            self._known.pop(self._viewer(reader), None)
            if error.code is Code.NOT_FOUND and not reader.access.sees_all_of(self.source):
                message = f"This role cannot read the mapping plant.{self._keys[1]}."
                raise NotGrantedError(Code.REFUSED, message, "Tell the operator: `plantgate check` names it.") from None
            # Not `not_found`, which would tell the caller that the asset does not exist.
            fix = error.hint if error.hint.startswith("Did you mean") else "The operator must mend the mapping."
            raise self.problem(f"cannot be read. {error.message}", fix) from error

    def problem(self, cause: str, fix: str) -> GateError:
        place = self._config.place(*self._keys, "sql")
        return GateError(Code.QUERY_FAILED, f"{place}: The mapping plant.{self._keys[1]} {cause}", fix)

    async def _inspect(self, reader: Reader) -> tuple[Relation, bool]:
        """Also says whether the types are sure: an empty table may not tell them."""
        by_cell = self.phrases.typed_by_cell
        ending = f"LIMIT {_SAMPLE}" if by_cell else "WHERE 1 = 0"
        found = await self.read(reader, f"SELECT * FROM {self.table} {ending}", rows=_SAMPLE)
        types = dict(zip(found.columns, found.types, strict=True))
        if len(types) < len(found.columns):
            raise self.problem("has two columns with one name.", "Give each its own with AS.")
        cells = dict(zip(found.columns, zip(*found.rows, strict=True), strict=False))
        types |= {name: _type_of(column) for name, column in cells.items()}
        numbers = frozenset(name for name, column in cells.items() if any(map(_is_number, column)))
        mixed = frozenset(name for name, column in cells.items() if int in map(type, column))
        relation = Relation(self, types, numbers, mixed)
        for name in self._required:
            if not relation.has(name):
                raise self.missing(relation, name)
        await self._learn_labels(reader, relation)
        sure = bool(found.rows) or not by_cell
        for name in filter(relation.has, self._times):
            stamps = await self._some_stamps(reader, relation.column(name)) if by_cell else []
            kind = _type_of(stamps) if by_cell else relation.type(name)
            relation.clocks[name] = self._clock(relation.column(name), name, kind, stamps)
            sure = sure and kind != "unknown"
        return relation, sure

    def missing(self, relation: Relation, name: str) -> GateError:
        example = next(iter(near_names(name, relation.types)), "<column>")
        return self.problem(
            f"has no column called {name}. It has: {', '.join(relation.types)}.",
            f"Name one in its SELECT: {example} as {name}.",
        )

    async def _learn_labels(self, reader: Reader, relation: Relation) -> None:
        for name in filter(relation.has, ("id", "parent", "asset", "metric")):
            if self.phrases.enum_labels and relation.type(name) == "unknown":
                sql = self.phrases.enum_labels.format(f"SELECT {relation.column(name)} FROM {self.table} WHERE 1 = 0")
                try:
                    found = await self.read(reader, sql, rows=_MOST_LABELS)
                    relation.labels[name] = frozenset(label for (label,) in found.rows)
                except GateError as error:
                    # The query fails for a type that is no enum, such as citext.
                    if error.code is not Code.QUERY_FAILED:
                        raise

    async def _some_stamps(self, reader: Reader, column: str) -> list[Any]:
        # Through an expression, so that the declared type does not convert them on the way.
        sql = f"SELECT nullif({column}, '') FROM {self.table} WHERE {column} <> '' LIMIT {_SAMPLE}"
        return [row[0] for row in (await self.read(reader, sql, rows=_SAMPLE)).rows]

    def _clock(self, column: str, name: str, stored: ValueType, stamps: Sequence[Any]) -> Clock:
        epoch = self._settings.epoch if isinstance(self._settings, Timed) else None
        zone = self._config.stored_zone(self.source)
        as_text = self.phrases.milliseconds_from_text is not None
        if epoch and (stored in NUMERIC or stored == "unknown"):
            return Clock(
                column, "integer" if stored == "integer" else "fraction", UTC, self.phrases, TICKS_PER_SECOND[epoch]
            )
        if stored in NUMERIC:
            raise self.problem(
                f"has numbers in its column {name}.", "Say what they count: add `epoch: s`, ms, us or ns."
            )
        kind: Kind
        if stored in ("timestamptz", "timestamp", "date"):
            kind, zoned = stored, stored == "timestamptz"
        elif as_text and (not stamps or any(_ISO_DATE.match(str(stamp)) for stamp in stamps)):
            offsets = {bool(_OFFSET.search(stamp)) for stamp in map(str, stamps) if _ISO_DATE.match(stamp)}
            kind, zoned = "text", False not in offsets
            if len(offsets) > 1 and zone and zone.key != "UTC":
                raise self.problem(
                    f"has times with and without an offset in its column {name}.",
                    "Map each sort in an entry of its own, or convert one in the SELECT.",
                )
        else:
            raise self.problem(
                f"has {stored} values in its column {name}, which cannot be read as times.",
                "Convert them in the SELECT to " + ("ISO 8601 text." if as_text else "a timestamp."),
            )
        if not zoned and zone is None:
            raise self.problem(
                f"has times with no zone in its column {name}, and no timezone is set.",
                f"Add `timezone:` with the zone that they were recorded in, under sources.{self.source} or at the top.",
            )
        return Clock(column, kind, UTC if zoned or zone is None else zone, self.phrases, ticks=1000)


def _type_of(cells: Iterable[object]) -> ValueType:
    kinds = {type(cell) for cell in cells if cell is not None}
    if not kinds:
        return "unknown"
    if kinds <= {int, bool}:
        return "integer"
    if kinds <= {int, float, Decimal}:
        return "float"
    return "text" if kinds & {str, date, datetime} else "bytes"


def _is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _uuid(text: str) -> UUID | None:
    try:
        return UUID(text)
    except ValueError:
        return None
