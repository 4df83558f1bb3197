"""Whether readings are within their limits. Pure. Whatever is in doubt is `unknown`, never `ok`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from plantgate.plant.latest import Newest, Pair, Reading
from plantgate.plant.limits import Band, Threshold, shown_in, unit_of
from plantgate.plant.survey import Excursion, Survey, uncovered_seconds
from plantgate.plant.times import Range

Verdict = Literal["breach", "unknown", "ok"]
WORST_FIRST: tuple[Verdict, ...] = ("breach", "unknown", "ok")

# As far as a wrong time zone can carry a stamp. One that is further ahead is a stray.
_ZONES_APART = timedelta(hours=26)


@dataclass(slots=True)
class Period:
    """What a check over a range adds. Values are in the check's unit. `excursion_count` is None until traced."""

    surveys: Sequence[Survey]
    live: Reading | None
    count: int
    left_out: int
    no_data_seconds: float
    coverage: float
    low: float | None
    high: float | None
    excursion_count: int | None = 0
    excursions: list[Excursion] = field(default_factory=list)

    @property
    def overlaps(self) -> bool:
        """Whether two mappings have readings from the same time, which may be the same readings."""
        extents = sorted((one.extent.start, one.extent.end) for one in self.surveys if one.extent)
        return any(start <= end for (_, end), (start, _) in pairwise(extents))


@dataclass(slots=True)
class Check:
    asset: str
    metric: str
    thresholds: Sequence[Threshold]
    unit: str | None
    severity: float = 0.0
    """Above 0 for a breach."""
    doubt: str | None = None
    reading: Reading | None = None
    newest: Newest = field(default_factory=Newest)
    period: Period | None = None

    @property
    def verdict(self) -> Verdict:
        return "breach" if self.severity > 0 else "unknown" if self.doubt else "ok"

    @property
    def band(self) -> Band:
        return Band.of(self.thresholds, self.unit)


def judge_latest(pair: Pair, thresholds: Sequence[Threshold], newest: Newest, now: datetime, *, down: bool) -> Check:
    reading = newest.shown
    check = Check(
        *pair, thresholds, unit_of(thresholds, reading.unit if reading else None), reading=reading, newest=newest
    )
    fresh = [one for one in newest.good if one.is_fresh(now)]
    for one in fresh:
        assert one.value is not None
        band = Band.of(thresholds, one.unit)
        check.doubt = check.doubt or band.doubt
        if (severity := band.severity(one.value)) > check.severity:
            check.severity, check.reading, check.unit = severity, one, unit_of(thresholds, one.unit)
    if not fresh:
        check.doubt = "no_threshold" if not thresholds else "source_unavailable" if down else _why_undecided(newest)
    elif _may_breach_already(newest.future, thresholds, now):
        check.doubt = check.doubt or "bad_quality"
    return check


def _may_breach_already(future: Reading | None, thresholds: Sequence[Threshold], now: datetime) -> bool:
    """Where stamps run hours ahead, the one that looks fresh is hours old, and the furthest is the present."""
    if future is None or future.quality != "good" or future.time is None or future.value is None:
        return False
    return future.time - now <= _ZONES_APART and Band.of(thresholds, future.unit).excess(future.value) > 0


def _why_undecided(newest: Newest) -> str:
    if newest.unusable:
        return "stale" if newest.unusable.quality == "good" else "bad_quality"
    return "stale" if newest.good else "bad_quality" if newest.future else "no_data"


def judge_period(
    pair: Pair,
    thresholds: Sequence[Threshold],
    surveys: Sequence[Survey],
    live: Reading | None,
    span: Range,
    *,
    down: bool,
) -> Check:
    """`live` is a good live reading in the span. It can show a breach, but it is no history."""
    seen = [(value, signal.unit) for one in surveys for signal, ends in one.extremes.items() for value in ends]
    if live and live.value is not None:
        seen.append((live.value, live.unit))
    bands = {measured: Band.of(thresholds, measured) for _, measured in seen}
    # The worst value sets the unit, so that a breach can always be shown.
    seen.sort(key=lambda one: (-bands[one[1]].severity(one[0]), bool(bands[one[1]].doubt), not one[1]))
    check = Check(*pair, thresholds, unit_of(thresholds, seen[0][1] if seen else None))
    check.severity = bands[seen[0][1]].severity(seen[0][0]) if seen else 0
    check.doubt = next((band.doubt for band in bands.values() if band.doubt), None)
    comparable = [shown for one in seen if (shown := shown_in(check.unit, *one)) is not None]
    missing = uncovered_seconds(surveys, span)
    check.period = period = Period(
        surveys,
        live,
        count=sum(one.count for one in surveys),
        left_out=sum(one.left_out for one in surveys),
        no_data_seconds=missing,
        coverage=max(0, 1 - missing / span.seconds),
        low=min(comparable, default=None),
        high=max(comparable, default=None),
        excursion_count=None if check.severity else 0,
    )
    if not thresholds:
        check.doubt = "no_threshold"
    elif down:
        check.doubt = "source_unavailable"
    elif period.left_out > period.count:
        check.doubt = check.doubt or "bad_quality"
    elif missing:
        check.doubt = check.doubt or "no_data"
    return check


def worst_first(checks: Iterable[Check]) -> list[Check]:
    return sorted(checks, key=lambda one: (WORST_FIRST.index(one.verdict), -one.severity, one.asset, one.metric))


def overall(checks: Sequence[Check]) -> Verdict:
    return min((check.verdict for check in checks), key=WORST_FIRST.index, default="unknown")
