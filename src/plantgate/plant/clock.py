"""A mapping's time column, however it is stored."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Any, Literal

from plantgate.plant.times import Range
from plantgate.sql.phrases import Phrases

Kind = Literal["timestamptz", "timestamp", "date", "integer", "fraction", "text"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MICROSECOND = timedelta(microseconds=1)
_DAY = timedelta(days=1)


class Values(dict[str, object]):
    """The values of one query, gathered while its text is written."""

    def bind(self, value: object) -> str:
        name = f"plant_{len(self)}"
        self[name] = value
        return f":{name}"


@dataclass(frozen=True, slots=True)
class Clock:
    """Conditions leave the column bare, so that its index serves them.

    `zone` is that of stamps which carry none, and UTC for those that do. A wall time that happened
    twice is taken as the first. `ticks` is how many of a numeric `instant` make a second.
    """

    column: str
    kind: Kind
    zone: tzinfo
    phrases: Phrases
    ticks: int = 1

    @property
    def instant(self) -> str:
        """The expression to select, sort and aggregate."""
        if self.kind == "text" and self.phrases.milliseconds_from_text:
            return self.phrases.milliseconds_from_text.format(self.column)
        return self.column

    def of_instants(self, column: str) -> "Clock":
        """The same clock, for a column of an outer query that holds its `instant`."""
        return replace(self, column=column, kind="integer" if self.kind == "text" else self.kind)

    def read(self, cell: Any) -> datetime | None:
        """An `instant` in UTC. None for NULL, and for what is no time, such as infinity."""
        try:
            if isinstance(cell, int):
                cell = (EPOCH + cell * 10**6 // self.ticks * _MICROSECOND).replace(tzinfo=None)
            elif isinstance(cell, float | Decimal):
                cell = (EPOCH + round(Decimal(cell) * 10**6 / self.ticks) * _MICROSECOND).replace(tzinfo=None)
            elif not isinstance(cell, date):
                return None
            stamp: datetime = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
            return (stamp if stamp.tzinfo else stamp.replace(tzinfo=self.zone)).astimezone(UTC)
        except (OverflowError, ValueError):
            return None

    def moment(self, cell: Any) -> datetime:
        """As `read`, for an `instant` that a condition has kept within a range."""
        moment = self.read(cell)
        assert moment, f"{type(cell)} is no time"
        return moment

    def since(self, values: Values, moment: datetime) -> str:
        """The condition for `moment` and later."""
        exact = f"{self.instant} >= {self.bound(values, moment)}"
        if self.kind != "text":
            return exact
        # Whatever its separator and offset, text starts with a date that is within a day of UTC's.
        return f"{self.column} >= {values.bind((moment - _DAY).date().isoformat())} AND {exact}"

    def before(self, values: Values, moment: datetime) -> str:
        exact = f"{self.instant} < {self.bound(values, moment)}"
        if self.kind != "text":
            return exact
        return f"{self.column} < {values.bind((moment + 2 * _DAY).date().isoformat())} AND {exact}"

    def within(self, values: Values, span: Range) -> str:
        return f"{self.since(values, span.start)} AND {self.before(values, span.end)}"

    def around(self, values: Values, part: Range, span: Range) -> str:
        """For finding stamps again that were read as times in `part`, without leaving `span`."""
        earlier = part.start - timedelta(hours=2)
        if earlier.astimezone(self.zone).utcoffset() != part.end.astimezone(self.zone).utcoffset():
            # A stamp in the hour that the clocks skipped was read as an hour later than it is stored.
            part = Range(earlier, part.end + timedelta(hours=1))
        return self.within(values, Range(max(part.start, span.start), min(part.end, span.end)))

    def bound(self, values: Values, moment: datetime) -> str:
        """The least `instant` that is not before `moment`."""
        if self.kind == "timestamptz":
            return values.bind(moment)
        wall = self._wall(moment)
        if self.kind == "timestamp":
            return values.bind(wall)
        if self.kind == "date":
            return values.bind((wall - _MICROSECOND).date() + _DAY)
        microseconds = (wall.replace(tzinfo=UTC) - EPOCH) // _MICROSECOND
        if self.kind == "fraction":
            return self.phrases.double.format(values.bind(microseconds * self.ticks / 10**6))
        return self.phrases.integer.format(values.bind(-(-microseconds * self.ticks // 10**6)))

    def seconds(self, instant: str) -> str:
        """Since 1970, on the stored clock."""
        if self.kind == "timestamptz" and self.phrases.seconds_zoned:
            return self.phrases.seconds_zoned.format(instant)
        if self.kind in ("timestamptz", "timestamp", "date"):
            return self.phrases.seconds.format(instant)
        return f"({self.phrases.double.format(instant)} / {self.ticks})"

    def bin(self, width: int, origin: int) -> str:
        """An expression that is the same for each `width` seconds of the stored clock, counted from `origin`."""
        quick = {"timestamptz": self.phrases.bin_zoned, "timestamp": self.phrases.bin_zoneless}.get(self.kind)
        if quick:
            return quick.format(self.column, width=width, origin=origin)
        return f"floor(({self.seconds(self.instant)} - {origin}) / {width})"

    def _wall(self, moment: datetime) -> datetime:
        local = moment.astimezone(self.zone)
        if local.fold:
            # Every stamp of the repeated hour is read as its first pass, so all of them lie before this.
            local = local.replace(second=0, microsecond=0)
            while local.fold:
                local = (local.astimezone(UTC) + timedelta(minutes=1)).astimezone(self.zone)
        return local.replace(tzinfo=None)
