"""An incident's events from every source, merged oldest first.

Each entry of `plant.events` keeps its own place between pages. One that does not answer stays
where it was, so its events come late rather than never.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from plantgate.config.plant import Events
from plantgate.config.settings import Config
from plantgate.core.errors import GateError
from plantgate.plant.chronology import START, Chronology, Entry, Place, Stretch
from plantgate.plant.clock import Values
from plantgate.plant.filters import all_of, any_of, has_id
from plantgate.plant.incidents import Incident, Incidents, no_incident
from plantgate.plant.partial import each_unless_down, unless_down
from plantgate.plant.relation import MappedSelect, Relation
from plantgate.plant.times import EARLIEST, LATEST
from plantgate.reading.reader import Reader

Places = dict[int, Place]
"""By position in `plant.events`. An entry that has given nothing yet is left out."""

_SHOWN = ("id", "time", "kind", "message", "link")
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


class Event(NamedTuple):
    origin: int
    source: str
    entry: Entry

    def shown(self) -> dict[str, Any]:
        cells = self.entry.cells
        labels = {name: cell for name, cell in cells.items() if name not in _SHOWN and cell is not None}
        event: dict[str, Any] = {name: cells[name] for name in ("id", "time", "kind", "message") if name in cells}
        event["source"] = self.source
        if cells.get("link"):
            event["link"] = cells["link"]
        return event | {"labels": labels} if labels else event


@dataclass(frozen=True, slots=True)
class TimelinePage:
    """`total` counts the events of the sources that answered."""

    incident: Incident
    events: Sequence[Event]
    more: bool
    total: int
    unavailable: list[str]
    began: Places

    def places_after(self, count: int) -> Places:
        return self.began | {event.origin: event.entry.place for event in self.events[:count]}


class Timelines:
    """With no `plant.incidents`, an incident is an id that events name."""

    def __init__(self, config: Config, incidents: Incidents | None) -> None:
        self._incidents = incidents
        self.logs = [EventLog(config, index, settings) for index, settings in enumerate(config.plant.events)]
        self.reads = tuple(one.mapping.statement for one in (incidents, *self.logs) if one)

    async def page(self, reader: Reader, id: str, places: Places, size: int) -> TimelinePage:
        incident, outage = await self._incident(reader, id)
        asked = [
            (log.mapping.source, log.stretch(reader, incident, outage, places.get(index, START), size))
            for index, log in enumerate(self.logs)
        ]
        answers = await each_unless_down(reader, asked)
        stretches = {index: one for index, one in enumerate(answers) if isinstance(one, Stretch)}
        down = {
            asked[index][0]: one
            for index, one in enumerate(answers)
            if isinstance(one, GateError) and one is not outage
        }
        if outage and self._incidents:
            down[self._incidents.mapping.source] = outage
        total = sum(stretch.total for stretch in stretches.values())
        if not total and not incident.details:
            raise outage or next(iter(down.values()), no_incident(reader, id))

        streams = [
            [Event(index, asked[index][0], entry) for entry in stretch.entries] for index, stretch in stretches.items()
        ]
        # Equal times stay in the order of `plant.events`.
        events = list(islice(heapq.merge(*streams, key=lambda event: event.entry.time or _END_OF_TIME), size))
        more = sum(map(len, streams)) > size or any(stretch.more for stretch in stretches.values())
        return TimelinePage(incident, events, more, total, list(down), places)

    async def _incident(self, reader: Reader, id: str) -> tuple[Incident, GateError | None]:
        if self._incidents is None:
            return Incident(id), None
        source, lookup = self._incidents.mapping.source, self._incidents.get(reader, id)
        # Under row rules, seeing the incident may be what entitles the caller to its events.
        if reader.access.restricted or all(log.mapping.source == source for log in self.logs):
            return await lookup, None
        found = await unless_down(reader, source, lookup)
        return (Incident(id), found) if isinstance(found, GateError) else (found, None)


class EventLog:
    """One entry of `plant.events`."""

    def __init__(self, config: Config, index: int, settings: Events) -> None:
        keys = ("plant", "events", index)
        self.mapping = MappedSelect(config, keys, settings, required=("id", "time", "message"), times=("time",))
        self._margin = settings.margin

    async def open(self, reader: Reader) -> Relation:
        relation = await self.mapping.open(reader)
        if not relation.has("incident") and not relation.has("asset"):
            raise self.mapping.problem(
                "has no column called incident or asset.", "Name one in its SELECT, to tie events to incidents."
            )
        return relation

    async def stretch(
        self, reader: Reader, incident: Incident, outage: GateError | None, place: Place, size: int
    ) -> Stretch:
        """`outage` is why the incident's assets and times are unknown, if they are."""
        relation, values = await self.open(reader), Values()
        if outage and relation.has("asset"):
            raise outage
        ties = [has_id(relation, values, "incident", [incident.id])] if relation.has("incident") else []
        if relation.has("asset") and incident.assets and incident.opened:
            ties.append(f"({self._around(relation, values, incident, incident.opened)})")
        names = [*filter(relation.has, _SHOWN), *relation.others(*_SHOWN, "incident")]
        names = ["asset" if name.lower() == "asset" else name for name in names]
        return await Chronology(relation, names, "time", any_of(ties), values).stretch(reader, place, size)

    def _around(self, relation: Relation, values: Values, incident: Incident, opened: datetime) -> str:
        clock = relation.clocks["time"]
        conditions = [
            has_id(relation, values, "asset", incident.assets),
            clock.since(values, _within_reason(opened) - self._margin),
        ]
        if incident.ended:
            last = _within_reason(max(incident.ended, opened)) + self._margin
            conditions.append(clock.before(values, last + timedelta(milliseconds=1)))
        if relation.has("incident"):
            # An event that names another incident belongs there. Spreadsheets write "none" as empty text.
            column = relation.column("incident")
            conditions.append(f"coalesce({self.mapping.phrases.text.format(column)}, '') = ''")
        return all_of(conditions)


def _within_reason(moment: datetime) -> datetime:
    """Some systems write 9999-12-31 for "not yet"."""
    return min(max(moment, EARLIEST), LATEST)
