"""Which of the user's tables hold the assets, limits, readings, incidents and events."""

from collections.abc import Sequence

from plantgate.core.catalog import Column
from plantgate.onboarding import columns
from plantgate.onboarding.entries import Entry
from plantgate.onboarding.survey import Surveyed, key_of
from plantgate.onboarding.telemetry import as_telemetry

_INCIDENT_WORDS = ("incident", "outage", "failure", "breakdown", "downtime", "störung", "ticket", "fault")
_EVENT_WORDS = ("event", "error", "maint", "deploy", "alarm", "alert", "change", "repair", "work", *_INCIDENT_WORDS)
_LIMIT_WORDS = ("limit", "threshold", "grenzwert")


def recognise(tables: Sequence[Surveyed]) -> list[Entry]:
    assets = max(filter(None, map(_as_assets, tables)), key=_merit_as_assets, default=None)
    register = assets.table if assets else None
    rest = [table for table in tables if table is not register]
    thresholds = next(filter(None, (_as_thresholds(table, register) for table in rest)), None)
    by_name = (table for word in _INCIDENT_WORDS for table in rest if table.named(word))
    incidents = next(filter(None, (_as_incidents(table, register) for table in by_name)), None)

    entries = [entry for entry in (assets, thresholds, incidents) if entry]
    naming = ((assets, "id"), (thresholds, "asset"))
    ids = {str(id) for entry, name in naming if entry for id in entry.table.values(entry.columns[name])}
    for table in rest:
        if not any(entry.table is table for entry in entries):
            events = _as_events(table, register)
            telemetry = as_telemetry(table, register, ids, alone=len(tables) == 1)
            # A log of repairs with their costs is not a series of readings.
            if telemetry and not (events and table.named(*_EVENT_WORDS) and "value" not in telemetry.selected):
                entries.append(telemetry)
            elif events and incidents:
                entries.append(events)
    entries = [entry for entry in entries if not any(_repeats(entry, other) for other in entries)]
    return entries if assets else [*_derived_assets(entries), *entries]


def _derived_assets(entries: Sequence[Entry]) -> list[Entry]:
    naming = [entry for entry in entries if "asset" in entry.selected]
    # One SELECT reads one source. With no `assets` entry, the ids in readings and limits serve.
    if len({entry.table.source.name for entry in naming}) != 1:
        return []
    guess = "No table lists the assets, so they are the ids that the other tables mention."
    return [Entry("assets", naming[0].table, guesses=[guess], united=naming)]


def _repeats(entry: Entry, other: Entry) -> bool:
    """A table under a view, or a copy: mapping both would count each reading twice."""

    def rank(each: Entry) -> tuple[bool, int, str, str]:
        return each.table.table.kind != "view", len(each.table.label), each.table.label, each.table.source.name

    def rows(each: Entry) -> set[str]:
        return set(map(repr, zip(*(each.table.sample[column.name] for column in each.columns.values()), strict=True)))

    if entry.part != other.part or rank(entry) <= rank(other) or entry.selected != other.selected:
        return False
    if 2 * len(rows(entry) & rows(other)) <= len(rows(entry)) or entry.table.table.kind == "file":
        return False
    other.guesses.append(f"{entry.table.label} starts with the same rows, and is left out.")
    return True


def _as_assets(table: Surveyed) -> Entry | None:
    named = any(key_of(table.table.name).endswith((thing, f"{thing}s", f"{thing}n")) for thing in columns.THINGS)
    named = named or table.named("register", "fleet")
    keys = [column for column in table.table.columns if column.primary_key]
    id = keys[0] if named and len(keys) == 1 else table.find(("id", *columns.ASSET) if named else columns.ASSET)
    if id is None or len(set(map(repr, table.values(id)))) < len(table.values(id)):
        return None
    if table.find(columns.TIME) or (table.find(columns.SURELY_METRIC) and table.find((*columns.LOW, *columns.HIGH))):
        return None
    if not named and (columns.time_column(table) or len(keys) > 1 or id.references or not table.values(id)):
        return None
    entry = Entry("assets", table)
    parent = next((c for c in table.table.columns if c.references and c.references.table == table.table.name), None)
    name = table.find(columns.NAME, id)
    entry.take(id=id, name=name, parent=parent or table.find(columns.PARENT))
    entry.take(alias=table.find(("alias", "tag", "code", *columns.ASSET), *entry.columns.values()))
    entry.take_others(columns.attributes(table), ("id", "name", "parent", "alias"))
    return entry


