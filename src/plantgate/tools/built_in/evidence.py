"""What answers about readings have in common: how a reading is shown, and how doubts come first."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from plantgate.core.answer import Body
from plantgate.plant.buckets import repeated_hours
from plantgate.plant.latest import Newest, Reading
from plantgate.plant.telemetry import Inquiry
from plantgate.plant.times import Range

_OVER_A_YEAR = timedelta(days=400)

TEXT = {"type": "string"}
TEXT_OR_NULL = {"type": ["string", "null"]}
COUNT = {"type": "integer"}
NUMBER = {"type": "number"}
NUMBER_OR_NULL = {"type": ["number", "null"]}


def object_of(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": dict(properties)} | ({"required": list(required)} if required else {})


def list_of(items: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": dict(items)}


DOUBTS = {"truncated": {"type": "boolean"}, "notice": TEXT, "unavailable_sources": list_of(TEXT)}
MOMENT = {"value": NUMBER_OR_NULL, "time": TEXT_OR_NULL, "age_seconds": {"type": ["integer", "null"]}}
UNUSABLE = {"unusable": object_of(MOMENT | {"quality": TEXT, "source": TEXT})}


def doubts(inquiry: Inquiry, *, cut: Iterable[str] = (), notes: Iterable[str] = ()) -> Body:
    """`cut` says what was left out to keep the answer short, and `notes` what else the reader should know."""
    cuts = list(cut)
    body: Body = {"truncated": bool(cuts)}
    outages = [f"{error.message} What it holds is missing here." for error in inquiry.down.values()]
    if notices := [*cuts, *outages, *notes]:
        body["notice"] = " ".join(notices)
    if inquiry.down:
        body["unavailable_sources"] = sorted(inquiry.down)
    return body


def moment(value: float | None, time: datetime | None, now: datetime) -> Body:
    return {"value": value, "time": time, "age_seconds": time and round((now - time).total_seconds())}


def unusable(newest: Newest, now: datetime) -> Body:
    """A newer reading that decides nothing, and why."""
    reading = newest.unusable or newest.future
    if reading is None:
        return {}
    quality = "future" if reading is newest.future else _quality(reading)
    return {"unusable": moment(reading.value, reading.time, now) | {"quality": quality, "source": reading.source}}


def future_notes(found: Iterable[Newest]) -> list[str]:
    sources = ", ".join(sorted({newest.future.source for newest in found if newest.future}))
    if not sources:
        return []
    return [f"Readings stamped in the future were ignored. The clock or timezone of {sources} may be wrong."]


def repeated_hour_notes(inquiry: Inquiry, span: Range) -> list[str]:
    end = min(span.end, inquiry.now)
    past = Range(max(span.start, end - _OVER_A_YEAR), end)
    return [
        f"The clocks went back on {hour.end.astimezone(zone).date()}, and {source} stores no zone: "
        "readings from both passes of that hour are mixed, and shown in the first."
        for source, zone in sorted(inquiry.wall_clocks.items())
        for hour in repeated_hours(past, zone)[-1:]
    ]


def _quality(reading: Reading) -> str:
    return "unknown_age" if reading.quality == "good" else reading.quality
