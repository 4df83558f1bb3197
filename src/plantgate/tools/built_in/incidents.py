"""`find_incidents` and `get_incident_timeline`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from pydantic import AwareDatetime, Field, TypeAdapter

from plantgate.config.parameters import Parameter
from plantgate.core.answer import Answer, Body
from plantgate.core.query import Rows
from plantgate.plant.assets import Assets
from plantgate.plant.chronology import START, Place
from plantgate.plant.cursors import Cursors
from plantgate.plant.filters import search_words
from plantgate.plant.incidents import Incidents
from plantgate.plant.timeline import Places, TimelinePage, Timelines
from plantgate.plant.times import EARLIEST, LATEST, parse_range
from plantgate.tools.built_in.evidence import DOUBTS
from plantgate.tools.built_in.paging import CURSOR, NEXT_PAGE, OPTIONAL, SEARCH
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool

MOST_EVENTS = 50

# It keeps the first page's "now", so that a range such as -24h does not slide from page to page.
_SEARCH_PLACE: TypeAdapter[tuple[datetime, Place]] = TypeAdapter(
    tuple[Annotated[AwareDatetime, Field(ge=EARLIEST, le=LATEST)], Place]
)
_TIMELINE_PLACES = TypeAdapter(Places)

_TIMELINE_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        **DOUBTS,
        "total": {"type": "integer"},
        "next_cursor": {"type": "string"},
        "retry_cursor": {"type": "string"},
        "incident": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
        "events": {"type": "array", "items": {"type": "object", "required": ["id", "time", "message", "source"]}},
    },
    "required": ["truncated", "total", "unavailable_sources", "incident", "events"],
}


def tools(services: Services) -> Iterable[Tool]:
    config, assets = services.config, services.plant.assets
    incidents = Incidents(config, config.plant.incidents) if config.plant.incidents else None
    if incidents:
        yield Tool(
            name="find_incidents",
            title="Find incidents",
            description="Search incidents, newest first. Use to get an incident's id. "
            "start and end (ISO 8601 or -24h) keep those open at some time between.",
            parameters={"search": SEARCH, "asset_id": OPTIONAL, "start": OPTIONAL, "end": OPTIONAL, "cursor": CURSOR},
            output_schema=TABLE_SCHEMA,
            run=partial(_find, incidents, assets),
            reads=(incidents.mapping.statement,),
        )
    if config.plant.events:
        timelines = Timelines(config, incidents)
        yield Tool(
            name="get_incident_timeline",
            title="Get an incident's timeline",
            description="Get an incident's events from all sources, oldest first. "
            "Use to learn what happened; pass next_cursor as cursor for more.",
            parameters={
                "incident_id": Parameter(minLength=1, maxLength=500),
                "max_events": Parameter(type="integer", minimum=1, maximum=MOST_EVENTS, default=MOST_EVENTS),
                "cursor": CURSOR,
            },
            output_schema=_TIMELINE_SCHEMA,
            run=partial(_timeline, timelines),
            reads=timelines.reads,
        )


async def _find(incidents: Incidents, assets: Assets, call: Call, arguments: Arguments) -> Answer:
    reader = call.reader
    words, asset, start, end = (
        search_words(arguments["search"]),
        arguments["asset_id"],
        arguments["start"],
        arguments["end"],
    )
    if asset and assets.mapping:
        asset = (await assets.resolve(reader, asset)).id
    cursors = Cursors(_SEARCH_PLACE, reader.caller, "find_incidents", words, asset or None, start or None, end or None)
    now, place = cursors.read(arguments["cursor"]) or (datetime.now(UTC), START)
    span = parse_range(start, end, reader.databases.config.zone, now)
    columns = await incidents.columns(reader)
    found = await incidents.find(reader, words, asset or None, span, place, reader.access.limits.rows)
    rows = [tuple(map(entry.cells.get, columns)) for entry in found.entries]
    return table_answer(
        "Incidents",
        Rows(list(columns), list(columns.values()), rows, found.more),
        source=incidents.mapping.source,
        advice=NEXT_PAGE,
        total=found.total,
        cursor_after=lambda count: cursors.write((now, found.entries[count - 1].place)),
    )


async def _timeline(timelines: Timelines, call: Call, arguments: Arguments) -> Answer:
    reader, id = call.reader, arguments["incident_id"].strip()
    # A place means something only in the mapping that it was taken from, which a reload may change.
    mappings = [(statement.source, statement.sql) for statement in timelines.reads]
    cursors = Cursors(_TIMELINE_PLACES, reader.caller, "get_incident_timeline", id, mappings)
    places = cursors.read(arguments["cursor"]) or {}
    page = await timelines.page(reader, id, places, min(arguments["max_events"], reader.access.limits.rows))
    events = [event.shown() for event in page.events]

    def render(count: int) -> Body:
        more = page.more or count < len(events)
        body: Body = {"truncated": more}
        if notice := _notice(page, count, more):
            body["notice"] = notice
        body["total"] = page.total
        if more or page.unavailable:
            # A client that follows next_cursor to the end must get there, even while a source stays down.
            body["next_cursor" if more else "retry_cursor"] = cursors.write(page.places_after(count))
        body["unavailable_sources"] = page.unavailable
        return body | {"incident": {"id": id, **page.incident.details}, "events": events[:count]}

    return Answer(f"Timeline of {id}", len(events), render)


def _notice(page: TimelinePage, count: int, more: bool) -> str:
    notices = [f"{count} of {page.total} events; more follow. {NEXT_PAGE}"] if more else []
    if page.unavailable:
        remedy = (
            "They come on a later page once it is back." if more else "To get them, try retry_cursor as cursor later."
        )
        notices.append(f"No answer from {', '.join(page.unavailable)}: its events are missing and uncounted. {remedy}")
    return " ".join(notices)