def _merit_as_assets(entry: Entry) -> tuple[int, int]:
    things = [at for at, thing in enumerate(columns.THINGS) if entry.table.named(thing)]
    return -min(things, default=len(columns.THINGS)), -len(entry.table.label)


def _as_thresholds(table: Surveyed, assets: Surveyed | None) -> Entry | None:
    asset = columns.asset_column(table, assets)
    metric = table.find(columns.METRIC, asset)
    low, high = (table.find(keys) for keys in (columns.LOW, columns.HIGH))
    # With a time, a minimum and a maximum are more likely a summary of readings.
    if not (asset and metric and (low or high)) or (columns.time_column(table) and not table.named(*_LIMIT_WORDS)):
        return None
    entry = Entry("thresholds", table)
    entry.take(asset=asset, metric=metric, low=low, high=high, unit=table.find(columns.UNIT))
    return entry


def _as_incidents(table: Surveyed, assets: Surveyed | None) -> Entry | None:
    closed = table.find(columns.CLOSED)
    opened = columns.time_column(table, (*columns.OPENED, *columns.TIME), closed)
    asset = columns.asset_column(table, assets)
    title = table.find(("title", *columns.MESSAGE)) or _some_text(table, asset, opened, _own_id(table))
    if (
        not opened
        or not (title or closed)
        or table.find(columns.VALUE)
        or table.named("event", "log", "note", "comment")
    ):
        return None
    if len(columns.measures(table, asset)) > 2 and not closed:
        return None
    entry = Entry("incidents", table)
    entry.take(id=table.find(columns.INCIDENT) or _own_id(table), title=title)
    entry.take_time("opened", opened)
    entry.take(closed=closed if closed and columns.is_time(table, closed) else None, asset=asset)
    if "id" not in entry.selected:
        entry.join_as_id("asset", "opened", "title")
    entry.take_others(columns.attributes(table), ("id", "title", "opened", "closed", "asset"))
    return entry


def _as_events(table: Surveyed, assets: Surveyed | None) -> Entry | None:
    time, asset, incident = (
        columns.time_column(table),
        columns.asset_column(table, assets),
        table.find(columns.INCIDENT),
    )
    id, kind = _own_id(table), table.find(columns.KIND)
    message = table.find(columns.MESSAGE)
    if not message and table.named(*_EVENT_WORDS):
        message = _some_text(table, time, asset, incident, id, kind) or kind
    if not (time and message and (asset or incident)):
        return None
    entry = Entry("events", table)
    entry.take(id=id, incident=incident, asset=None if incident else asset)
    entry.take_time("time", time)
    entry.take(kind=kind, message=message, link=table.find(columns.LINK))
    if not kind:
        entry.constant("kind", table.table.name)
    if not id:
        entry.join_as_id("incident", "asset", "time", "message")
    entry.take_others(columns.attributes(table), ("id", "incident", "asset", "time", "kind", "message", "link"))
    return entry


def _own_id(table: Surveyed) -> Column | None:
    keys = [column for column in table.table.columns if column.primary_key]
    if len(keys) == 1:
        return keys[0]
    id = table.find((*columns.ID, *columns.INCIDENT, "eventid"))
    return id if id and len(set(map(repr, table.values(id)))) == len(table.sample[id.name]) else None


def _some_text(table: Surveyed, *taken: Column | None) -> Column | None:
    return next((column for column in columns.attributes(table, *taken) if column.type == "text"), None)
