"""What a range holds for any number of signals at once: their extremes, their silences and their excursions."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import isfinite
from typing import NamedTuple

from plantgate.plant.buckets import changes, offset_at, piecewise, repeated_hours
from plantgate.plant.clock import Clock, Values
from plantgate.plant.latest import Pair
from plantgate.plant.limits import Band, as_single
from plantgate.plant.series import STEPS_IN_A_GAP, median
from plantgate.plant.stream import HUGE, Selection, Signal
from plantgate.plant.times import Range
from plantgate.plant.units import Conversion
from plantgate.reading.reader import Reader

# Without a bound, three readings in a month would make ten days the usual step and leave no gap.
_LONGEST_USUAL_SHARE = 0.1


@dataclass(slots=True)
class Survey:
    """One pair in one mapping. `steps` counts the seconds between good stamps, with 0 for all within `max_age`."""

    selection: Selection
    count: int = 0
    left_out: int = 0
    extremes: dict[Signal, tuple[float, float]] = field(default_factory=dict)
    steps: Counter[int] = field(default_factory=Counter)
    extent: Range | None = None

    def allowance(self, span: Range) -> float:
        """The longest silence, in seconds, that still counts as covered."""
        steps = self.steps.copy()
        steps[0] -= 1  # The first reading has no step.
        usual = min(STEPS_IN_A_GAP * median(steps.items()), span.seconds * _LONGEST_USUAL_SHARE)
        return max(self.selection.max_age.total_seconds(), usual)


class Excursion(NamedTuple):
    start: datetime
    end: datetime
    peak: float


class Watch(NamedTuple):
    """A signal's band in its own unit, and the conversion into the unit in which peaks are wanted."""

    band: Band
    convert: Conversion


async def survey(reader: Reader, selection: Selection, span: Range) -> dict[Pair, Survey]:
    clock, values = selection.clock, Values()
    if clock.zone != UTC:
        span = await selection.trimmed(reader, span)
    max_age = selection.max_age.total_seconds()
    # No step within a bin is longer than `max_age`, so only those between bins need the costly window.
    repeated = _repeated(clock, span)
    width = int(min([max_age, *(hour.seconds for hour in repeated)]))
    key = clock.bin(width, 0) if width else clock.instant
    figures = "count(*) AS r_count, min(r_time) AS r_first, max(r_time) AS r_last"
    figures += ", min(r_value) AS r_low, max(r_value) AS r_high"
    bins = (
        f"SELECT {selection.columns('r_good', 'r_bin', figures)} "
        f"FROM {selection.rows(values, clock.within(values, span), r_bin=key)} "
        f"GROUP BY {selection.columns('r_good', 'r_bin')}"
    )
    began, ended = (_elapsed(clock.of_instants(name), values, span) for name in ("r_first", "r_last"))
    if selection.stream.relation.has("unit"):
        # A bin has a row for each unit, and the silence before it ends with the earliest of them.
        began = f"min({began}) OVER ({selection.partition('r_good', 'r_bin')})"
    # Before the first row, ClickHouse gives 0 unless the expression can be NULL.
    ended = f"lag(nullif({ended}, {HUGE})) OVER ({selection.partition('r_good')} ORDER BY r_last)"
    step = "r_began - r_ended" + "".join(_second_pass(hour, clock, span) for hour in repeated)
    long = f"CASE WHEN {step} > {max_age} THEN floor({step} + 0.5) ELSE 0 END"
    stamps = "sum(CASE WHEN r_first = r_last THEN 1 ELSE r_count END)"
    carried = selection.columns("r_good", "r_count", "r_first", "r_last", "r_low", "r_high")
    keys = selection.columns("r_good", "r_long")
    sql = (
        f"SELECT {keys}, count(*), {stamps}, sum(r_count), min(r_first), max(r_last), min(r_low), max(r_high) FROM ("
        f"SELECT {carried}, {long} AS r_long FROM ("
        f"SELECT {carried}, {began} AS r_began, {ended} AS r_ended FROM ({bins}) bins) stepped"
        f") sorted GROUP BY {keys}"
    )
    found: dict[Pair, Survey] = {}
    for signal, row in await selection.read(reader, sql, values):
        good, seconds, steps, distinct, count, first, last, low, high = row
        pair = found.setdefault((signal.asset, signal.metric), Survey(selection))
        if not good:
            pair.left_out += int(count)
            continue
        pair.count += int(count)
        pair.steps[int(seconds)] += steps
        pair.steps[0] += int(distinct) - steps
        least, greatest = pair.extremes.get(signal, (low, high))
        pair.extremes[signal] = min(low, least), max(high, greatest)
        part = Range(clock.moment(first), clock.moment(last))
        known = pair.extent or part
        pair.extent = Range(min(part.start, known.start), max(part.end, known.end))
    return found


def _repeated(clock: Clock, span: Range) -> list[Range]:
    return [] if clock.zone == UTC or clock.kind == "date" else repeated_hours(span, clock.zone)


def _skipped(clock: Clock, span: Range) -> list[tuple[datetime, int]]:
    """Each time that the clocks went forward, and the seconds that they had skipped by then."""
    found, skipped, before = [], 0, offset_at(span.start, clock.zone)
    for moment in changes(span, lambda moment: offset_at(moment, clock.zone)):
        after = offset_at(moment, clock.zone)
        if after > before:
            skipped += after - before
            found.append((moment, skipped))
        before = after
    return found


