"""A telemetry mapping as narrow rows of readings, whether it is long or wide."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from struct import pack, unpack
from typing import Any, NamedTuple, TypeVar

from plantgate.config.plant import Telemetry
from plantgate.core.errors import Code, GateError
from plantgate.plant.clock import Clock, Values
from plantgate.plant.filters import has_id
from plantgate.plant.relation import NUMERIC, Relation, id_text
from plantgate.plant.times import Range
from plantgate.reading.reader import Reader

HUGE = 1e290
"""From here on, a value is a logger's mark for no value."""

_LARGEST_SINGLE = 3.4028235e38
_AGREED = ("asset", "time", "unit", "quality")
_GOOD_CODES = (1, *range(192, 220))
_GOOD_WORDS = ", ".join(f"'{word}'" for word in ("", "ok", "true", "t", "valid", *_GOOD_CODES))
_MOST_GROUPS = 500_000
_WORTH_A_THREAD = 500
_LONG_SPAN = timedelta(days=750)
# More than any change of the clocks can move a stamp.
_MARGIN = timedelta(hours=2)

Result = TypeVar("Result")


class Signal(NamedTuple):
    """Whose readings a row is about. `cells` are the engine's own values, by which it can be found again."""

    asset: str
    metric: str
    unit: str | None
    cells: tuple[tuple[str, Any], ...]


Labelled = list[tuple[Signal, tuple[Any, ...]]]


@dataclass(frozen=True, slots=True)
class Stream:
    """All of a long mapping, or the one column of a wide mapping that `metric` names."""

    relation: Relation
    settings: Telemetry
    metric: str | None = None

    def is_same(self, other: "Stream") -> bool:
        return self.settings is other.settings and self.metric == other.metric

    def select(self, assets: Collection[str], metrics: Collection[str]) -> "Selection | None":
        """None if the mapping cannot hold any of them."""
        if self.metric and self.metric not in metrics:
            return None
        asked = {"asset": assets} if self.metric else {"asset": assets, "metric": metrics}
        wanted = {name: sorted(id for id in ids if self.relation.keys(name, [id])) for name, ids in asked.items()}
        return Selection(self, wanted) if all(wanted.values()) else None

    async def metrics(self, reader: Reader, asset: str) -> list[str]:
        relation, values = self.relation, Values()
        rest = f"FROM {relation.table} WHERE {has_id(relation, values, 'asset', [asset])}"
        if self.metric is None:
            mapping, metric = relation.mapping, relation.column("metric")
            sql = f"SELECT DISTINCT {metric} {rest}"
            if mapping.phrases.hops_by_recursion and await mapping.has_index_on(reader, "asset", "metric"):
                sql = _distinct_by_hops(metric, rest)
            return [id_text(name) for (name,) in await read_all(reader, relation, sql, values) if name is not None]
        sql = f"SELECT 1 AS r_one {rest} AND {relation.column(self.metric)} IS NOT NULL"
        return [self.metric] if (await relation.read(reader, sql, values, rows=1)).rows else []

    @property
    def value(self) -> str:
        """A float of 32 or 64 bits. Widen it before any arithmetic."""
        name = self.metric or "value"
        column, kind, phrases = self.relation.column(name), self.relation.type(name), self.relation.mapping.phrases
        if kind == "boolean":
            return phrases.double.format(f"CAST({column} AS INTEGER)")
        if kind == "text" or phrases.typed_by_cell:
            return phrases.double_from_text.format(column)
        return (phrases.exact_float if kind == "float" else phrases.double).format(column)

    def finite(self, value: str) -> str:
        """NaN and the infinities fail this on every engine, and no sum of what passes can overflow."""
        return f"abs({self.relation.mapping.phrases.double.format(value)}) < {HUGE}"

    @property
    def good(self) -> str:
        finite = self.finite(self.value)
        if not self.relation.has("quality"):
            return finite
        column, kind = self.relation.column("quality"), self.relation.type("quality")
        if kind == "boolean":
            stated = f"CAST({column} AS INTEGER) = 1"
        elif kind in NUMERIC:
            stated = f"{column} BETWEEN 192 AND 219 OR {column} = 1"
        else:
            word = f"lower(trim({self.relation.mapping.phrases.text.format(column)}))"
            stated = f"{word} LIKE 'good%' OR {word} IN ({_GOOD_WORDS})"
        return f"{finite} AND ({column} IS NULL OR {stated})"


def _distinct_by_hops(column: str, rest: str) -> str:
    """DISTINCT reads every entry of the index, where this goes from each value straight to the next."""
    first, following = (
        f"(SELECT {column} {rest} AND {column} {test} ORDER BY {column} LIMIT 1)"
        for test in ("IS NOT NULL", "> r_name")
    )
    return (
        f"WITH RECURSIVE r_hops (r_name) AS (SELECT {first} "
        f"UNION ALL SELECT {following} FROM r_hops WHERE r_name IS NOT NULL) SELECT r_name FROM r_hops"
    )


def streams_of(relation: Relation, settings: Telemetry) -> list[Stream]:
    if relation.has("metric") or relation.has("value"):
        for name in ("metric", "value"):
            if not relation.has(name):
                raise relation.mapping.missing(relation, name)
        return [Stream(relation, settings)]
    streams = [
        Stream(relation, settings, name)
        for name in relation.others(*_AGREED)
        if relation.type(name) in (*NUMERIC, "boolean")
        or (relation.type(name) == "unknown" and relation.mapping.phrases.typed_by_cell)
        or name in relation.mostly_numbers
        or name in settings.units
    ]
    if not streams:
        raise relation.mapping.problem(
            f"has no readings. It has: {', '.join(relation.types)}.",
            "Select columns called metric and value, or else one column of numbers for each metric.",
        )
    return streams


