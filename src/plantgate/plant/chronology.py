"""A mapping's rows in the order of a time column, a page at a time.

A page resumes from a whole second (or a whole tick of a numeric clock) and a count of the rows since
then. So paging holds when times and ids repeat or are missing, and when the engine keeps finer
times than its driver hands over.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import ceil, floor
from typing import Annotated, Any, NamedTuple
from zlib import crc32

from pydantic import Field

from plantgate.plant.clock import EPOCH, Values
from plantgate.plant.relation import Relation, id_text
from plantgate.reading.reader import Reader

_SECOND = timedelta(seconds=1)
# From the year 2 to 9998, so that no conversion overflows.
_STAMP_SECONDS = range(-62_100_000_000, 253_350_000_000)
_LARGEST_MARK = 2**63 - 2
# How far rows may shift within one second, by inserts and deletes between two pages, and still be followed.
_DRIFT = 100


class Place(NamedTuple):
    """`passed` rows were given from `mark` on, or from the start if it is None. `last` checks the last one's id."""

    mark: Annotated[int, Field(ge=-_LARGEST_MARK, le=_LARGEST_MARK)] | None = None
    passed: Annotated[int, Field(ge=0, lt=2**31 - 1)] = 0
    last: int = 0


START = Place()


@dataclass(frozen=True, slots=True)
class Entry:
    """One row, with its times read. `place` is where to resume after it."""

    cells: dict[str, Any]
    time: datetime | None
    place: Place


@dataclass(frozen=True, slots=True)
class Stretch:
    entries: list[Entry]
    more: bool
    total: int


def selected(relation: Relation, names: Sequence[str]) -> str:
    clocks = relation.clocks
    return ", ".join(clocks[name].instant if name in clocks else relation.column(name) for name in names)


def named_cells(relation: Relation, names: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    """Times are in UTC, and ids are text."""
    cells = dict(zip(names, row, strict=True))
    cells |= {name: clock.read(cells[name]) for name, clock in relation.clocks.items()}
    return cells | {name: id_text(cells[name]) for name in ("id", "asset") if cells.get(name) is not None}


@dataclass(frozen=True)
class Chronology:
    """`names` are the columns to give, `id` first, and `by` is the time among them. Rows with no time come last."""

    relation: Relation
    names: Sequence[str]
    by: str
    where: str
    values: Values
    newest_first: bool = False

    async def stretch(self, reader: Reader, place: Place, size: int) -> Stretch:
        relation, instant = self.relation, self.relation.clocks[self.by].instant
        sql = f"SELECT count(*), count({instant}) FROM {relation.table} WHERE {self.where}"
        total, timed = (await relation.read(reader, sql, self.values, rows=1)).rows[0]
        if not total:
            return Stretch([], False, 0)
        place, rows = await self._resume(reader, place, size + 1, untimed=timed < total)
        entries = []
        for row in rows[:size]:
            place = self._after(place, row)
            cells = named_cells(relation, self.names, row)
            entries.append(Entry(cells, cells[self.by], place))
        return Stretch(entries, len(rows) > size, total)

    async def _resume(
        self, reader: Reader, place: Place, size: int, untimed: bool
    ) -> tuple[Place, Sequence[tuple[Any, ...]]]:
        """The rows after `place`, and the place itself, corrected if the last row given has moved."""
        if not place.passed:
            return place, await self._rows(reader, place.mark, 0, size, untimed)
        expected = place.passed - 1
        rows = await self._rows(reader, place.mark, expected, size + 1, untimed)
        if rows and _checksum(rows[0]) == place.last:
            return place, rows[1:]
        first = max(0, expected - _DRIFT)
        rows = await self._rows(reader, place.mark, first, 2 * _DRIFT + size + 1, untimed)
        near = [index for index, row in enumerate(rows[: 2 * _DRIFT], first) if _checksum(row) == place.last]
        # If the row is gone, the next one has taken its position.
        passed = min(near, key=lambda index: abs(index - expected)) + 1 if near else expected
        return place._replace(passed=passed), rows[passed - first :][:size]

    async def _rows(
        self, reader: Reader, mark: int | None, skip: int, size: int, untimed: bool
    ) -> Sequence[tuple[Any, ...]]:
        relation, values = self.relation, Values(self.values)
        instant = relation.clocks[self.by].instant
        direction = " DESC" if self.newest_first else ""
        order = [instant + direction, relation.column("id") + direction]
        # Ids need not be unique, and the order must be the same for every page.
        order += [relation.column(name) for name in self.names if self._sortable(name)]
        onward = "1 = 1" if mark is None else self._from(values, mark)
        if untimed:
            order.insert(0, f"CASE WHEN {instant} IS NULL THEN 1 ELSE 0 END")
            onward = f"({onward} OR {instant} IS NULL)"
        # Bound, so that every page is the same statement to check and plan.
        page = relation.mapping.phrases.page.format(rows=values.bind(size), skip=values.bind(skip))
        sql = (
            f"SELECT {selected(relation, self.names)} FROM {relation.table} "
            f"WHERE {self.where} AND {onward} ORDER BY {', '.join(order)} {page}"
        )
        return (await relation.read(reader, sql, values, rows=size)).rows

    def _sortable(self, name: str) -> bool:
        return name in ("asset", "kind", "message", "title") and self.relation.type(name) in ("text", "integer")

    def _from(self, values: Values, mark: int) -> str:
        clock = self.relation.clocks[self.by]
        onward = "<=" if self.newest_first else ">="
        if clock.kind == "fraction":
            return f"{clock.instant} {onward} {clock.phrases.double.format(values.bind(float(mark)))}"
        if clock.kind in ("integer", "text"):
            return f"{clock.instant} {onward} {clock.phrases.integer.format(values.bind(mark))}"
        stamp = EPOCH + min(max(mark, _STAMP_SECONDS.start), _STAMP_SECONDS.stop) * _SECOND
        if clock.kind == "date":
            return f"{clock.instant} {onward} {values.bind(stamp.date())}"
        if clock.kind == "timestamp":
            stamp = stamp.replace(tzinfo=None)
        if self.newest_first:
            return f"{clock.instant} < {values.bind(stamp + _SECOND)}"
        return f"{clock.instant} >= {values.bind(stamp)}"

    def _after(self, place: Place, row: tuple[Any, ...]) -> Place:
        mark = self._mark(row[self.names.index(self.by)])
        if mark is None or mark == place.mark:
            return Place(place.mark, place.passed + 1, _checksum(row))
        return Place(mark, 1, _checksum(row))

    def _mark(self, instant: object) -> int | None:
        """On the stored clock, where a stamp in a skipped hour keeps its order. None for what is no time."""
        if isinstance(instant, int | float | Decimal) and abs(float(instant)) < _LARGEST_MARK:
            return ceil(instant) if self.newest_first else floor(instant)
        if not isinstance(instant, date):
            return None
        stamp = instant if isinstance(instant, datetime) else datetime.combine(instant, time())
        seconds = (stamp.replace(tzinfo=stamp.tzinfo or UTC) - EPOCH) // _SECOND
        return seconds if seconds in _STAMP_SECONDS else None


def _checksum(row: tuple[Any, ...]) -> int:
    return crc32(repr(row[0]).encode())
