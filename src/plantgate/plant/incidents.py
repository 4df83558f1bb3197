"""The plant's incidents, as each caller sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from plantgate.config.plant import Incidents as IncidentSettings
from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.core.query import ValueType
from plantgate.plant.chronology import Chronology, Place, Stretch, named_cells, selected
from plantgate.plant.clock import Values
from plantgate.plant.filters import all_of, has_id, mentions, text_columns
from plantgate.plant.relation import MappedSelect, Relation
from plantgate.plant.times import Range
from plantgate.reading.reader import Reader

AGREED = ("id", "title", "asset", "opened", "closed")

_MOST_ROWS_OF_ONE = 1000


@dataclass(frozen=True, slots=True)
class Incident:
    """`details` are as they are shown. `ended` is None while it is open; with no `closed` column, it is `opened`."""

    id: str
    details: Mapping[str, Any] = field(default_factory=dict)
    assets: tuple[str, ...] = ()
    opened: datetime | None = None
    ended: datetime | None = None


class Incidents:
    def __init__(self, config: Config, settings: IncidentSettings) -> None:
        self.mapping = MappedSelect(
            config, ("plant", "incidents"), settings, required=("id", "opened"), times=("opened", "closed")
        )
        self._id_pattern = settings.id_pattern

    async def columns(self, reader: Reader) -> dict[str, ValueType]:
        relation = await self.mapping.open(reader)
        types = {name: relation.type(name) for name in _columns(relation)}
        types |= dict.fromkeys(filter(relation.has, ("id", "asset")), "text")
        return types | dict.fromkeys(relation.clocks, "timestamptz")

    async def find(
        self, reader: Reader, words: Sequence[str], asset: str | None, span: Range | None, place: Place, size: int
    ) -> Stretch:
        """Newest first. An incident is in a range if it was open at any time in it."""
        relation, values = await self.mapping.open(reader), Values()
        searched = [*filter(relation.has, ("id", "title", "asset")), *text_columns(relation, *AGREED)]
        conditions = mentions(relation, values, searched, words)
        if asset is not None:
            if not relation.has("asset"):
                message = "These incidents name no asset."
                raise GateError(Code.INVALID_ARGUMENTS, message, "Leave asset_id out, or try it as search.")
            conditions.append(has_id(relation, values, "asset", [asset]))
        if span:
            conditions.append(_open_during(relation, values, span))
        chronology = Chronology(relation, _columns(relation), "opened", all_of(conditions), values, newest_first=True)
        return await chronology.stretch(reader, place, size)

    async def get(self, reader: Reader, id: str) -> Incident:
        """An incident on several assets may have a row for each."""
        if self._id_pattern and not self._id_pattern.search(id):
            message = f"{id} is no incident id: those match {self._id_pattern.pattern}."
            raise GateError(Code.INVALID_ARGUMENTS, message, _where_ids_are(reader))
        relation, values = await self.mapping.open(reader), Values()
        names = _columns(relation)
        where = has_id(relation, values, "id", dict.fromkeys((id, id.upper(), id.lower())))
        sql = f"SELECT {selected(relation, names)} FROM {relation.table} WHERE {where}"
        sql += f" ORDER BY {relation.clocks['opened'].instant}"
        found = await relation.read(reader, sql, values, rows=_MOST_ROWS_OF_ONE)
        if found.more:
            raise self.mapping.problem(f"has over {_MOST_ROWS_OF_ONE} rows for {id}.", "Give each incident its own id.")
        rows = [named_cells(relation, names, row) for row in found.rows]
        own = [cells for cells in rows if cells["id"] == id]
        if not own:
            raise no_incident(reader, id, near=rows[0]["id"] if rows else None)
        assets = tuple(sorted({cells["asset"] for cells in own if cells.get("asset")}))
        attributes = own[0]
        details = {name: attributes.pop(name) for name in AGREED if name in attributes}
        if len(assets) > 1:
            details |= {"asset": assets[0], "assets": assets}
        if attributes:
            details["attributes"] = attributes
        return Incident(id, details, assets, details["opened"], details.get("closed", details["opened"]))


def no_incident(reader: Reader, id: str, near: str | None = None) -> GateError:
    return GateError(Code.NOT_FOUND, f"No incident {id}.", f"Did you mean {near}?" if near else _where_ids_are(reader))


def _where_ids_are(reader: Reader) -> str:
    searchable = reader.databases.config.plant.incidents and reader.access.may_call("find_incidents")
    return "Search for it with find_incidents." if searchable else "Check its id."


def _columns(relation: Relation) -> list[str]:
    return [*filter(relation.has, AGREED), *relation.others(*AGREED)]


def _open_during(relation: Relation, values: Values, span: Range) -> str:
    opened, closed = relation.clocks["opened"], relation.clocks.get("closed")
    if closed is None:
        return opened.within(values, span)
    still_open = f"({closed.instant} IS NULL OR ({closed.since(values, span.start)}))"
    return f"{opened.before(values, span.end)} AND {still_open}"
