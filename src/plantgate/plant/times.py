"""Times and ranges as people type them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

from plantgate.core.errors import Code, GateError

EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
LATEST = datetime(2200, 1, 1, tzinfo=UTC)

_RELATIVE = re.compile(r"(?:now)? *([-+]) *(\d{1,9}(?:\.\d{1,9})?) *(s|m|min|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}


@dataclass(frozen=True, slots=True)
class Range:
    """Includes `start` and excludes `end`. Both are in UTC, where subtracting gives the time that really passed."""

    start: datetime
    end: datetime

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()

    def __contains__(self, moment: datetime) -> bool:
        return self.start <= moment < self.end


def parse_time(argument: str, typed: str, zone: tzinfo, now: datetime) -> datetime:
    """In UTC. A date or a day's name means its first moment in `zone`."""
    try:
        moment = _moment(typed.strip(), zone, now).astimezone(UTC)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or not EARLIEST <= moment <= LATEST:
        raise GateError(
            Code.INVALID_ARGUMENTS,
            f"The argument {argument} must be a time from {EARLIEST.year} to {LATEST.year}, not {typed[:60]!r}.",
            "Write ISO 8601 (2026-03-01T10:00), a date, now, today, yesterday, or -30m, -24h, -7d, -2w.",
        )
    return moment


def parse_range(start: str | None, end: str | None, zone: tzinfo, now: datetime) -> Range | None:
    """None if neither is given. With no start, all that came before; with no end, up to now."""
    if not start and not end:
        return None
    # Whole seconds read better in an answer, and rounding up loses no reading.
    now += timedelta(microseconds=-now.microsecond % 10**6)
    first = parse_time("start", start, zone, now) if start else EARLIEST
    last = parse_time("end", end, zone, now) if end else now
    if first >= last:
        shown = [moment.astimezone(zone).isoformat(timespec="seconds") for moment in (first, last)]
        raise GateError(
            Code.INVALID_ARGUMENTS,
            f"The range is {'empty' if first == last else 'reversed'}: start {shown[0]} is not before end {shown[1]}.",
            "Give a start before the end, which is now by default. The end is excluded: one day ends at the next.",
        )
    return Range(first, last)


def _moment(typed: str, zone: tzinfo, now: datetime) -> datetime:
    word = typed.lower()
    if word == "now":
        return now
    if word in _DAYS_FROM_TODAY:
        return datetime.combine(now.astimezone(zone).date() + timedelta(days=_DAYS_FROM_TODAY[word]), time(), zone)
    # Not in lower case, or -1M, meant as a month, would pass for a minute.
    if relative := _RELATIVE.fullmatch(typed):
        return now + timedelta(seconds=float(relative[1] + relative[2]) * _SECONDS[relative[3]])
    moment = datetime.fromisoformat(typed.upper())
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
