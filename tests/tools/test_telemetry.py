from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import anyio
import pytest

from tests.support.processes import free_port
from tests.support.readings import TELEMETRY, ago, every, plant_config

pytestmark = pytest.mark.anyio

JUNE = datetime(2025, 6, 1, tzinfo=UTC)
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
BERLIN = "timezone: Europe/Berlin"


@pytest.fixture
def plant(open_gate, tmp_path):
    return lambda *arguments, **options: open_gate(plant_config(tmp_path, *arguments, **options))


async def test_a_month_fits_in_8_kb_and_keeps_its_spike_and_its_outage(plant):
    random = Random(1)
    values = [-random.random() / 100 for _ in range(31 * 288)]
    values[5000], values[3000:3200] = 108.51054280000001, [None] * 200
    gate = await plant(every(5 * MINUTE, JUNE, values), top=BERLIN)
    reply = await gate.reply("get_telemetry", asset_id="A", start="2025-06-01T00:00Z", end="2025-07-02T00:00Z")
    (series,) = reply.body["series"]
    assert len(reply.json) <= 8192
    assert max(row[3] for row in series["rows"]) == series["max"]["value"] == 108.51054280000001
    assert series["gaps"] == [{"start": "2025-06-11T11:55:00+02:00", "end": "2025-06-12T04:40:00+02:00"}]
    assert {row[0][11:] for row in series["rows"]} == {"00:00:00+02:00", "08:00:00+02:00", "16:00:00+02:00"}


@pytest.mark.parametrize(("start", "end", "hours"), [("03-29", "04-01", 23), ("10-25", "10-28", 25)])
async def test_the_day_on_which_the_clocks_change_is_one_bucket(plant, start, end, hours):
    gate = await plant(every(HOUR, datetime(2025, 3, 1, tzinfo=UTC), [1] * 6000), top=BERLIN)
    answer = await gate.ask("get_telemetry", asset_id="A", start=f"2025-{start}", end=f"2025-{end}", max_points=3)
    assert [(row[0][11:16], row[4]) for row in answer["series"][0]["rows"]] == [("00:00", n) for n in (24, hours, 24)]


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
async def test_a_change_of_the_clocks_is_no_outage_in_stamps_with_no_zone(plant, day):
    rows = every(MINUTE, datetime.fromisoformat(day).replace(tzinfo=UTC), [50] * 240)
    zone = ZoneInfo("Europe/Berlin")
    gate = await plant([(tag, ts.astimezone(zone).replace(tzinfo=None), *rest) for tag, ts, *rest in rows], top=BERLIN)
    asked = {"asset_id": "A", "start": f"{day}T00:00Z", "end": f"{day}T04:00Z"}
    answers = [await gate.ask(tool, **asked) for tool in ("get_telemetry", "check_thresholds")]
    (series,), (check,) = answers[0]["series"], answers[1]["checks"]
    assert (series["count"], series["gaps"], check["no_data_seconds"]) == (240, [], 0)
    assert [f"went back on {day}" in answer.get("notice", "") for answer in answers] == [day == "2025-10-26"] * 2
    assert "notice" not in await gate.ask("get_telemetry", **asked | {"start": f"{day}T02:00Z"})


async def test_a_range_far_wider_than_the_data_keeps_the_detail_and_says_where_the_data_ends(plant):
    gate = await plant(every(MINUTE, JUNE, range(600)), top=BERLIN)
    for asked in ({"start": "2001-01-01"}, {"end": "now"}):
        answer = await gate.ask("get_telemetry", asset_id="A", **asked)
        assert (answer["series"][0]["bucket_seconds"], answer["series"][0]["count"]) == (600, 600)
        assert "no readings after 2025-06-01T11:59:00+02:00" in answer["notice"]