def _elapsed(clock: Clock, values: Values, span: Range) -> str:
    """Seconds on the stored clock, less the hours that it skipped, which were no silence."""
    arms = [(moment, str(seconds)) for moment, seconds in _skipped(clock, span)]
    return f"{clock.seconds(clock.instant)} - {piecewise(clock, values, '0', arms)}"


def _second_pass(hour: Range, clock: Clock, span: Range) -> str:
    """A silence that holds all of a repeated hour lasted through both of its passes."""
    skipped = max((seconds for moment, seconds in _skipped(clock, span) if moment < hour.start), default=0)
    start = hour.start.timestamp() + offset_at(hour.start, clock.zone) - skipped
    return f" + CASE WHEN r_ended < {start} AND r_began >= {start + hour.seconds} THEN {hour.seconds} ELSE 0 END"


def uncovered_seconds(surveys: Sequence[Survey], span: Range) -> float:
    """Exact for one mapping. Where several overlap, a silence in one may be counted though another fills it."""
    alone, silent, stretches = [span.seconds], 0.0, []
    for one in surveys:
        if one.extent is None:
            continue
        allowance = one.allowance(span)
        inside = sum(seconds * count for seconds, count in one.steps.items() if seconds > allowance)
        stretches.append((one.extent, allowance))
        alone.append(inside + _between(stretches[-1:], span))
        silent += inside
    return min(*alone, silent + _between(stretches, span))


def _between(stretches: list[tuple[Range, float]], span: Range) -> float:
    total, reached, allowance = 0.0, span.start, 0.0
    for extent, allowance in sorted(stretches, key=lambda stretch: stretch[0].start):
        silence = (extent.start - reached).total_seconds()
        total += silence if silence > allowance else 0
        reached = max(reached, extent.end)
    silence = (span.end - reached).total_seconds()
    return total + (silence if silence > allowance else 0)


async def excursions(
    reader: Reader, selection: Selection, span: Range, watches: Mapping[Signal, Watch], most: int
) -> dict[Pair, tuple[int, list[Excursion]]]:
    """Each pair's number of runs outside its band, and the `most` that went furthest.

    Of readings that share a moment, the worst decides. Moments outside share a run if the same number of
    moments inside came before them.
    """
    clock, values = selection.clock, Values()
    if clock.zone != UTC:
        span = await selection.trimmed(reader, span)
    excess = " ".join(
        f"WHEN {selection.matching(values, signal)} THEN {_excess(selection, values, band, convert.scale)}"
        for signal, (band, convert) in watches.items()
    )
    judged = selection.columns("r_time", "r_value", "r_moment", f"CASE {excess} END AS r_excess")
    rows = selection.rows(values, clock.within(values, span), r_moment=_moment(clock, values, span))
    carried = selection.columns("r_time", "r_value", "r_excess")
    number = f"dense_rank() OVER ({selection.partition()} ORDER BY r_moment)"
    numbered = (
        f"SELECT {carried}, r_moment, {number} AS r_number "
        f"FROM (SELECT {judged} FROM {rows} WHERE r_good = 1) judged WHERE r_excess IS NOT NULL"
    )
    outside = f"SELECT {carried}, r_number - {number} AS r_run FROM ({numbered}) numbered WHERE r_excess > 0"
    run = selection.partition("r_run")
    runs = (
        f"SELECT {selection.columns('r_value', 'r_excess')}, min(r_time) OVER ({run}) AS r_start, "
        f"max(r_time) OVER ({run}) AS r_end, row_number() OVER ({run} ORDER BY r_excess DESC, r_time) AS r_place "
        f"FROM ({outside}) breaching"
    )
    wanted = selection.columns("r_start", "r_end", "r_value")
    sql = (
        f"SELECT {wanted}, r_runs FROM (SELECT {wanted}, count(*) OVER ({selection.partition()}) AS r_runs, "
        f"row_number() OVER ({selection.partition()} ORDER BY r_excess DESC, r_start) AS r_worst "
        f"FROM ({runs}) runs WHERE r_place = 1) peaks WHERE r_worst <= {most}"
    )
    found: dict[Pair, tuple[int, list[Excursion]]] = {}
    for signal, (start, end, peak, count) in await selection.read(reader, sql, values):
        _, listed = found.setdefault((signal.asset, signal.metric), (count, []))
        listed.append(Excursion(clock.moment(start), clock.moment(end), watches[signal].convert(peak)))
    return found


def _moment(clock: Clock, values: Values, span: Range) -> str:
    """The stamp, or its minute in a repeated hour, where the readings of the two passes lie between each other."""
    seconds, arms = clock.seconds(clock.instant), []
    for hour in _repeated(clock, span):
        arms += [(hour.start, f"floor({seconds} / 60) * 60"), (hour.end, seconds)]
    return piecewise(clock, values, seconds if arms else clock.instant, arms)


def _excess(selection: Selection, values: Values, band: Band, scale: float) -> str:
    """`Band.excess` in SQL, scaled into the shown unit."""
    arms = []
    for limit, beyond in ((band.high, ">"), (band.low, "<")):
        if isfinite(limit):
            bound = selection.number(values, limit)
            at_limit = "".join(f" AND r_value <> {selection.number(values, one)}" for one in as_single(limit))
            distance = f"abs(r_value - {bound}) * {selection.number(values, scale)}"
            arms.append(f"WHEN r_value {beyond} {bound}{at_limit} THEN {distance}")
    return f"CASE {' '.join(arms)} ELSE 0 END" if arms else "0"
