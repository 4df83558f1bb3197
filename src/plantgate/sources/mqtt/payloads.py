"""What one message says, by the `plant.live` entry whose topic it matches."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import isfinite
from typing import Any, Literal
from zoneinfo import ZoneInfo

import orjson

from plantgate.config.plant import Live
from plantgate.sources.base import LiveReading

_LONGEST_NAME = 200
_LONGEST_UNIT = 32
_TIME_KEYS = ("time", "Time", "timestamp", "ts")
_NOT_METRICS = {*_TIME_KEYS, "unit", "quality"}
_GOOD_WORDS = ("", "ok", "true", "t", "valid")
_CLOCK_SKEW = timedelta(minutes=1)
_SEGMENT_PATTERNS = {"{asset}": "(?P<asset>[^/]+)", "{metric}": "(?P<metric>[^/]+)", "+": "[^/]*"}
_ABSENT = object()


class Subscription:
    def __init__(self, entry: Live, zone: ZoneInfo | None) -> None:
        self._entry = entry
        self._zone = zone
        segments = (entry.topic or "").split("/")
        self.filter = "/".join("+" if segment in _SEGMENT_PATTERNS else segment for segment in segments)
        pattern = "/".join(_SEGMENT_PATTERNS.get(segment) or re.escape(segment) for segment in segments)
        self._topic = re.compile(re.sub(r"/\\#$", "(?:/.*)?", pattern).replace(r"\#", ".*"))

    def readings(self, topic: str, payload: bytes, arrived: datetime | None) -> Iterator[tuple[LiveReading, bool]]:
        """Each with whether it is surely a reading, and not a command or a status text on a like-named topic.

        `arrived` is None for a retained message, which may have been sent at any time.
        """
        match = self._topic.fullmatch(topic)
        if not match:
            return
        names = match.groupdict()
        asset, paths = names.get("asset") or self._entry.asset, self._entry.metrics
        document = _document(payload)
        if metric := names.get("metric"):
            fields = [(metric, _follow(document, paths[metric]) if metric in paths else document)]
        elif not paths:
            fields = [(key, field) for key, field in document.items() if key not in _NOT_METRICS]
        else:
            fields = [(metric, _follow(document, path)) for metric, path in paths.items()]
        for metric, field in fields:
            if field is not _ABSENT and asset and len(asset) <= _LONGEST_NAME and len(metric) <= _LONGEST_NAME:
                facts = field if field is document else document | _with_value(field)
                reading = self._reading(asset, metric, facts, arrived)
                yield reading, reading.value is not None or metric in paths or "quality" in facts

    def _reading(self, asset: str, metric: str, facts: dict[str, Any], arrived: datetime | None) -> LiveReading:
        value, unit, time = _number(facts.get("value")), facts.get("unit"), arrived
        for key in _TIME_KEYS:
            if key in facts:
                time = self._time(facts[key], arrived)
                break
        return LiveReading(
            asset,
            metric,
            value,
            time,
            self._entry.max_age,
            unit[:_LONGEST_UNIT] if unit and isinstance(unit, str) else self._entry.units.get(metric),
            "bad" if value is None else _quality(facts.get("quality")),
        )

    def _time(self, stamp: object, arrived: datetime | None) -> datetime | None:
        """None where the stamp cannot be understood: the reading may be an old one that was sent late."""
        if stamp is None:
            return arrived
        try:
            moment = _moment(stamp)
            if moment.tzinfo is None and self._zone is None:
                return None
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).astimezone(UTC)
        except (ValueError, OverflowError, OSError):
            return None
        now = arrived or datetime.now(UTC)
        # A clock that runs ahead would keep its last reading fresh long after the device fell silent.
        return min(moment, now) if moment - now < _CLOCK_SKEW else arrived


def _document(payload: bytes) -> dict[str, Any]:
    try:
        return _with_value(orjson.loads(payload), keep_shape=True)
    except orjson.JSONDecodeError:
        return {"value": payload}


def _with_value(field: object, *, keep_shape: bool = False) -> dict[str, Any]:
    if not isinstance(field, dict):
        return {"value": field}
    return field if keep_shape else {"value": None} | field


def _follow(document: Any, path: str) -> Any:
    if path in document:
        return document[path]
    for step in path.split("."):
        if isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        elif isinstance(document, dict) and step in document:
            document = document[step]
        else:
            return _ABSENT
    return document


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if isfinite(number) else None


def _moment(stamp: object) -> datetime:
    seconds = _number(stamp)
    if seconds is None:
        return datetime.fromisoformat(str(stamp))
    # In seconds, this would be past the year 5000: it counts ms, us or ns.
    while abs(seconds) > 1e11:
        seconds /= 1000
    return datetime.fromtimestamp(seconds, UTC)


def _quality(quality: object) -> Literal["good", "uncertain", "bad"]:
    """Words, or OPC DA's codes, as for stored readings. What is not known to be good is not."""
    if quality is None:
        return "good"
    if (code := _number(quality)) is not None:
        return "good" if code == 1 or 192 <= code <= 219 else "uncertain" if 64 <= code <= 127 else "bad"
    word = str(quality).strip().lower()
    if word.startswith("good") or word in _GOOD_WORDS:
        return "good"
    return "uncertain" if word.startswith("uncertain") else "bad"
