"""One metric over a range, summarised in the engine.

One scan gives each bucket's figures. A second query reads only the three buckets that hold the
least, the greatest and the last reading, for their exact times.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import accumulate, pairwise
from math import fsum
from typing import NamedTuple

from plantgate.core.errors import Code, GateError
from plantgate.plant.buckets import Buckets
from plantgate.plant.clock import Values
from plantgate.plant.stream import Selection, Signal, single
from plantgate.plant.times import Range
from plantgate.plant.units import SAME, Conversion, conversion
from plantgate.reading.reader import Reader

# More than a stamp can change on its way out of an engine and back.
_ROUNDING = timedelta(milliseconds=10)
_WORTH_A_CLOSER_LOOK = 4
STEPS_IN_A_GAP = 3


class Point(NamedTuple):
    time: datetime
    value: float


class Bucket(NamedTuple):
    start: datetime
    first: datetime
    last: datetime
    low: float
    high: float
    total: float
    readings: int


@dataclass(frozen=True, slots=True)
class Figures:
    count: int
    mean: float
    low: Point
    high: Point
    first: datetime
    last: Point


@dataclass(slots=True)
class Series:
    """Has `buckets` of `width` seconds, or else `points` if the readings are few."""

    metric: str
    unit: str | None
    source: str
    max_age: timedelta
    left_out: int = 0
    figures: Figures | None = None
    width: int | None = None
    buckets: Sequence[Bucket] = ()
    points: Sequence[Point] = ()
    longest_pause: float = 0.0
    """In seconds. Anything longer is a gap."""
    gaps: Sequence[Range] = ()
    converted_from: list[str] = field(default_factory=list)

    def silent_ends(self, span: Range) -> list[Range | None]:
        """The time before the first reading and after the last, each if it is as long as a gap."""
        if self.figures is None:
            return [None, None]
        ends = Range(span.start, self.figures.first), Range(self.figures.last.time, span.end)
        return [end if end.seconds > (self.longest_pause or self.max_age.total_seconds()) else None for end in ends]


class _Group(NamedTuple):
    """One row of the scan, still in its own unit."""

    signal: Signal
    bucket: Bucket


async def summarise(reader: Reader, selection: Selection, span: Range, most: int, zone: tzinfo) -> list[Series]:
    """One series, or several if the readings come in units that do not convert. None if there are no readings."""
    span = await selection.trimmed(reader, span)
    buckets = Buckets.over(span, most, zone)
    groups, bad = await _scan(reader, selection, buckets)
    if sum(group.bucket.readings for group in groups) > most:
        first, last = min(group.bucket.first for group in groups), max(group.bucket.last for group in groups)
        closer = Buckets.over(Range(first, last + _ROUNDING), most, zone)
        if closer.width * _WORTH_A_CLOSER_LOOK <= buckets.width:
            buckets = replace(closer, span=span)
            groups, bad = await _scan(reader, selection, buckets)

    families: dict[str | None, list[_Group]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.bucket.last, reverse=True):
        families[_family(group.signal.unit, families)].append(group)
    found = {}
    for unit, family in families.items():
        series = found[unit] = Series(family[0].signal.metric, unit, selection.source, selection.max_age)
        await _Detail(reader, selection, span, series, family).fill(buckets.width, most)
    for signal, count in bad:
        if not found:
            found[signal.unit] = Series(signal.metric, signal.unit, selection.source, selection.max_age)
        found.get(_family(signal.unit, found), next(iter(found.values()))).left_out += count
    return list(found.values())


def _family(unit: str | None, known: Iterable[str | None]) -> str | None:
    return next((other for other in known if unit and other and conversion(unit, other)), unit)


async def _scan(
    reader: Reader, selection: Selection, buckets: Buckets
) -> tuple[list[_Group], list[tuple[Signal, int]]]:
    """Bad readings share the bucket NULL, so that each is tested once and not for every aggregate."""
    clock, values = selection.clock, Values()
    key = f"CASE WHEN {selection.stream.good} THEN {buckets.key(clock, values)} END"
    good = "CASE WHEN r_bucket IS NULL THEN 0 ELSE 1 END"
    summed = f"sum(CASE WHEN {selection.stream.finite('r_value')} THEN {clock.phrases.double.format('r_value')} END)"
    figures = f"{good}, count(*), min(r_time), max(r_time), min(r_value), max(r_value), {summed}"
    sql = (
        f"SELECT {selection.columns(figures)} "
        f"FROM {selection.rows(values, clock.within(values, buckets.span), r_bucket=key)} "
        f"GROUP BY {selection.columns('r_bucket')}"
    )
    groups, bad = [], []
    for signal, (is_good, count, first, last, low, high, total) in await selection.read(reader, sql, values):
        if is_good:
            first, last = sorted((clock.moment(first), clock.moment(last)))
            start = buckets.start_of(first + (last - first) / 2)
            groups.append(_Group(signal, Bucket(start, first, last, low, high, total, count)))
        else:
            bad.append((signal, count))
    return groups, bad


class _Detail:
    """Completes a series from the groups whose units convert into its own, newest first."""

    def __init__(self, reader: Reader, selection: Selection, span: Range, series: Series, groups: list[_Group]) -> None:
        self._reader = reader
        self._selection = selection
        self._span = span
        self._series = series
        self._groups = groups
        self._convert: dict[Signal, Conversion] = {
            group.signal: conversion(group.signal.unit, series.unit) or SAME for group in groups
        }

    async def fill(self, width: int, most: int) -> None:
        series = self._series
        series.converted_from = sorted({str(signal.unit) for signal, to in self._convert.items() if to != SAME})
        if sum(group.bucket.readings for group in self._groups) <= most:
            series.points = points = await self._points()
            buckets = [Bucket(time, time, time, value, value, value, 1) for time, value in points]
            series.longest_pause = STEPS_IN_A_GAP * _usual_step(buckets)
        else:
            points = await self._landmarks()
            series.width, series.buckets = width, (buckets := self._merged())
            series.longest_pause = max(width, STEPS_IN_A_GAP * _usual_step(buckets))
        if not points:
            raise GateError(Code.CONFLICT, "The readings changed while they were being summarised.", "Ask again.")
        count = sum(bucket.readings for bucket in buckets)
        low = min(points, key=lambda point: (point.value, point.time))
        high = min(points, key=lambda point: (-point.value, point.time))
        # Rounding in the sum must not carry the mean of equal readings past them.
        mean = min(max(fsum(bucket.total for bucket in buckets) / count, low.value), high.value)
        series.figures = Figures(count, mean, low, high, buckets[0].first, max(points))
        pauses = (Range(before.last, after.first) for before, after in pairwise(buckets))
        series.gaps = [pause for pause in pauses if self._silence(pause) > series.longest_pause]

    def _silence(self, pause: Range) -> float:
        """Stamps with no zone cannot show the second pass of a repeated hour, which is no sign of an outage."""
        zone = self._selection.clock.zone
        start, end = (moment.astimezone(zone).replace(fold=1).astimezone(UTC) for moment in (pause.start, pause.end))
        return min(pause.seconds, (end - start).total_seconds())

    def _merged(self) -> list[Bucket]:
        merged: dict[datetime, Bucket] = {}
        for signal, bucket in self._groups:
            if (to := self._convert[signal]) != SAME:
                total = bucket.total * to.scale + bucket.readings * to.offset
                bucket = bucket._replace(low=to(bucket.low), high=to(bucket.high), total=total)
            if other := merged.get(bucket.start):
                first, last = min(bucket.first, other.first), max(bucket.last, other.last)
                low, high = min(bucket.low, other.low), max(bucket.high, other.high)
                total, readings = bucket.total + other.total, bucket.readings + other.readings
                bucket = Bucket(bucket.start, first, last, low, high, total, readings)
            merged[bucket.start] = bucket
        return sorted(merged.values())

    async def _points(self) -> list[Point]:
        selection, values = self._selection, Values()
        first = min(group.bucket.first for group in self._groups)
        rows = selection.rows(values, self._around(values, first, self._groups[0].bucket.last))
        units = " OR ".join(selection.matching(values, signal) for signal in self._convert)
        sql = f"SELECT {selection.columns('r_time', 'r_value')} FROM {rows} WHERE r_good = 1 AND ({units})"
        return await self._read(sql, values)

    async def _landmarks(self) -> list[Point]:
        """A few readings, among which are the first least, the first greatest and the last."""
        selection, values = self._selection, Values()
        to = self._convert
        low = min(self._groups, key=lambda group: (to[group.signal](group.bucket.low), group.bucket.first))
        high = min(self._groups, key=lambda group: (-to[group.signal](group.bucket.high), group.bucket.first))
        last = self._groups[0]

        def reaches(beyond: str, extreme: float) -> str:
            shown, stored = selection.number(values, extreme), selection.number(values, single(extreme))
            return f"(r_value {beyond} {shown} OR r_value = {stored})"

        parts = []
        for group, first, test in (
            (low, low.bucket.first, reaches("<=", low.bucket.low)),
            (high, high.bucket.first, reaches(">=", high.bucket.high)),
            (last, last.bucket.last, "1 = 1"),
        ):
            stamp = "max(r_time)" if test == "1 = 1" else "min(r_time)"
            parts.append(
                f"SELECT {selection.columns(f'{stamp} AS r_stamp', 'r_value')} "
                f"FROM {selection.rows(values, self._around(values, first, group.bucket.last))} "
                f"WHERE r_good = 1 AND {selection.matching(values, group.signal)} AND {test} "
                f"GROUP BY {selection.columns('r_value')}"
            )
        return await self._read(" UNION ALL ".join(parts), values)

    def _around(self, values: Values, first: datetime, last: datetime) -> str:
        return self._selection.clock.around(values, Range(first - _ROUNDING, last + _ROUNDING), self._span)

    async def _read(self, sql: str, values: Values) -> list[Point]:
        clock = self._selection.clock
        return sorted(
            Point(clock.moment(stamp), self._convert[signal](value))
            for signal, (stamp, value) in await self._selection.read(self._reader, sql, values)
            if signal in self._convert
        )


def _usual_step(buckets: Sequence[Bucket]) -> float:
    """The median time between readings, taking those within a bucket as evenly spaced."""
    steps = [((after.first - before.last).total_seconds(), 1) for before, after in pairwise(buckets)]
    steps += [
        ((bucket.last - bucket.first).total_seconds() / (bucket.readings - 1), bucket.readings - 1)
        for bucket in buckets
        if bucket.readings > 1
    ]
    return median([(seconds, count) for seconds, count in steps if seconds > 0])


def median(counted: Iterable[tuple[float, int]]) -> float:
    """The lower median of values with their counts, or 0 of none."""
    ordered = sorted(counted)
    running = list(accumulate(count for _, count in ordered))
    return next((value for (value, _), sofar in zip(ordered, running, strict=True) if 2 * sofar >= running[-1]), 0.0)
