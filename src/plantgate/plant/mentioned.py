"""The assets of a plant with no `plant.assets`: the ids that its readings and thresholds mention."""

from collections.abc import Iterator
from contextlib import contextmanager

from plantgate.core.errors import Code, GateError
from plantgate.plant.clock import Values
from plantgate.plant.filters import has_id
from plantgate.plant.relation import MappedSelect, id_text
from plantgate.reading.reader import Databases, Reader
from plantgate.sources.base import LiveSource

_MOST_IDS = 1_000_000


class MentionedAssets:
    """No row rule reaches a live source, so only a caller under none learns of an asset from one."""

    def __init__(self, databases: Databases) -> None:
        config = databases.config
        plant = config.plant
        self._sources = databases.sources
        self._live = plant.live
        self._mappings = [
            MappedSelect(config, ("plant", "telemetry", index), entry, required=("asset",))
            for index, entry in enumerate(plant.telemetry)
        ]
        if plant.thresholds:
            self._mappings.insert(0, MappedSelect(config, ("plant", "thresholds"), plant.thresholds, ("asset",)))

    async def ids(self, reader: Reader) -> list[str]:
        """From the sources that are up. Whoever then reads the others finds them down, and names them."""
        ids = self._named_in_config(reader) | await self._heard(reader, [])
        for mapping in self._mappings:
            with _noting([]):
                relation = await mapping.open(reader)
                sql = f"SELECT DISTINCT {relation.column('asset')} FROM {relation.table}"
                found = await relation.read(reader, sql, rows=_MOST_IDS)
                if found.more:
                    raise mapping.problem(f"mentions over {_MOST_IDS:,} assets.", "Check its asset column.")
                ids.update(id_text(asset) for (asset,) in found.rows if asset is not None)
        return sorted(ids)

    async def has(self, reader: Reader, id: str) -> bool:
        """One source is enough for a yes. A no needs them all."""
        if id in self._named_in_config(reader):
            return True
        outages: list[GateError] = []
        for mapping in self._mappings:
            with _noting(outages):
                relation, values = await mapping.open(reader), Values()
                column, condition = relation.column("asset"), has_id(relation, values, "asset", [id])
                first = mapping.phrases.page.format(rows=1, skip=0)
                sql = f"SELECT {column} FROM {relation.table} WHERE {condition} ORDER BY {column} {first}"
                if any(id_text(asset) == id for (asset,) in (await relation.read(reader, sql, values, rows=1)).rows):
                    return True
        if id in await self._heard(reader, outages):
            return True
        if outages:
            raise outages[0]
        return False

    def _named_in_config(self, reader: Reader) -> set[str]:
        return set() if reader.access.restricted else {entry.asset for entry in self._live if entry.asset}

    async def _heard(self, reader: Reader, outages: list[GateError]) -> set[str]:
        ids: set[str] = set()
        for name in {entry.source for entry in self._live if not entry.asset and not reader.access.restricted}:
            with _noting(outages):
                source = self._sources[name]
                assert isinstance(source, LiveSource)
                ids.update(await source.assets())
        return ids


@contextmanager
def _noting(outages: list[GateError]) -> Iterator[None]:
    try:
        yield
    except GateError as error:
        if error.code is not Code.SOURCE_UNAVAILABLE:
            raise
        outages.append(error)
