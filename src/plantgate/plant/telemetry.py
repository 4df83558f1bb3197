"""Every place that holds readings, stored or live, asked as one."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TypeVar

from plantgate.config.plant import Telemetry
from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import did_you_mean
from plantgate.plant import latest
from plantgate.plant.latest import CLOCK_SKEW, Newest, Pair, Reading, newest_of
from plantgate.plant.limits import Threshold, Thresholds
from plantgate.plant.partial import together, unless_down
from plantgate.plant.relation import MappedSelect, NotGrantedError
from plantgate.plant.stream import HUGE, Selection, Stream, in_bulk, streams_of
from plantgate.plant.times import EARLIEST, LATEST, Range
from plantgate.reading.reader import Reader
from plantgate.sources.base import LiveSource

Item = TypeVar("Item")

_METRICS_TO_NAME = 30


def some_of(metrics: Sequence[str]) -> str:
    return ", ".join(metrics[:_METRICS_TO_NAME]) + ", …" * (len(metrics) > _METRICS_TO_NAME)


class Stores:
    """The telemetry and threshold mappings of one config."""

    def __init__(self, config: Config) -> None:
        self.thresholds = Thresholds(config)
        self.telemetry = [
            (MappedSelect(config, ("plant", "telemetry", index), entry, ("asset", "time"), ("time",)), entry)
            for index, entry in enumerate(config.plant.telemetry)
        ]
        self.longest_age = max((entry.max_age for entry in config.plant.telemetry), default=timedelta())
        self.several = (
            len({entry.source for entry in config.plant.telemetry} | {one.source for one in config.plant.live}) > 1
        )
        self.live = list(dict.fromkeys(entry.source for entry in config.plant.live))


class Inquiry:
    """One call's questions. A source that fails is noted in `down`, and is not waited for again.

    The assets passed in must be ones that the caller can see: no row rule covers live values.
    """

    def __init__(self, stores: Stores, reader: Reader) -> None:
        self.reader = reader
        self.now = datetime.now(UTC)
        self.horizon = self.now + CLOCK_SKEW
        """Readings from here on are in the future."""
        self.down: dict[str, GateError] = {}
        self.wall_clocks: dict[str, tzinfo] = {}
        """The sources that answered from times of day with no zone, and the zone in which those were read."""
        self._stores = stores
        self._live: dict[frozenset[str], list[Reading]] = {}

    @property
    def history_is_down(self) -> bool:
        return any(mapping.source in self.down for mapping, _ in self._stores.telemetry)

    def raise_if_down(self) -> None:
        for error in self.down.values():
            raise error

    async def thresholds(self, assets: Collection[str]) -> dict[Pair, list[Threshold]]:
        return await self._stores.thresholds.of(self.reader, assets)

    async def thresholds_if_granted(self, asset: str) -> dict[Pair, list[Threshold]]:
        """For answers that are of use without them."""
        mapping = self._stores.thresholds.mapping
        if mapping is None or not self.reader.access.sees_any_of(mapping.source):
            return {}
        try:
            return await self._ask(mapping.source, lambda: self.thresholds({asset})) or {}
        except NotGrantedError:
            return {}

    async def metrics(self, asset: str) -> list[str]:
        stored = await self.each_stream(lambda stream: stream.metrics(self.reader, asset))
        return sorted({*stored, *(reading.metric for reading in await self.live([asset]))})

    async def respelled(self, asset: str, typed: str, also: Iterable[str] = ()) -> str:
        """The asset's metric that was meant by a name which found nothing."""
        known = sorted({*await self.metrics(asset), *also})
        fits = [metric for metric in known if metric.casefold() == typed.strip().casefold()]
        if typed not in known and len(fits) == 1:
            return fits[0]
        if typed in known or self.down:
            return typed
        otherwise = f"It has: {some_of(known)}." if known else "It has no readings at all."
        raise GateError(Code.NOT_FOUND, f"{asset} has no metric {typed}.", did_you_mean(typed, known, otherwise))

    async def newest(self, asset: str, metrics: Collection[str], span: Range | None = None) -> dict[Pair, Newest]:
        """The newest of all time, or of a span."""
        within = span or Range(EARLIEST, LATEST)
        stored, live = await together(
            [
                self.each_metric(asset, metrics, lambda one: latest.probe(self.reader, one, within, self.horizon)),
                self.live([asset], span),
            ]
        )
        live = [reading for reading in live if reading.metric in metrics]
        return newest_of(stored + live, self.horizon)

    async def newest_of_many(self, pairs: Collection[Pair]) -> dict[Pair, Newest]:
        since, horizon = self.now - self._stores.longest_age, self.horizon
        fresh, live = await together(
            [
                self.each_stream(lambda stream: latest.sweep(self.reader, stream, pairs, since, horizon)),
                self.live({asset for asset, _ in pairs}),
            ]
        )
        found = await in_bulk(len(pairs), lambda: newest_of(fresh + live, horizon))
        if silent := {pair for pair in pairs if pair not in found}:
            old = await self.each_stream(lambda stream: latest.last_heard(self.reader, stream, silent, since))
            found = newest_of(old, LATEST) | found
        return found

    async def live(self, assets: Collection[str], span: Range | None = None) -> list[Reading]:
        wanted = frozenset(assets)
        if wanted not in self._live:
            found = await together(self._live_from(name, wanted) for name in self._stores.live)
            self._live[wanted] = [reading for readings in found for reading in readings]
        readings = self._live[wanted]
        if span is None:
            return readings
        if self.now in span or self.now == span.end:
            # A range that ends now holds what arrived while the call ran.
            span = Range(span.start, self.horizon)
        return [reading for reading in readings if (reading.time or self.now) in span]

    async def each_metric(
        self, asset: str, metrics: Collection[str], work: Callable[[Selection], Awaitable[list[Item]]]
    ) -> list[Item]:
        async def on(stream: Stream) -> list[Item]:
            selections = filter(None, (stream.select([asset], [metric]) for metric in metrics))
            return [item for items in await together(map(work, selections)) for item in items]

        return await self.each_stream(on)

    async def each_stream(self, work: Callable[[Stream], Awaitable[list[Item]]]) -> list[Item]:
        async def on(mapping: MappedSelect, settings: Telemetry) -> list[Item]:
            async def streams() -> list[list[Item]]:
                relation = await mapping.open(self.reader)
                found, clock = await together(map(work, streams_of(relation, settings))), relation.clocks["time"]
                if any(found) and clock.zone != UTC and clock.kind != "date":
                    self.wall_clocks[mapping.source] = clock.zone
                return found

            return [item for items in await self._ask(mapping.source, streams) or () for item in items]

        return [item for items in await together(on(*entry) for entry in self._stores.telemetry) for item in items]

    async def _live_from(self, name: str, assets: frozenset[str]) -> list[Reading]:
        async def read() -> list[Reading]:
            source = self.reader.databases.sources[name]
            assert isinstance(source, LiveSource)
            return [
                Reading(one.asset, one.metric, one.value, one.unit, time, name, one.max_age, quality)
                for one in await source.latest(assets)
                for time in [one.time and one.time.astimezone(UTC)]
                for quality in [one.quality if one.value is not None and abs(one.value) < HUGE else "bad"]
            ]

        return await self._ask(name, read) or []

    async def _ask(self, source: str, work: Callable[[], Awaitable[Item]]) -> Item | None:
        if source in self.down:
            return None
        try:
            # A lone source gets all of the call's time, since there is no other answer to save.
            result = await (unless_down(self.reader, source, work()) if self._stores.several else work())
        except GateError as error:
            if error.code is not Code.SOURCE_UNAVAILABLE:
                raise
            result = error
        if isinstance(result, GateError):
            self.down[source] = result
            return None
        return result
