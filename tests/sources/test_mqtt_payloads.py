import json
from datetime import UTC, datetime, timedelta
from random import Random
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.enums import MQTTProtocolVersion

from plantgate.config.plant import Live
from plantgate.sources.base import LiveReading
from plantgate.sources.mqtt.board import Board
from plantgate.sources.mqtt.link import MOST_MESSAGE_BYTES, Link
from plantgate.sources.mqtt.payloads import Subscription

NOW = datetime(2026, 3, 1, 9, tzinfo=UTC)
EARLIER = NOW - timedelta(hours=1)


def heard(payload, topic="plant/T-4/temp", pattern="plant/{asset}/{metric}", arrived=NOW, zone=None, **entry):
    subscription = Subscription(Live(source="broker", topic=pattern, **entry), zone)
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return [reading for reading, _ in subscription.readings(topic, data, arrived)]


@pytest.mark.parametrize(
    ("payload", "value", "quality"),
    [
        (b"91.3", 91.3, "good"),
        (b" +091.30\r\n", 91.3, "good"),
        (b'"91.3"', 91.3, "good"),
        (b"true", 1.0, "good"),
        ({"value": 0, "quality": "Good"}, 0.0, "good"),
        ({"value": 1, "quality": 192}, 1.0, "good"),
        ({"value": 1, "quality": "UncertainLastUsableValue"}, 1.0, "uncertain"),
        ({"value": 1, "quality": "192"}, 1.0, "good"),
        ({"value": 1, "quality": 1}, 1.0, "good"),
        ({"value": 1, "quality": "Valid"}, 1.0, "good"),
        ({"value": 1, "quality": 0}, 1.0, "bad"),
        ({"value": 1, "quality": False}, 1.0, "bad"),
        ({"value": 1, "quality": "stale"}, 1.0, "bad"),
        *((junk, None, "bad") for junk in (b"", b"\xff\x00", b"NaN", b"1e999", b"ERR", b"91,3", b"[1]", b"[" * 5000)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_value_and_quality(payload, value, quality):
    [reading] = heard(payload)

    assert (reading.asset, reading.metric, reading.value, reading.quality) == ("T-4", "temp", value, quality)


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2026-03-01T09:00:00+01:00", EARLIER),
        *((EARLIER.timestamp() * scale, EARLIER) for scale in (1, 10**3, 10**6, 10**9)),
        ("2026-03-01T08:00:00", None),
        ("yesterday", None),
        ("2026-03-01T09:00:20Z", NOW),
        ("2099-01-01T00:00:00Z", NOW),
    ],
)
def test_time(stamp, time):
    assert heard({"value": 1, "time": stamp})[0].time == time


def test_a_retained_message_has_only_the_time_that_it_states():
    assert heard(b"1", arrived=None)[0].time is None
    assert heard({"value": 1, "time": "2999-01-01T00:00:00Z"}, arrived=None)[0].time is None
    assert heard({"value": 1, "time": EARLIER.isoformat()}, arrived=None)[0].time == EARLIER


def test_paths_pick_metrics_out_of_a_document():
    payload = {"Time": "2026-03-01T09:00:00", "DS18B20": {"Temperature": 21.5}, "phases": [{"value": 3, "unit": "A"}]}
    paths = {"temperature": "DS18B20.Temperature", "current": "phases.0", "absent": "DS18B20.Humidity"}

    found = heard(
        payload,
        "tele/T-4/SENSOR",
        "tele/{asset}/SENSOR",
        zone=ZoneInfo("Europe/Berlin"),
        metrics=paths,
        units={"temperature": "degC"},
    )

    assert [(r.metric, r.value, r.unit, r.time) for r in found] == [
        ("temperature", 21.5, "degC", EARLIER),
        ("current", 3.0, "A", EARLIER),
    ]


def test_topics_match_by_whole_segments():
    assert heard(b"1", "plant/T-4/temp/raw") == heard(b"1", "plantX/T-4/temp", "plant./{asset}/{metric}") == []
    assert heard(b"1", "plant/" + "x" * 201 + "/temp") == []
    assert heard(b"1", "north/T-4/temp/a/b", "+/{asset}/{metric}/#")[0].asset == "T-4"
    assert heard(b"1", "boiler", "boiler", asset="B-1", metrics={"temp": "value"})[0].value == 1


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.datetimes().map(str)
KEYS = st.sampled_from(["value", "time", "unit", "quality", "a", "0"])


@given(st.binary() | st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6))
def test_no_payload_fails_or_makes_a_good_reading_without_a_number(payload):
    found = heard(payload, zone=UTC) + heard(payload, "T-4", "{asset}") + heard(payload, metrics={"temp": "a.0"})

    assert all(r.quality == "bad" for r in found if r.value is None)
    assert all(r.time <= NOW for r in found if r.time)


def reading(value, time, asset="T-4"):
    return LiveReading(asset, "temp", value, time, timedelta(minutes=15))


def test_a_late_or_repeated_message_changes_nothing_but_an_undated_change_does():
    board = Board()
    for message in (reading(2, NOW), reading(1, EARLIER), reading(2, None)):
        board.post(message)
    assert board.latest(["T-4"]) == [reading(2, NOW)]

    board.post(reading(3, None))
    assert board.latest(["T-4"]) == [reading(3, None)]


def test_a_full_board_forgets_what_has_been_silent_longest():
    board = Board(most=2)
    for asset in "ABAC":
        board.post(reading(1, NOW, asset))

    assert board.assets() == ["A", "C"]


@given(st.lists(st.sampled_from([0, 1, 120, 130, 20_000, MOST_MESSAGE_BYTES]), max_size=5), st.integers())
def test_messages_are_found_however_the_stream_is_cut(sizes, seed):
    stream = b""
    for size in sizes:
        length = size + 5
        digits = [length >> shift & 0x7F for shift in range(0, length.bit_length(), 7)]
        stream += bytes([0x30, *(digit | 0x80 for digit in digits[:-1]), digits[-1]]) + b"\0\3a/b" + b"0" * size
    link, found = Link(None, Mock(), MQTTProtocolVersion.MQTTv311), []
    link.hear = lambda topic, payload, _: found.append((topic, len(payload)))

    cuts, start = Random(seed), 0
    while start < len(stream):
        end = start + cuts.choice([1, 1, 2, 4096])
        link._receive(stream[start:end])
        start = end

    assert found == [("a/b", size) for size in sizes if size < MOST_MESSAGE_BYTES]
