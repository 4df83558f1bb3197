"""The newest reading of each metric, in bounded memory."""

from collections import OrderedDict
from collections.abc import Collection

from plantgate.sources.base import LiveReading

MOST_READINGS = 100_000


class Board:
    """When it is full, the reading that has gone longest without news makes room."""

    def __init__(self, most: int = MOST_READINGS) -> None:
        self._most = most
        self._assets: dict[str, dict[str, LiveReading]] = {}
        self._recency: OrderedDict[tuple[str, str], None] = OrderedDict()

    def assets(self) -> list[str]:
        return list(self._assets)

    def latest(self, assets: Collection[str]) -> list[LiveReading]:
        return [reading for asset in assets if asset in self._assets for reading in self._assets[asset].values()]

    def has(self, reading: LiveReading) -> bool:
        return (reading.asset, reading.metric) in self._recency

    def post(self, reading: LiveReading) -> None:
        metrics = self._assets.setdefault(reading.asset, {})
        place = (reading.asset, reading.metric)
        known = metrics.get(reading.metric)
        if known is None or not _adds_nothing(reading, known):
            metrics[reading.metric] = reading
        self._recency[place] = None
        self._recency.move_to_end(place)
        if len(self._recency) > self._most:
            (asset, metric), _ = self._recency.popitem(last=False)
            del self._assets[asset][metric]
            if not self._assets[asset]:
                del self._assets[asset]


def _adds_nothing(reading: LiveReading, known: LiveReading) -> bool:
    """It came late, or it is the broker's retained copy, sent again after a reconnection."""
    if known.time is None:
        return False
    if reading.time is None:
        return (reading.value, reading.unit, reading.quality) == (known.value, known.unit, known.quality)
    return reading.time < known.time