async def test_text_times_in_any_spelling_are_ordered_and_bounded_as_times(plant):
    stamps = [
        "2025-05-31T23:59:59.999Z",
        "2025-06-01T00:00:00Z",
        "2025-05-31 20:01:00-04:00",
        "2025-06-01T02:02:00.250+0200",
        "2025-06-01 14:03:00+14",
        "2025-06-01 00:04",
        "2025-05-31T12:05:00-12:00",
        "n/a",
    ]
    gate = await plant([("A", stamp, "temp", n) for n, stamp in enumerate(stamps)], top="timezone: UTC")
    (series,) = (await gate.ask("get_telemetry", asset_id="A", start="2025-06-01", end="2025-06-01T00:05"))["series"]
    assert [value for _, value in series["rows"]] == [1, 2, 3, 4, 5]
    assert series["rows"][2][0] == "2025-06-01T00:02:00.250000+00:00"
    assert (await gate.ask("get_telemetry", asset_id="A"))["series"][0]["latest"]["value"] == 6


@pytest.mark.parametrize(("unit", "ticks"), [("s", 1.0), ("s", 1), ("us", 10**6), ("ns", 10**9)])
async def test_times_as_numbers(plant, unit, ticks):
    rows = [("A", (int(JUNE.timestamp()) + n) * ticks, "temp", n) for n in range(-5, 300)]
    gate = await plant(rows, telemetry=TELEMETRY.replace("{", f"{{epoch: {unit}, "))
    (series,) = (await gate.ask("get_telemetry", asset_id="A", start="2025-06-01", end="2025-06-01T00:04"))["series"]
    assert (series["count"], series["max"]) == (240, {"value": 239, "time": "2025-06-01T00:03:59+00:00"})


@pytest.mark.parametrize(
    ("stamp", "sql", "cause", "fix"),
    [
        ("2025-06-01 10:00", None, "no timezone is set", "sources.db"),
        (1748736000, None, "has numbers", "epoch"),
        ("01.06.2025", None, "cannot be read as times", "ISO 8601"),
        (JUNE, "select tag as asset, ts, value as temp from readings", "no column called time", "as time"),
        (JUNE, "select tag as asset, ts as time, value from readings", "no column called metric", "as metric"),
        (JUNE, "select tag as asset, ts as time, tag as site from readings", "has no readings", "metric and value"),
        (JUNE, "select * from raedings", "raedings", ""),
    ],
)
async def test_a_faulty_mapping_is_named_with_its_line_and_its_fix(plant, stamp, sql, cause, fix):
    telemetry = f"{{source: db, sql: '{sql}'}}" if sql else TELEMETRY
    gate = await plant([("A", stamp, "temp", 1)], telemetry=telemetry)
    error = await gate.ask("get_telemetry", asset_id="A")
    assert error["error"] == "query_failed"
    assert error["message"].startswith("plantgate.yaml:6: The mapping plant.telemetry")
    assert cause in error["message"]
    assert fix in error["hint"]


async def test_times_in_another_unit_than_epoch_says_do_not_pass_for_no_readings(plant):
    gate = await plant([("A", 1748736000000, "temp", 1)], telemetry=TELEMETRY.replace("{", "{epoch: s, "))
    for asked in ({}, {"metric": "temp"}, {"start": "2025-06-01"}):
        assert "`epoch`" in (await gate.ask("get_telemetry", asset_id="A", **asked))["notice"]


async def test_a_server_logs_a_missing_timezone_before_any_call(plant, monkeypatch, caplog):
    monkeypatch.setattr("plantgate.runtime._CHECK_ZONES_AFTER_SECONDS", 0)
    gate = await plant([("A", "2025-06-01 10:00", "temp", 1)], top="roles: {guest: {}}")
    gate.runtime.start()
    with anyio.fail_after(30):
        while "plantgate.yaml:6: The mapping plant.telemetry has times with no zone" not in caplog.text:
            await anyio.sleep(0.01)


async def test_metrics_are_found_in_any_case_and_suggested_when_misspelt(plant):
    gate = await plant([("A", ago(hours=1), "temperature", 70)])
    for asked in ({}, {"start": "-2h"}):
        (series,) = (await gate.ask("get_telemetry", asset_id="A", metric="Temperature", **asked))["series"]
        assert (series["latest"]["value"], series["latest"]["stale"]) == (70, True)
        error = await gate.ask("get_telemetry", asset_id="A", metric="temprature", **asked)
        assert (error["error"], error["hint"]) == ("not_found", "Did you mean temperature?")
    answer = await gate.ask("get_telemetry", asset_id="A", metric="temperature", start="-5m")
    (series,) = answer["series"]
    assert "Its newest is from" in answer["notice"]
    assert (series["count"], series["latest"], series["rows"]) == (0, None, [])


