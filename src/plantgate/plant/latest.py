"""The newest readings, found in a time that does not grow with the history behind them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from plantgate.plant.clock import Values
from plantgate.plant.stream import Selection, Signal, Stream
from plantgate.plant.times import EARLIEST, LATEST, Range
from plantgate.reading.reader import Reader

Pair = tuple[str, str]
"""An asset's id and a metric."""

CLOCK_SKEW = timedelta(minutes=5)
"""How far ahead of the server a sensor's clock may run."""

_PROBED = 8
_RECENT = timedelta(days=2)


@dataclass(frozen=True, slots=True)
class Reading:
    """`time` is None when the age is unknown."""

    asset: str
    metric: str
    value: float | None
    unit: str | None
    time: datetime | None
    source: str
    max_age: timedelta
    quality: str = "good"

    def is_fresh(self, now: datetime) -> bool:
        return self.time is not None and now - self.time <= self.max_age


@dataclass(slots=True)
class Newest:
    """What is known of one pair. `good` holds the freshest good readings, which share one time."""

    good: list[Reading] = field(default_factory=list)
    unusable: Reading | None = None
    """One of bad quality or of unknown age, and not older than the good ones."""
    future: Reading | None = None

    @property
    def shown(self) -> Reading | None:
        return self.good[0] if self.good else self.unusable or self.future


def newest_of(readings: Iterable[Reading], horizon: datetime) -> dict[Pair, Newest]:
    """Readings from `horizon` on are in the future."""
    found: dict[Pair, Newest] = {}
    for reading in sorted(readings, key=lambda reading: (reading.time or EARLIEST, reading.value or 0), reverse=True):
        newest = found.setdefault((reading.asset, reading.metric), Newest())
        if reading.time and reading.time >= horizon:
            newest.future = newest.future or reading
        elif newest.good and reading.time != newest.good[0].time:
            continue
        elif reading.time and reading.quality == "good":
            newest.good.append(reading)
        else:
            newest.unusable = newest.unusable or reading
    return found


async def probe(reader: Reader, selection: Selection, span: Range, horizon: datetime) -> list[Reading]:
    """One pair's last readings in the span, from the end of the index."""
    readings = await _last_few(reader, selection, span)
    usable = [reading for reading in readings if reading.quality == "good" and reading.time and reading.time < horizon]
    if readings and not usable:
        usable = await _last_few(reader, selection, Range(span.start, min(span.end, horizon)), selection.stream.good)
        readings += usable
    if usable and (time := usable[0].time) and len(readings) >= _PROBED and readings[-1].time == time:
        # More readings may share this stamp, and the worst of them decides.
        since = max(span.start, time - timedelta(seconds=1))
        readings += await _last_of_each(reader, selection, Range(since, span.end), horizon)
    return readings


async def sweep(
    reader: Reader, stream: Stream, pairs: Collection[Pair], since: datetime, horizon: datetime
) -> list[Reading]:
    """Many pairs' recent readings, in one query."""
    selection = stream.select({asset for asset, _ in pairs}, {metric for _, metric in pairs})
    return await _last_of_each(reader, selection, Range(since, LATEST), horizon) if selection else []


async def last_heard(reader: Reader, stream: Stream, pairs: Collection[Pair], before: datetime) -> list[Reading]:
    """When many silent pairs last had a reading. Stale values decide nothing, so they are not fetched."""
    readings: list[Reading] = []
    silent = set(pairs)
    for span in (Range(before - _RECENT, before), Range(EARLIEST, before - _RECENT)):
        selection = stream.select({asset for asset, _ in silent}, {metric for _, metric in silent})
        if selection is None:
            break
        clock, values = selection.clock, Values()
        keys = selection.columns("r_good")
        sql = f"SELECT {keys}, max(r_time) FROM {selection.rows(values, clock.within(values, span))} GROUP BY {keys}"
        for signal, (good, stamp) in await selection.read(reader, sql, values):
            readings.append(_reading(selection, signal, stamp, None, good))
        silent -= {(reading.asset, reading.metric) for reading in readings}
    return readings


async def _last_few(reader: Reader, selection: Selection, span: Range, *conditions: str) -> list[Reading]:
    clock = selection.clock

    async def by(order: str, span: Range) -> list[Reading]:
        values = Values()
        sql = (
            f"SELECT {selection.columns('r_time', 'r_value', 'r_good')} "
            f"FROM {selection.rows(values, clock.within(values, span), *conditions, r_order=order)} "
            "ORDER BY r_order DESC"
        )
        rows = await selection.read_first(reader, sql, values, _PROBED)
        return [_reading(selection, signal, *row) for signal, row in rows]

    readings = await by(clock.column, span)
    if readings and clock.kind == "text":
        # The index is in the order of the text, which offsets and separators can make differ from that of time.
        start = max(reading.time or EARLIEST for reading in readings) - timedelta(hours=1)
        return await by(clock.instant, Range(max(span.start, start), span.end))
    return readings


async def _last_of_each(reader: Reader, selection: Selection, span: Range, horizon: datetime) -> list[Reading]:
    """Each pair's last good, last bad and last future reading: the least and greatest, if several share a stamp."""
    clock, values = selection.clock, Values()
    ahead = f"CASE WHEN {clock.instant} >= {clock.bound(values, horizon)} THEN 1 ELSE 0 END"
    rows = selection.rows(values, clock.within(values, span), r_ahead=ahead)
    keys = selection.columns("r_time", "r_good")
    rank = f"rank() OVER ({selection.partition('r_good', 'r_ahead')} ORDER BY r_time DESC)"
    sql = (
        f"SELECT {keys}, min(r_value), max(r_value) FROM (SELECT {keys}, r_value, {rank} AS r_rank FROM {rows}) ranked "
        f"WHERE r_rank = 1 GROUP BY {keys}"
    )
    return [
        _reading(selection, signal, stamp, value, good)
        for signal, (stamp, good, low, high) in await selection.read(reader, sql, values)
        for value in {low, high}
    ]


def _reading(selection: Selection, signal: Signal, stamp: object, value: float | None, good: int) -> Reading:
    time, quality = selection.clock.moment(stamp), "good" if good else "bad"
    return Reading(signal.asset, signal.metric, value, signal.unit, time, selection.source, selection.max_age, quality)
