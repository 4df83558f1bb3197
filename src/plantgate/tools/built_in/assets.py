"""`find_assets` and `query_asset_database`."""

from collections.abc import Iterable
from functools import partial
from math import isinf
from typing import Annotated, Any

from pydantic import StringConstraints, TypeAdapter

from plantgate.config.parameters import Parameter
from plantgate.core.answer import Answer, Body
from plantgate.core.query import Rows, ValueType
from plantgate.plant.assets import AGREED, Asset, Assets
from plantgate.plant.cursors import Cursors
from plantgate.plant.filters import search_words
from plantgate.plant.latest import Newest
from plantgate.plant.limits import Threshold
from plantgate.plant.plant import Plant
from plantgate.plant.telemetry import Inquiry
from plantgate.tools.built_in.evidence import DOUBTS, doubts
from plantgate.tools.built_in.paging import CURSOR, SEARCH
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool

_LAST_ID: TypeAdapter[str] = TypeAdapter(Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")])

_OBJECTS = {"type": "array", "items": {"type": "object"}}
_ASSET_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        **DOUBTS,
        "asset": {"type": "object", "required": ["id", "name", "attributes"]},
        "children": _OBJECTS,
        "metrics": _OBJECTS,
        "thresholds": _OBJECTS,
    },
    "required": ["truncated", "asset", "children", "metrics", "thresholds"],
}


def tools(services: Services) -> Iterable[Tool]:
    plant = services.plant
    if plant.assets.mapping is None:
        return
    yield Tool(
        name="find_assets",
        title="Find assets",
        description="List or search assets by words in their id, name or attributes. Use to get an asset's id.",
        parameters={
            "search": SEARCH,
            "parent": Parameter(required=False, description="Only this asset's children"),
            "cursor": CURSOR,
        },
        output_schema=TABLE_SCHEMA,
        run=partial(_find, plant.assets),
        reads=plant.assets.reads,
    )
    yield Tool(
        name="query_asset_database",
        title="Look up an asset",
        description="Get one asset's attributes, children, metrics and thresholds. Use to learn what it measures.",
        parameters={"asset_id": Parameter(type="asset")},
        output_schema=_ASSET_SCHEMA,
        run=partial(_look_up, plant),
        reads=plant.assets.reads,
    )


async def _find(assets: Assets, call: Call, arguments: Arguments) -> Answer:
    assert assets.mapping
    reader, words = call.reader, search_words(arguments["search"])
    parent = await assets.resolve(reader, arguments["parent"]) if arguments["parent"] else None
    cursors = Cursors(_LAST_ID, reader.caller, "find_assets", words, parent and parent.id)
    page = await assets.page(reader, words, parent, cursors.read(arguments["cursor"]), reader.access.limits.rows)
    found = await assets.fit_to_show(reader, page.assets)

    relation = await assets.mapping.open(reader)
    columns: dict[str, ValueType] = {"id": "text", "name": "text"}
    if relation.has("parent"):
        columns["parent"] = "text"
    if relation.has("alias"):
        columns["aliases"] = "array"
    attributes = relation.others(*AGREED)
    rows = [(*(getattr(one, name) for name in columns), *map(one.attributes.get, attributes)) for one in found]
    meant = await assets.respelled(reader, words) if words and not page.total else None
    notes = [f"No asset matches. Did you mean {meant}?"] if meant else []
    return table_answer(
        "Assets",
        Rows([*columns, *attributes], [*columns.values(), *map(relation.type, attributes)], rows, page.more, notes),
        source=assets.mapping.source,
        advice="Search, or pass next_cursor as cursor.",
        total=page.total,
        cursor_after=lambda count: cursors.write(found[count - 1].id),
    )


async def _look_up(plant: Plant, call: Call, arguments: Arguments) -> Answer:
    reader, most = call.reader, call.reader.access.limits.rows
    asset = await plant.assets.resolve(reader, arguments["asset_id"])
    (asset,) = await plant.assets.fit_to_show(reader, [asset])
    children = await plant.assets.page(reader, [], asset, None, most)
    inquiry = Inquiry(plant.stores, reader)
    metrics = await inquiry.metrics(asset.id)
    # Only a reading tells its unit, where that is a column.
    newest = await inquiry.newest(asset.id, metrics[:most])
    limits = await inquiry.thresholds_if_granted(asset.id)
    lists: dict[str, list[Body]] = {
        "children": [{"id": child.id, "name": child.name} for child in children.assets],
        "metrics": [_metric(metric, newest.get((asset.id, metric))) for metric in metrics],
        "thresholds": [_threshold(metric, one) for (_, metric), own in sorted(limits.items()) for one in own],
    }
    totals = {name: len(items) for name, items in lists.items()} | {"children": children.total}

    def render(count: int) -> Body:
        cut = [f"First {count} of {total} {name}." for name, total in totals.items() if total > count]
        if children.total > count and "find_assets" in call.tools:
            cut.append("find_assets with parent lists all children.")
        shown = {name: items[:count] for name, items in lists.items()}
        return doubts(inquiry, cut=cut) | {"asset": _shown(asset)} | shown

    return Answer(asset.name or asset.id, min(most, max(map(len, lists.values()))), render)


def _shown(asset: Asset) -> Body:
    known = {"parent": asset.parent, "aliases": asset.aliases}
    known = {key: value for key, value in known.items() if value}
    return {"id": asset.id, "name": asset.name, **known, "attributes": dict(asset.attributes)}


def _metric(metric: str, newest: Newest | None) -> Body:
    reading = newest and newest.shown
    return {"metric": metric, "unit": reading and reading.unit, "source": reading and reading.source}


def _threshold(metric: str, threshold: Threshold) -> Body:
    low, high = (None if isinf(limit) else limit for limit in (threshold.low, threshold.high))
    return {"metric": metric, "low": low, "high": high, "unit": threshold.unit}
