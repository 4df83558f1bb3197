"""`get_telemetry`."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from plantgate.core.answer import Answer, Body
from plantgate.plant.assets import Asset
from plantgate.plant.latest import CLOCK_SKEW, Newest, newest_of
from plantgate.plant.limits import Band, shown_in
from plantgate.plant.plant import Plant
from plantgate.plant.series import Figures, Series, summarise
from plantgate.plant.telemetry import Inquiry, some_of
from plantgate.plant.times import EARLIEST, LATEST, Range, parse_range
from plantgate.tools.built_in import evidence
from plantgate.tools.built_in.evidence import COUNT, NUMBER, TEXT, TEXT_OR_NULL, list_of, object_of
from plantgate.tools.tool import Arguments, Call

_MOST_SERIES = 30
_MOST_GAPS = 10
_MOST_PANELS = 4
_BYTES_OF_A_ROW = 85
_BYTES_BESIDE_ROWS = 2000
_CHARTED_BY_DEFAULT = "-24h"
_UNREADABLE = "The operator should check the mapping's time column and `epoch`, and its names for trailing spaces."

_POINT = object_of({"value": NUMBER, "time": TEXT})
_SERIES = {
    "metric": TEXT,
    "unit": TEXT_OR_NULL,
    "source": TEXT_OR_NULL,
    "latest": object_of(evidence.MOMENT | {"stale": {"type": "boolean"}, "source": TEXT})
    | {"type": ["object", "null"]},
    **evidence.UNUSABLE,
    "count": COUNT,
    "left_out": COUNT,
    "mean": NUMBER,
    "min": _POINT,
    "max": _POINT,
    "gap_count": COUNT,
    "gaps": list_of(object_of({"start": TEXT, "end": TEXT})),
    "bucket_seconds": COUNT,
    "columns": list_of(TEXT),
    "rows": list_of({"type": "array"}),
}
SCHEMA = object_of(
    evidence.DOUBTS | {"asset_id": TEXT, "start": TEXT, "end": TEXT, "series": list_of(object_of(_SERIES, "metric"))},
    "asset_id",
    "series",
)


async def answer(plant: Plant, call: Call, arguments: Arguments) -> Answer:
    inquiry = Inquiry(plant.stores, call.reader)
    start, end = arguments["start"], arguments["end"]
    if arguments["chart"] and not (start or end):
        start = _CHARTED_BY_DEFAULT
    span = parse_range(start, end, call.reader.databases.config.zone, inquiry.now)
    asset = await plant.assets.resolve(call.reader, arguments["asset_id"])
    if span is None:
        return await _latest(inquiry, asset, arguments["metric"])
    return await _history(inquiry, asset, span, arguments)


async def _latest(inquiry: Inquiry, asset: Asset, metric: str | None) -> Answer:
    metrics = [metric] if metric else await inquiry.metrics(asset.id)
    most = inquiry.reader.access.limits.rows
    found = await inquiry.newest(asset.id, metrics[:most])
    if metric and not found:
        found = await inquiry.newest(asset.id, [await inquiry.respelled(asset.id, metric)])
    if not found:
        inquiry.raise_if_down()
    series = [_newest_shown(newest, inquiry.now) for _, newest in sorted(found.items())]
    total = len(series) + len(metrics[most:])
    notes = evidence.future_notes(found.values()) if found else [f"{asset.id} has no readings."]
    lost = [] if metric and found else [name for name in metrics[:most] if (asset.id, name) not in found]
    if lost and not inquiry.down:
        notes.append(f"There are rows of {some_of(lost)}, but none could be read. {_UNREADABLE}")
    if stale := sum(not (one["latest"] and not one["latest"].get("stale")) for one in series):
        notes.append(f"No fresh, good reading for {stale} of {len(series)} metrics: their present values are unknown.")

    def render(count: int) -> Body:
        cut = [f"First {count} of {total} metrics. Name a metric."] * (count < total)
        return evidence.doubts(inquiry, cut=cut, notes=notes) | {"asset_id": asset.id, "series": series[:count]}

    return Answer(f"Latest readings of {asset.id}", len(series), render)


def _newest_shown(newest: Newest, now: datetime) -> Body:
    reading, latest = newest.shown, None
    assert reading
    if newest.good:
        latest = evidence.moment(reading.value, reading.time, now) | ({} if reading.is_fresh(now) else {"stale": True})
    shown = {"metric": reading.metric, "unit": reading.unit, "source": reading.source, "latest": latest}
    return shown | evidence.unusable(newest, now)


async def _history(inquiry: Inquiry, asset: Asset, span: Range, arguments: Arguments) -> Answer:
    reader, metric = inquiry.reader, arguments["metric"]
    zone = reader.databases.config.zone
    points = max(1, min(arguments["max_points"], (reader.access.limits.bytes - _BYTES_BESIDE_ROWS) // _BYTES_OF_A_ROW))

    async def series_of(metrics: Sequence[str]) -> list[Series]:
        return await inquiry.each_metric(asset.id, metrics, lambda one: summarise(reader, one, span, points, zone))

    known = [metric] if metric else await inquiry.metrics(asset.id)
    metrics = known[:_MOST_SERIES]
    found = await series_of(metrics)
    live = newest_of(await inquiry.live([asset.id], span), LATEST)
    if metric and not found and (asset.id, metric) not in live:
        metrics = [await inquiry.respelled(asset.id, metric)]
        found = await series_of(metrics) if metrics != known else []
    if not found and not any((asset.id, name) in live for name in metrics):
        inquiry.raise_if_down()
    found.sort(key=lambda series: series.metric)

    shown = [_series_shown(series, live.get((asset.id, series.metric)), inquiry.now) for series in found]
    parts = Counter(series.metric for series in found)
    notes = [
        f"{_label(series) if parts[series.metric] > 1 else series.metric}: {note}"
        for series in found
        for note in _remarks(series, span, inquiry.now, zone)
    ]
    empty = sorted(set(metrics) - parts.keys())
    elsewhere = await inquiry.newest(asset.id, empty) if empty else {}
    for name in empty:
        body, note = _empty_shown(name, live.get((asset.id, name)), elsewhere.get((asset.id, name)), inquiry.now, zone)
        shown.append((body, _table(())))
        is_readable = (asset.id, name) in elsewhere or inquiry.down
        notes.append(note if is_readable else f"{note} None of its rows could be read. {_UNREADABLE}")
    notes += evidence.repeated_hour_notes(inquiry, span)
    if len(parts) < len(found):
        notes.append("A metric has one series for each mapping, and for each unit that does not convert.")
    if points < arguments["max_points"] and any(series.buckets for series in found):
        notes.append(f"max_points was lowered to {points} to fit the size limit.")
    png = await _chart(inquiry, asset, found, span, notes) if arguments["chart"] else None
    about = {"asset_id": asset.id, **({} if span.start == EARLIEST else {"start": span.start}), "end": span.end}
    total = len(shown) + len(known[_MOST_SERIES:])

    def render(count: int) -> Body:
        # Every series gives its figures before any gives its rows.
        tables = max(0, count - len(shown))
        series = [figures | table if index < tables else figures for index, (figures, table) in enumerate(shown)]
        cut = [f"First {min(count, len(shown))} of {total} series."] * (min(count, len(shown)) < total)
        cut += [f"Only {tables} have their rows."] * (tables < len(shown))
        cut += ["Name a metric, or lower max_points."] * bool(cut)
        if any(len(one.gaps) > _MOST_GAPS for one in found):
            cut.append(f"Only the {_MOST_GAPS} longest gaps of a series are listed.")
        told = notes if shown else [f"{asset.id} has no readings."]
        return evidence.doubts(inquiry, cut=cut, notes=told) | about | {"series": series[:count]}

    return Answer(f"{metrics[0] if metric else 'Readings'} of {asset.id}", 2 * len(shown), render, png)


def _series_shown(series: Series, live: Newest | None, now: datetime) -> tuple[Body, Body]:
    """Its figures, and its table."""
    figures = series.figures
    body: Body = {"metric": series.metric, "unit": series.unit, "source": series.source, "latest": None}
    if figures:
        last = figures.last
        body["latest"] = evidence.moment(last.value, last.time, now) | _stale(now - last.time > series.max_age)
    for reading in live.good[:1] if live else ():
        assert reading.time and reading.value is not None
        value = shown_in(series.unit, reading.value, reading.unit)
        if value is not None and (not figures or reading.time > figures.last.time):
            body["latest"] = evidence.moment(value, reading.time, now) | {"source": reading.source}
            body["latest"] |= _stale(not reading.is_fresh(now))
    body["count"] = figures.count if figures else 0
    if series.left_out:
        body["left_out"] = series.left_out
    if figures:
        low, high = ({"value": point.value, "time": point.time} for point in (figures.low, figures.high))
        body |= {"mean": figures.mean, "min": low, "max": high}
    if len(series.gaps) > _MOST_GAPS:
        body["gap_count"] = len(series.gaps)
    longest = sorted(series.gaps, key=lambda gap: -gap.seconds)[:_MOST_GAPS]
    body["gaps"] = [{"start": gap.start, "end": gap.end} for gap in sorted(longest, key=lambda gap: gap.start)]
    return body, _buckets(series, figures) if figures and series.buckets else _table(series.points)


def _empty_shown(
    metric: str, live: Newest | None, ever: Newest | None, now: datetime, zone: tzinfo
) -> tuple[Body, str]:
    """A metric with no history in the range, and a note that says where to look instead."""
    last = ever.shown if ever else None
    body: Body = {"metric": metric, "unit": None, "source": None, "latest": None}
    note = f"{metric}: no stored readings in this range."
    if live:
        body = _newest_shown(live, now)
    elif last and last.time:
        body |= {"unit": last.unit, "source": last.source}
        note += f" Its newest is from {_spelled(last.time, zone)}."
    return body | {"count": 0, "gaps": []}, note


def _label(series: Series) -> str:
    """What one series lacks, another of its metric may have."""
    return f"{series.metric} in {series.source}" + (f" ({series.unit})" if series.unit else "")


def _spelled(time: datetime, zone: tzinfo) -> str:
    return time.astimezone(zone).isoformat(timespec="seconds")


def _stale(is_stale: bool) -> Body:
    return {"stale": True} if is_stale else {}


def _table(points: Sequence[tuple[datetime, float]]) -> Body:
    return {"columns": ["time", "value"], "rows": [tuple(point) for point in points]}


def _buckets(series: Series, figures: Figures) -> Body:
    extremes = (figures.low.value, figures.high.value)

    def short(value: float, digits: int = 10) -> float:
        """Digits past these are the noise of binary fractions, and would take a third of the answer."""
        whole = len(f"{abs(value):.0f}")
        return value if value in extremes else float(f"{value:.{max(digits, whole + 2)}g}")

    rows = []
    for start, _, _, low, high, total, count in series.buckets:
        low, high = short(low), short(high)
        rows.append((start, low, min(max(short(total / count, 8), low), high), high, count))
    return {"bucket_seconds": series.width, "columns": ["time", "min", "mean", "max", "count"], "rows": rows}


def _remarks(series: Series, span: Range, now: datetime, zone: tzinfo) -> Iterator[str]:
    if series.left_out:
        yield f"{series.left_out} bad or non-finite readings are left out of the figures."
    if series.converted_from:
        yield f"readings in {' and '.join(series.converted_from)} were converted to {series.unit}."
    before, after = series.silent_ends(Range(span.start, min(span.end, now)))
    if before and span.start != EARLIEST:
        yield f"no readings before {_spelled(before.end, zone)}."
    if after:
        yield f"no readings after {_spelled(after.start, zone)}."
    if series.figures and series.figures.last.time > now + CLOCK_SKEW:
        yield "some readings are stamped in the future."


async def _chart(inquiry: Inquiry, asset: Asset, found: list[Series], span: Range, notes: list[str]) -> bytes | None:
    drawn = [series for series in found if series.figures]
    if not drawn:
        notes.append("There is nothing to chart.")
        return None
    if len(drawn) > _MOST_PANELS:
        notes.append(f"The chart shows the first {_MOST_PANELS} series.")
    limits = await inquiry.thresholds_if_granted(asset.id)
    panels = [(one, Band.of(limits.get((asset.id, one.metric), ()), one.unit)) for one in drawn[:_MOST_PANELS]]
    title = f"{asset.id} · {asset.name}" if asset.name not in (None, asset.id) else asset.id

    def draw() -> bytes:
        from plantgate.plant import chart

        return chart.draw(title, panels, span, inquiry.reader.databases.config.zone)

    return await asyncio.to_thread(draw)