class Selection:
    """Some assets' readings of some metrics. `labels` are the columns of `rows` that tell signals apart."""

    def __init__(self, stream: Stream, wanted: Mapping[str, Sequence[str]]) -> None:
        self.stream = stream
        self.clock: Clock = stream.relation.clocks["time"]
        self.source = stream.settings.source
        self.max_age: timedelta = stream.settings.max_age
        self._wanted = wanted
        # Grouping by text that can have only one value would cost a fifth of the query.
        self._varying = [name for name, ids in wanted.items() if len(ids) > 1]
        self._labelled = self._varying + ["unit"] * stream.relation.has("unit")
        self.labels = [f"r_{name}" for name in self._labelled]

    def rows(self, values: Values, *conditions: str, **further: str) -> str:
        """A subquery of the labels, r_time, r_value, r_good (1 or 0), and `further` columns."""
        stream, relation = self.stream, self.stream.relation
        columns = {f"r_{name}": relation.column(name) for name in self._labelled}
        columns |= {"r_time": self.clock.instant, "r_value": stream.value}
        columns |= {"r_good": f"CASE WHEN {stream.good} THEN 1 ELSE 0 END", **further}
        tests = [has_id(relation, values, name, ids) for name, ids in self._wanted.items()]
        if stream.metric:
            # In a wide row, an empty cell is no reading rather than a bad one.
            tests.append(f"{relation.column(stream.metric)} IS NOT NULL")
        selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        return f"(SELECT {selected} FROM {relation.table} WHERE {' AND '.join([*tests, *conditions])}) r"

    def columns(self, *others: str) -> str:
        return ", ".join([*self.labels, *others])

    def partition(self, *others: str) -> str:
        """A window's clause that keeps each asset's metric apart, in whatever units it comes."""
        keys = ", ".join([*(f"r_{name}" for name in self._varying), *others])
        return keys and f"PARTITION BY {keys}"

    def matching(self, values: Values, signal: Signal) -> str:
        """A condition on `rows` for one signal."""
        cells = [dict(signal.cells)[name] for name in self._labelled]
        tests = [
            f"{label} IS NULL" if cell is None else f"{label} = {values.bind(cell)}"
            for label, cell in zip(self.labels, cells, strict=True)
        ]
        return " AND ".join(tests) or "1 = 1"

    def number(self, values: Values, value: float) -> str:
        return self.clock.phrases.double.format(values.bind(float(value)))

    async def trimmed(self, reader: Reader, span: Range) -> Range:
        """A long span without its empty years, each of which would add two changes of the clocks to a query."""
        if span.end - span.start <= _LONG_SPAN:
            return span
        values = Values()
        sql = f"SELECT count(*), min(r_time), max(r_time) FROM {self.rows(values, self.clock.within(values, span))}"
        ((count, first, last),) = await read_all(reader, self.stream.relation, sql, values)
        if not count:
            return Range(span.end - _MARGIN, span.end)
        start, end = self.clock.moment(first) - _MARGIN, self.clock.moment(last) + _MARGIN
        return Range(max(span.start, start), min(span.end, end))

    async def read(self, reader: Reader, sql: str, values: Values) -> Labelled:
        """Runs a query whose columns start with the labels."""
        rows = await read_all(reader, self.stream.relation, sql, values)
        return await in_bulk(len(rows), lambda: self._labelled_rows(rows))

    async def read_first(self, reader: Reader, sql: str, values: Values, count: int) -> Labelled:
        """As `read`, for a query that ends in ORDER BY."""
        sql += " " + self.clock.phrases.page.format(rows=count, skip=0)
        return self._labelled_rows((await self.stream.relation.read(reader, sql, values, rows=count)).rows)

    def _labelled_rows(self, rows: Sequence[tuple[Any, ...]]) -> Labelled:
        width = len(self.labels)
        signals = {cells: self._signal(cells) for cells in {row[:width] for row in rows}}
        return [(signals[row[:width]], row[width:]) for row in rows]

    def _signal(self, cells: tuple[Any, ...]) -> Signal:
        relation = self.stream.relation
        known = {name: relation.keys(name, ids[:1])[0] for name, ids in self._wanted.items()}
        known |= dict(zip(self._labelled, cells, strict=True))
        metric = self.stream.metric or id_text(known["metric"])
        unit = str(known.get("unit") or "").strip() or self.stream.settings.units.get(metric)
        return Signal(id_text(known["asset"]), metric, unit, tuple(known.items()))


def single(value: float) -> float:
    """What a 32-bit column holds for a value: 85.3 is stored there as 85.30000305."""
    return float(unpack("f", pack("f", value))[0]) if abs(value) <= _LARGEST_SINGLE else value


async def in_bulk(size: int, work: Callable[[], Result]) -> Result:
    """Keeps a fleet's worth of Python off the event loop."""
    return await asyncio.to_thread(work) if size > _WORTH_A_THREAD else work()


async def read_all(reader: Reader, relation: Relation, sql: str, values: Values) -> Sequence[tuple[Any, ...]]:
    """Part of the rows would give a wrong figure, so too many is an error."""
    sql += relation.mapping.phrases.cap.format(rows=_MOST_GROUPS + 1)
    found = await relation.read(reader, sql, values, rows=_MOST_GROUPS)
    if found.more:
        raise GateError(
            Code.REFUSED,
            f"The answer would be made from more than {_MOST_GROUPS:,} rows.",
            "Name an asset or a metric, or ask for a shorter range.",
        )
    return found.rows
