"""The assets of a plant with no `plant.assets`: the ids that its readings and thresholds mention."""

from contextlib import suppress

from plantgate.plant.clock import Values
from plantgate.plant.filters import has_id
from plantgate.plant.relation import MappedSelect, NotGrantedError, Relation, id_text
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
        ids = self._named_in_config(reader)
        for relation in await self._granted(reader):
            sql = f"SELECT DISTINCT {relation.column('asset')} FROM {relation.table}"
            found = await relation.read(reader, sql, rows=_MOST_IDS)
            if found.more:
                raise relation.mapping.problem(f"mentions over {_MOST_IDS:,} assets.", "Check its asset column.")
            ids.update(id_text(asset) for (asset,) in found.rows if asset is not None)
        return sorted(ids)

    async def has(self, reader: Reader, id: str) -> bool:
        if id in self._named_in_config(reader):
            return True
        for relation in await self._granted(reader):
            values = Values()
            column, condition = relation.column("asset"), has_id(relation, values, "asset", [id])
            first = relation.mapping.phrases.page.format(rows=1, skip=0)
            sql = f"SELECT {column} FROM {relation.table} WHERE {condition} ORDER BY {column} {first}"
            if any(id_text(asset) == id for (asset,) in (await relation.read(reader, sql, values, rows=1)).rows):
                return True
        return not reader.access.restricted and await self._is_live(id)

    async def _granted(self, reader: Reader) -> list[Relation]:
        relations = []
        for mapping in self._mappings:
            with suppress(NotGrantedError):
                relations.append(await mapping.open(reader))
        return relations

    def _named_in_config(self, reader: Reader) -> set[str]:
        return set() if reader.access.restricted else {entry.asset for entry in self._live if entry.asset}

    async def _is_live(self, id: str) -> bool:
        for name in dict.fromkeys(entry.source for entry in self._live if not entry.asset):
            source = self._sources[name]
            assert isinstance(source, LiveSource)
            if await source.latest([id]):
                return True
        return False
