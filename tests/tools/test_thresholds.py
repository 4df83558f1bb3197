import json
import struct
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from tests.support.readings import TELEMETRY, ago, every, plant_config

pytestmark = pytest.mark.anyio

JUNE = datetime(2025, 6, 1, tzinfo=UTC)
DAY = {"asset_id": "A", "start": "2025-06-01", "end": "2025-06-02"}
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)


@pytest.fixture
def plant(open_gate, tmp_path):
    return lambda *arguments, **options: open_gate(plant_config(tmp_path, *arguments, **options))


@pytest.mark.parametrize(
    ("readings", "verdict", "missing_minutes"),
    [
        (every(MINUTE, JUNE, [50] * 1440), "ok", 0),
        (every(HOUR, JUNE, [50] * 24), "ok", 0),
        (every(MINUTE, JUNE, [50] * 600 + [None] * 119 + [50] * 721), "unknown", 120),
        (every(MINUTE, JUNE, [50] * 600 + [None] * 14 + [50] * 826), "ok", 0),
        (every(MINUTE, JUNE, [50] * 1401), "unknown", 40),
        (every(8 * HOUR, JUNE, [50] * 3), "unknown", 1440),
        (every(MINUTE, JUNE, [99]), "breach", 1440),
    ],
)
async def test_a_range_says_how_much_had_no_data(plant, readings, verdict, missing_minutes):
    answer = await (await plant(readings)).ask("check_thresholds", **DAY)
    assert (answer["verdict"], answer["checks"][0]["no_data_seconds"]) == (verdict, missing_minutes * 60)
    assert ("had no data" in answer.get("notice", "")) == bool(missing_minutes)
    assert ("all within their limits" in answer.get("notice", "")) == (verdict == "unknown")


async def test_time_that_is_still_to_come_is_not_missing(plant):
    gate = await plant(every(MINUTE, ago(hours=1), [50] * 60))
    (check,) = (await gate.ask("check_thresholds", asset_id="A", start="-1h", end="+1d"))["checks"]
    assert (check["verdict"], check["coverage"]) == ("ok", 1)


@pytest.mark.parametrize(
    ("ahead", "value", "verdict"), [(2 * HOUR, 99, "unknown"), (2 * HOUR, 60, "ok"), (900 * HOUR, 99, "ok")]
)
async def test_stamps_that_run_ahead_hide_no_breach_and_show_none(plant, ahead, value, verdict):
    readings = [*every(MINUTE, ago(hours=1), [50] * 61), ("A", ago() + ahead, "temp", value)]
    gate = await plant(readings, [(tag, "temp", None, 85, None) for tag in "AB"])
    for asked in ({"asset_id": "A"}, {}):
        checks = (await gate.ask("check_thresholds", **asked))["checks"]
        assert {check["asset_id"]: check["verdict"] for check in checks}["A"] == verdict
    answer = await gate.ask("check_thresholds", asset_id="A", start="-1h", end="+8w")
    assert (answer["checks"][0]["max"], answer["checks"][0]["value"], "future" in answer["notice"]) == (50, 50, True)
    (check,) = (await gate.ask("check_thresholds", asset_id="A", start="+1h", end="+8w"))["checks"]
    assert (check["verdict"], check["count"]) == ("unknown", 0)


async def test_mappings_that_follow_or_repeat_each_other_are_judged_together(plant):
    values = [50] * 1440
    values[100], values[700], values[1200] = 90, 95, 5
    halves = [TELEMETRY.replace("readings", f"readings where rowid {part}") for part in ("< 800", "> 600")]
    gate = await plant(every(MINUTE, JUNE, values), telemetry=", ".join(halves))
    answer = await gate.ask("check_thresholds", **DAY)
    (check,) = answer["checks"]
    assert "Mappings overlap" in answer["notice"]
    assert ([run["peak"] for run in check["excursions"]], check["excursion_count"]) == ([90, 95, 5], 3)
    assert check["no_data_seconds"] == 0
    assert "notice" not in await gate.ask("check_thresholds", **DAY | {"end": "2025-06-01T09:00"})
    assert "temp in db: no readings after" in (await gate.ask("get_telemetry", **DAY))["notice"]


async def test_of_many_excursions_the_largest_are_listed_and_all_are_counted(plant):
    gate = await plant(every(MINUTE, JUNE, [50 if n % 2 else 86 + n for n in range(600)]))
    answer = await gate.ask("check_thresholds", **DAY)
    (check,) = answer["checks"]
    assert (answer["truncated"], check["excursion_count"]) == (True, 300)
    assert [run["peak"] for run in check["excursions"]] == list(range(486, 686, 2))


@pytest.mark.parametrize(
    ("value", "limits", "verdict", "reason"),
    [
        (struct.unpack("f", struct.pack("f", 85.3))[0], [(None, 85.3)], "ok", None),
        (85.3, [(struct.unpack("f", struct.pack("f", 85.3))[0], None)], "ok", None),
        (85.30001, [(None, 85.3)], "breach", None),
        (80, [(None, 90), (10, 75)], "breach", None),
        (80, [("10", "85")], "ok", None),
        (80, [(10, "85,5")], "unknown", "no_threshold"),
        (80, [(None, None)], "unknown", "no_threshold"),
        (-1, [(0, None)], "breach", None),
    ],
)
async def test_limits_as_they_are_really_stored(plant, value, limits, verdict, reason):
    gate = await plant([("A", ago(minutes=1), "temp", value)], [("A", "temp", *sides, None) for sides in limits])
    for asked in ({}, {"start": "-2m"}):
        (check,) = (await gate.ask("check_thresholds", asset_id="A", **asked))["checks"]
        assert (check["verdict"], check.get("reason")) == (verdict, reason)
        assert not asked or check["excursion_count"] == (verdict == "breach")


