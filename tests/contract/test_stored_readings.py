"""Readings as loggers store them: in 32 bits, on the local clock, and more than once."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.servers import all_but

pytestmark = pytest.mark.anyio

MINUTE = timedelta(minutes=1)
NOON = datetime(2025, 6, 2, 12, tzinfo=UTC)
CLOCKS_GO_BACK = datetime(2025, 10, 26, 1, tzinfo=UTC)


async def open_plant(open_gate, engine, high=85.3, max_age="15m"):
    return await open_gate(f"""
        timezone: UTC
        sources: {{db: {engine.source(timezone="Europe/Berlin")}}}
        plant:
          thresholds:
            {{source: db, sql: "select distinct tag as asset, 't' as metric, {high} as high from readings"}}
          telemetry:
            - {{source: db, max_age: {max_age}, sql: "select tag as asset, ts as time, val as t from readings"}}
    """)


def store_on_the_local_clock(engine, rows):
    local = [(tag, time.astimezone(ZoneInfo("Europe/Berlin")), value) for tag, time, value in rows]
    stored = [(tag, time.replace(tzinfo=None, fold=0), value) for tag, time, value in local]
    engine.create("readings", {"tag": "text", "ts": "timestamp", "val": "float"}, stored)


@all_but("sqlite", "mysql")
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("real", [20.1, 85.3, 90.7, 20.1, 3e20, 60.2]),
        (
            "float",
            [20.100000381469727, 85.30000305175781, 90.69999694824219, 21, 3.000000060122632e20, 60.20000076293945],
        ),
    ],
)
async def test_a_float_shows_the_digits_of_its_own_width(engine, open_gate, kind, values):
    rows = [("A", NOON + n * MINUTE, value) for n, value in enumerate(values)]
    engine.create("readings", {"tag": "text", "ts": "timestamptz", "val": kind}, rows)
    gate = await open_plant(open_gate, engine)
    asked = {"asset_id": "A", "start": str(NOON), "end": str(NOON + 6 * MINUTE)}
    for most in (2, 100):
        (series,) = (await gate.ask("get_telemetry", **asked, max_points=most))["series"]
        assert [series[name]["value"] for name in ("min", "max", "latest")] == [values[0], values[4], values[5]]
        assert (series["min"]["time"], series["max"]["time"]) == (rows[0][1].isoformat(), rows[4][1].isoformat())
    assert [value for _, value in series["rows"]] == values
    (check,) = (await gate.ask("check_thresholds", **asked))["checks"]
    assert (check["value"], check["min"], check["max"]) == (values[5], values[0], values[4])
    assert [(run["start"], run["peak"]) for run in check["excursions"]] == [
        (rows[n][1].isoformat(), values[n]) for n in (2, 4)
    ]


@all_but("sqlite", "mysql")
async def test_a_32_bit_reading_is_within_a_limit_that_it_cannot_be_told_from(engine, open_gate):
    engine.create("readings", {"tag": "text", "ts": "timestamptz", "val": "real"}, [("A", NOON, 85.3)])
    gate = await open_plant(open_gate, engine, high=85.2999999)
    (check,) = (await gate.ask("check_thresholds", start=str(NOON), end=str(NOON + MINUTE)))["checks"]
    assert (check["verdict"], check["excursion_count"]) == ("ok", 0)


@all_but("clickhouse")
async def test_an_excursion_stays_whole_in_the_repeated_hour(engine, open_gate):
    hot = {"begins": range(-30, 90), "ends": range(-90, -20), "within": range(10, 30), "twice": (-61, 60)}
    rows = [
        (tag, CLOCKS_GO_BACK + n * MINUTE + timedelta(seconds=n % 7), 90.0 if n in minutes else 50.0)
        for tag, minutes in hot.items()
        for n in range(-120, 120)
    ]
    store_on_the_local_clock(engine, rows)
    gate = await open_plant(open_gate, engine)
    for start in ("2025-10-25", "2001-01-01"):
        checks = (await gate.ask("check_thresholds", start=start, end="2025-10-27"))["checks"]
        counts = {check["asset_id"]: check["excursion_count"] for check in checks}
        assert counts == {"begins": 1, "ends": 1, "within": 1, "twice": 2}


@all_but("clickhouse")
@pytest.mark.parametrize("max_age", ["15m", "2h"])
async def test_a_silence_through_the_repeated_hour_lasts_through_both_passes(engine, open_gate, max_age):
    minutes = [n for n in range(-300, 300, 5) if abs(n) >= 65]
    spring = ("A", datetime(2025, 3, 1, tzinfo=UTC), 50.0)
    store_on_the_local_clock(engine, [spring, *(("A", CLOCKS_GO_BACK + n * MINUTE, 50.0) for n in minutes)])
    gate = await open_plant(open_gate, engine, max_age=max_age)
    first, end = CLOCKS_GO_BACK - 300 * MINUTE, str(CLOCKS_GO_BACK + 300 * MINUTE)
    for start in (first, spring[1]):
        (check,) = (await gate.ask("check_thresholds", start=str(start), end=end))["checks"]
        assert (check["verdict"], check["no_data_seconds"]) == ("unknown", (first - start).total_seconds() + 130 * 60)
    (series,) = (await gate.ask("get_telemetry", asset_id="A", start=str(first), end=end, max_points=8))["series"]
    assert series["bucket_seconds"] == 7200
    assert series["gaps"] == [{"start": "2025-10-25T23:55:00+00:00", "end": "2025-10-26T02:05:00+00:00"}]


async def test_readings_that_share_a_stamp_make_no_silence_and_split_no_excursion(engine, open_gate):
    rows = [("A", NOON + 60 * n * MINUTE, value) for n in range(48) for value in (50.0, 90.0 if n > 40 else 60.0)]
    engine.create("readings", {"tag": "text", "ts": "timestamptz", "val": "float"}, rows)
    gate = await open_plant(open_gate, engine)
    (check,) = (await gate.ask("check_thresholds", start=str(NOON), end=str(NOON + timedelta(days=2))))["checks"]
    assert (check["count"], check["no_data_seconds"], check["excursion_count"]) == (96, 0, 1)
