"""Gathers what a verdict needs. The number of queries does not depend on the number of assets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from plantgate.plant.latest import Newest, Pair
from plantgate.plant.limits import Band, Threshold, shown_in
from plantgate.plant.stream import Stream, in_bulk
from plantgate.plant.survey import Excursion, Survey, Watch, excursions, survey
from plantgate.plant.telemetry import Inquiry
from plantgate.plant.times import EARLIEST, Range
from plantgate.plant.units import conversion
from plantgate.plant.verdicts import Check, judge_latest, judge_period, worst_first

MOST_TRACED = 50
"""How many breaches get their excursions. Each adds its limits to the text of one query."""

_EXCURSIONS_IN_ALL = 100
_EXCURSIONS_AT_LEAST = 3

Limits = Mapping[Pair, Sequence[Threshold]]


async def check(inquiry: Inquiry, limits: Limits, span: Range | None) -> list[Check]:
    """One check for each pair, worst first."""
    if not limits:
        return []
    assets = {asset for asset, _ in limits}
    newest: dict[Pair, Newest] = {}
    if len(assets) == 1:
        newest = await inquiry.newest(min(assets), [metric for _, metric in limits], span)
    elif span is None:
        newest = await inquiry.newest_of_many(limits)
    if span is None:
        down = bool(inquiry.down)
        judged = (
            judge_latest(pair, limits[pair], newest.get(pair, Newest()), inquiry.now, down=down) for pair in limits
        )
        return await in_bulk(len(limits), lambda: worst_first(judged))
    past = Range(min(span.start, inquiry.horizon), min(span.end, inquiry.horizon))
    checks = await _over(inquiry, limits, span, past)
    for one in checks:
        one.newest = newest.get((one.asset, one.metric), one.newest)
        one.reading = one.newest.shown
    await _trace(inquiry, [one for one in checks if one.verdict == "breach"][:MOST_TRACED], past)
    return checks


async def _over(inquiry: Inquiry, limits: Limits, span: Range, past: Range) -> list[Check]:
    """`past` is the part of the span whose readings can decide anything."""
    assets, metrics = {asset for asset, _ in limits}, {metric for _, metric in limits}

    async def surveys_in(stream: Stream) -> list[tuple[Pair, Survey]]:
        selection = stream.select(assets, metrics)
        return list((await survey(inquiry.reader, selection, past)).items()) if selection else []

    surveys: dict[Pair, list[Survey]] = defaultdict(list)
    for pair, found in await inquiry.each_stream(surveys_in):
        surveys[pair].append(found)
    good = [one for one in await inquiry.live(assets, past) if one.time and one.quality == "good"]
    live = {(one.asset, one.metric): one for one in sorted(good, key=lambda one: one.time or EARLIEST)}

    def judge(pair: Pair) -> Check:
        down = inquiry.history_is_down or bool(inquiry.down and not surveys[pair])
        expected = _expecting_data(span, surveys[pair], inquiry)
        return judge_period(pair, limits[pair], surveys[pair], live.get(pair), expected, down=down)

    return await in_bulk(len(limits), lambda: worst_first(map(judge, limits)))


def _expecting_data(span: Range, surveys: Sequence[Survey], inquiry: Inquiry) -> Range:
    """No data is missed after now, or before the first reading of a range with no start."""
    extents = [one.extent for one in surveys if one.extent]
    if span.start == EARLIEST and extents:
        span = replace(span, start=min(extent.start for extent in extents))
    end = max([inquiry.now, *(extent.end for extent in extents)])
    return replace(span, end=end) if span.start < inquiry.now and end < span.end else span


async def _trace(inquiry: Inquiry, breaches: Sequence[Check], span: Range) -> None:
    if not breaches:
        return
    most = max(_EXCURSIONS_AT_LEAST, _EXCURSIONS_IN_ALL // len(breaches))

    async def runs_in(stream: Stream) -> list[tuple[Pair, tuple[int, list[Excursion]]]]:
        selection = stream.select({one.asset for one in breaches}, {one.metric for one in breaches})
        watches = {
            signal: Watch(Band.of(one.thresholds, signal.unit), convert)
            for one in breaches
            for found in (one.period.surveys if one.period else ())
            if found.selection.stream.is_same(stream)
            for signal in found.extremes
            if (convert := conversion(signal.unit, one.unit))
        }
        if not selection or not watches:
            return []
        return list((await excursions(inquiry.reader, selection, span, watches, most)).items())

    found: dict[Pair, list[tuple[int, list[Excursion]]]] = defaultdict(list)
    down = set(inquiry.down)
    for pair, runs in await inquiry.each_stream(runs_in):
        found[pair].append(runs)
    if set(inquiry.down) == down:
        for one in breaches:
            _join(one, found[one.asset, one.metric], most)


def _join(check: Check, found: Sequence[tuple[int, list[Excursion]]], most: int) -> None:
    """Two mappings that hold the same readings saw the same excursion."""
    period, band = check.period, check.band
    assert period
    joined: list[Excursion] = []
    listed = sorted(run for _, runs in found for run in runs)
    for run in listed:
        if len(found) > 1 and joined and run.start <= joined[-1].end:
            earlier = joined.pop()
            run = Excursion(earlier.start, max(earlier.end, run.end), max(earlier.peak, run.peak, key=band.excess))
        joined.append(run)
    count = sum(count for count, _ in found) - (len(listed) - len(joined))

    live, last = period.live, max((one.extent.end for one in period.surveys if one.extent), default=EARLIEST)
    if live and live.time and (live.time > last or not count) and live.value is not None:
        value = shown_in(check.unit, live.value, live.unit)
        if value is not None and Band.of(check.thresholds, live.unit).excess(live.value):
            goes_on = bool(joined) and joined[-1].end == last
            earlier = joined.pop() if goes_on else Excursion(live.time, live.time, value)
            joined.append(Excursion(earlier.start, live.time, max(earlier.peak, value, key=band.excess)))
            count += not goes_on
    period.excursion_count = count
    period.excursions = sorted(sorted(joined, key=lambda run: -band.excess(run.peak))[:most])