async def test_a_large_fleet_takes_few_queries_and_counts_what_it_does_not_list(plant):
    tags = [f"T{n:04}" for n in range(1000)]
    readings = [(tag, ago(days=n % 10 == 1, minutes=1), "temp", n / 10) for n, tag in enumerate(tags)]
    gate = await plant(readings, [(tag, "temp", None, 85, None) for tag in tags])
    source = gate.runtime.gate.services.sources["db"]
    fetch, queries = source.fetch, []
    source.fetch = lambda query, budget: queries.append(query) or fetch(query, budget)
    for asked in ({}, {"start": "-2m"}):
        queries.clear()
        answer = await gate.ask("check_thresholds", **asked)
        assert answer["totals"] == {"breach": 134, "unknown": 100, "ok": 766}
        assert (answer["truncated"], answer["checks"][0]["asset_id"]) == (True, "T0999")
        assert "1 of 1001 assets have no threshold" in answer["notice"]
        assert len(queries) < 12


@pytest.fixture
def live_plant(plant, mosquitto):
    async def open_on(messages, *arguments, **options):
        for topic, payload in [*messages.items(), ("A/ready", {"value": 1})]:
            if isinstance(payload, dict):
                payload = json.dumps({"time": ago(seconds=5).isoformat()} | payload)
            mosquitto.publish(f"plant/{topic}", payload, retain=True)
        live = "{source: broker, topic: 'plant/{asset}/{metric}'}"
        gate = await plant(*arguments, sources=f"broker: {{url: '{mosquitto.url}'}}", live=live, **options)
        with anyio.fail_after(30):
            while "error" in await gate.ask("get_telemetry", asset_id="A", metric="ready", **options_of(gate)):
                await anyio.sleep(0.02)
        return gate

    return open_on


def options_of(gate):
    return {"role": "customer", "claims": {"tenant": "of-A"}} if gate.runtime.config.roles else {}


async def test_the_freshest_good_reading_decides_whether_live_or_stored(live_plant):
    messages = {
        "A/temp": {"value": 212, "unit": "degF"},
        "B/temp": {"value": 99, "time": ago(minutes=10).isoformat()},
        "C/temp": {"value": 99, "quality": "uncertain"},
        "D/temp": "50",
        "E/temp": {"value": 50, "quality": "bad"},
    }
    stored = [(tag, ago(minutes=2), "temp", 70) for tag in "ABC"]
    gate = await live_plant(messages, stored, [(tag, "temp", None, 85, "degC") for tag in "ABCDE"])
    checks = {check["asset_id"]: check for check in (await gate.ask("check_thresholds"))["checks"]}
    assert {tag: (one.get("reason", one["verdict"]), one["value"], one["source"]) for tag, one in checks.items()} == {
        "A": ("breach", 100, "broker"),
        "B": ("ok", 70, "db"),
        "C": ("ok", 70, "db"),
        "D": ("stale", None, "broker"),
        "E": ("bad_quality", None, "broker"),
    }
    assert [checks[tag]["unusable"]["quality"] for tag in "CDE"] == ["uncertain", "unknown_age", "bad"]

    (check,) = (await gate.ask("check_thresholds", asset_id="A", start="-5m"))["checks"]
    assert (check["verdict"], [run["peak"] for run in check["excursions"]]) == ("breach", [100])
    (check,) = (await gate.ask("check_thresholds", asset_id="B", start="-15m"))["checks"]
    assert (check["verdict"], check["excursion_count"]) == ("breach", 1)
    (series,) = (await gate.ask("get_telemetry", asset_id="A", metric="temp", start="-5m"))["series"]
    assert (series["source"], series["count"], series["latest"]["source"]) == ("db", 1, "broker")


async def test_live_values_with_no_history_reach_only_those_who_see_the_asset(live_plant):
    tables = "{db.equipment: {where: 'tenant = :tenant'}, db.limits: {where: 'asset in :visible_assets'}}"
    roles = f"roles: {{customer: {{tools: ['*'], tables: {tables}}}}}"
    limits = [(tag, "temp", None, 85, None) for tag in "AB"]
    gate = await live_plant({"A/temp": {"value": 70}, "B/temp": {"value": 99}}, [], limits, telemetry="", top=roles)
    caller = options_of(gate)
    fleet = await gate.ask("check_thresholds", **caller)
    assert (fleet["verdict"], [check["asset_id"] for check in fleet["checks"]]) == ("ok", ["A"])
    assert (await gate.ask("get_telemetry", asset_id="B", **caller))["error"] == "not_found"
    (series,) = (await gate.ask("get_telemetry", asset_id="A", metric="temp", start="-1h", **caller))["series"]
    assert (series["latest"]["value"], series["count"]) == (70, 0)
    assert (await gate.ask("check_thresholds", asset_id="A", start="-1h", **caller))["verdict"] == "unknown"