async def test_series_that_do_not_fit_keep_their_figures(plant):
    rows = [row for n in range(12) for row in every(MINUTE, JUNE, [n / 7] * 200, metric=f"m{n:02}")]
    gate = await plant(rows, top="limits: {bytes: 12000}")
    answer = await gate.ask("get_telemetry", asset_id="A", start="2025-06-01", end="2025-06-01T03:20")
    assert answer["truncated"]
    assert [one["count"] for one in answer["series"]] == [200] * 12
    assert 0 < sum("rows" in one for one in answer["series"]) < 12


async def test_a_source_that_is_down_is_named_and_the_rest_answers(plant):
    down = f"far: {{url: 'postgresql://reader@127.0.0.1:{free_port()}/plant'}}"
    rows = [("A", ago(minutes=1), "temp", 70), ("B", ago(days=1), "temp", 70)]
    limits = [(tag, "temp", None, 85, None) for tag in "AB"]
    gate = await plant(rows, limits, sources=down, telemetry=f"{TELEMETRY}, {TELEMETRY.replace('db', 'far')}")
    answer = await gate.ask("get_telemetry", asset_id="A")
    assert (answer["unavailable_sources"], answer["series"][0]["latest"]["value"]) == (["far"], 70)
    assert (await gate.ask("get_telemetry", asset_id="A", metric="flow"))["error"] == "source_unavailable"
    now, over_range = await gate.ask("check_thresholds"), await gate.ask("check_thresholds", start="-2m")
    assert [check.get("reason") for check in now["checks"]] == ["source_unavailable", None]
    assert [check.get("reason") for check in over_range["checks"]] == ["source_unavailable"] * 2


async def test_a_row_rule_reaches_readings_and_suggestions_and_a_chart_needs_no_thresholds(plant):
    tables = "{db.equipment: {}, db.readings: {where: 'metric = :sees'}}"
    gate = await plant(
        [("A", ago(minutes=1), metric, 70) for metric in ("temp", "secret")],
        top=f"roles: {{guest: {{tools: [get_telemetry], tables: {tables}}}}}",
    )
    caller = {"role": "guest", "claims": {"sees": "temp"}, "asset_id": "A"}
    for asked in ({}, {"start": "-2m"}):
        answer = await gate.ask("get_telemetry", **caller, **asked)
        assert [one["metric"] for one in answer["series"]] == ["temp"]
        error = await gate.ask("get_telemetry", **caller, **asked, metric="secret")
        assert (error["error"], error["hint"]) == ("not_found", "It has: temp.")
    assert (await gate.reply("get_telemetry", **caller, chart=True)).png


async def test_a_chart_is_a_png_whatever_the_names_hold(plant):
    name = r"$\frac{$ 温度 <b>" + "\n" + "x" * 300
    gate = await plant(every(MINUTE, ago(hours=6), [50] * 100 + [None] * 60 + [90] * 150, r"$\bad{$", name))
    for asked in ({}, {"start": "-1h"}):
        reply = await gate.reply("get_telemetry", asset_id=r"$\bad{$", chart=True, **asked)
        assert reply.png.startswith(b"\x89PNG")
    reply = await gate.reply("get_telemetry", asset_id="A", chart=True)
    assert (reply.png, reply.body["series"]) == (None, [])


async def test_a_metric_whose_rows_cannot_be_read_is_named_and_not_dropped(plant):
    gate = await plant([("A", JUNE, "temp", 50), ("A", JUNE, "flow  ", 3), ("A", "soon", "level", 7)])
    answer = await gate.ask("get_telemetry", asset_id="A")
    assert [one["metric"] for one in answer["series"]] == ["temp"]
    assert "rows of flow, level, but none could be read" in answer["notice"]
