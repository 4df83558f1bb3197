"""Cuts a range into buckets that start on the plant's own clock, across daylight-saving changes too."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from plantgate.plant.clock import Clock, Values
from plantgate.plant.times import Range

_HOUR, _DAY, _WEEK = 3600, 86400, 604800
_WIDTHS = (
    *(unit * count for unit in (1, 60) for count in (1, 2, 5, 10, 15, 30)),
    *(_HOUR * count for count in (1, 2, 3, 4, 6, 8, 12)),
    *(_DAY * count for count in (1, 2, 3, 4)),
    *(_WEEK * 2**power for power in range(15)),
)
# Before every range, so that weeks start on Mondays and the widest bucket holds everything.
_MONDAY = datetime(1899, 12, 25)
_MONDAY_SECONDS = int(_MONDAY.replace(tzinfo=UTC).timestamp())
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Buckets:
    """`width` is in seconds of the wall clock: the day on which the clocks change is still one bucket."""

    span: Range
    width: int
    zone: tzinfo

    @classmethod
    def over(cls, span: Range, most: int, zone: tzinfo) -> "Buckets":
        # A steady offset keeps the two passes of a repeated hour in buckets of their own.
        steady = timezone(timedelta(seconds=offset_at(span.start, zone)))
        for width in _WIDTHS:
            buckets = cls(span, width, zone if width > _HOUR else steady)
            if buckets._number(span.end - timedelta(microseconds=1)) - buckets._number(span.start) < most:
                break
        return buckets

    def start_of(self, moment: datetime) -> datetime:
        return (_MONDAY + self._number(moment) * self.width * _SECOND).replace(tzinfo=self.zone).astimezone(UTC)

    def key(self, clock: Clock, values: Values) -> str:
        """An expression on which no two buckets agree. A bucket that holds a change of the clocks may have two."""

        def origin(moment: datetime) -> int:
            return _MONDAY_SECONDS % self.width + offset_at(moment, clock.zone) - offset_at(moment, self.zone)

        start = self.span.start
        moments = list(changes(self.span, origin)) if self.width > _HOUR else []
        arms = [(moment, clock.bin(self.width, origin(moment))) for moment in moments]
        return piecewise(clock, values, clock.bin(self.width, origin(start)), arms)

    def _number(self, moment: datetime) -> int:
        return (moment.astimezone(self.zone).replace(tzinfo=None) - _MONDAY) // _SECOND // self.width


def offset_at(moment: datetime, zone: tzinfo) -> int:
    return (moment.astimezone(zone).utcoffset() or timedelta()) // _SECOND


def changes(span: Range, offset: Callable[[datetime], int]) -> Iterator[datetime]:
    """The first second of each new value of `offset` in the span. No zone has changed and changed back in a week."""
    at, end = span.start.replace(microsecond=0), span.end.replace(microsecond=0)
    while at < end:
        earlier, later = offset(at), min(at + timedelta(days=6), end)
        if offset(later) != earlier:
            while later - at > _SECOND:
                middle = at + (later - at) // _SECOND // 2 * _SECOND
                at, later = (middle, later) if offset(middle) == earlier else (at, middle)
            yield later
        at = later


def repeated_hours(span: Range, zone: tzinfo) -> list[Range]:
    """The first pass of each hour that the clocks repeated, if the span holds any of either pass."""
    margin = (_HOUR - 1) * _SECOND
    return [
        Range(moment - back * _SECOND, moment)
        for moment in changes(Range(span.start - margin, span.end + margin), lambda moment: offset_at(moment, zone))
        if (back := offset_at(moment - _SECOND, zone) - offset_at(moment, zone)) > 0
    ]


def piecewise(clock: Clock, values: Values, first: str, arms: list[tuple[datetime, str]]) -> str:
    """`first`, and from each moment on, that arm's expression."""
    if not arms:
        return first
    tests = [f"WHEN {clock.instant} >= {clock.bound(values, moment)} THEN {sql}" for moment, sql in reversed(arms)]
    return f"CASE {' '.join(tests)} ELSE {first} END"
