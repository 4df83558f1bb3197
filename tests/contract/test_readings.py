"""Latest values, verdicts and the shapes of mappings, on every engine."""

from datetime import UTC, date, datetime, timedelta
from itertools import accumulate, pairwise
from random import Random

import pytest

from tests.support.servers import only

pytestmark = pytest.mark.anyio

LONG = {"tag": "text", "ts": "timestamptz", "name": "text", "val": "float", "uom": "text", "q": "integer"}
LONG_SQL = "select tag as asset, ts as time, name as metric, val as value, uom as unit, q as quality from readings"
LIMITS = {"tag": "text", "name": "text", "lo": "float", "hi": "float", "uom": "text"}
GOOD, BAD = 192, 0
NOON = datetime(2025, 6, 2, 12, tzinfo=UTC)


async def open_plant(open_gate, engine, telemetry, limits, more=""):
    engine.create("limits", LIMITS, limits)
    return await open_gate(f"""
        sources: {{db: {engine.source(timezone="UTC")}}}
        plant:
          assets: {{source: db, sql: select distinct tag as id from limits}}
          thresholds:
            source: db
            sql: select tag as asset, name as metric, lo as low, hi as high, uom as unit from limits
          telemetry: [{{source: db, sql: "{telemetry}", {more}}}]
    """)


async def test_a_verdict_is_ok_only_from_a_fresh_good_reading_in_a_unit_that_converts(engine, open_gate):
    # Each asset's readings as (minutes ago, value, unit, quality), against a high limit of 85 degC.
    cases = {
        "cool": ([(9, 99, "degC", GOOD), (1, 70, "degC", GOOD)], "ok", None, 70),
        "at-limit": ([(1, 185, "°F", GOOD)], "ok", None, 85),
        "hot": ([(9, 60, "degC", GOOD), (1, 91, "degC", GOOD)], "breach", None, 91),
        "hotter": ([(1, 212, "degF", GOOD)], "breach", None, 100),
        "twice": ([(1, 90 if n == 7 else 50 + n, "degC", GOOD) for n in range(20)], "breach", None, 90),
        "blip": ([(12, 70, "degC", GOOD), *((n, 0, "degC", BAD) for n in range(11))], "ok", None, 70),
        "old": ([(60, 70, "degC", GOOD)], "unknown", "stale", ...),
        "ancient": ([(10**6, 99, "degC", GOOD)], "unknown", "stale", ...),
        "failed": ([(60, 70, "degC", GOOD), (1, 70, "degC", BAD)], "unknown", "bad_quality", ...),
        "empty": ([(1, None, "degC", GOOD)], "unknown", "bad_quality", None),
        "ahead": ([(-600, 70, "degC", GOOD)], "unknown", "bad_quality", None),
        "ahead-once": ([(-600, 70, "degC", GOOD), (1, 90, "degC", GOOD)], "breach", None, 90),
        "in-bar": ([(1, 3, "bar", GOOD)], "unknown", "unit_mismatch", 3),
        "silent": ([], "unknown", "no_data", None),
    }
    now = datetime.now(UTC).replace(microsecond=0)
    rows = [
        (tag, now - timedelta(minutes=ago), "temperature", value, unit, quality)
        for tag, (readings, *_) in cases.items()
        for ago, value, unit, quality in readings
    ]
    engine.create("readings", LONG, [*rows, ("cool", now, "humidity", 40, None, None)])
    gate = await open_plant(open_gate, engine, LONG_SQL, [(tag, "temperature", None, 85, "degC") for tag in cases])

    fleet = await gate.ask("check_thresholds")
    assert (fleet["verdict"], fleet["totals"]) == ("breach", {"breach": 4, "unknown": 7, "ok": 3})
    assert [check["asset_id"] for check in fleet["checks"]][:2] == ["hotter", "hot"]
    assert "future" in fleet["notice"]
    for in_fleet in fleet["checks"]:
        tag = in_fleet["asset_id"]
        answer = await gate.ask("check_thresholds", asset_id=tag)
        _, verdict, reason, value = cases[tag]
        for check in (in_fleet, *answer["checks"]):
            assert (tag, check["verdict"], check.get("reason"), check["high"]) == (tag, verdict, reason, 85)
            assert value is ... or check["value"] == value
        assert answer["verdict"] == verdict
        assert reason == "bad_quality" or answer["checks"][0]["time"] == in_fleet["time"]

    (unlimited,) = (await gate.ask("check_thresholds", asset_id="cool", metric="Humidity"))["checks"]
    assert (unlimited["verdict"], unlimited["reason"], unlimited["value"]) == ("unknown", "no_threshold", 40)
    latest = (await gate.ask("get_telemetry", asset_id="cool"))["series"]
    assert [(one["metric"], one["latest"]["value"]) for one in latest] == [("humidity", 40), ("temperature", 70)]


async def test_units_that_convert_make_one_series_and_one_excursion(engine, open_gate):
    values = [(20, "degC"), (212, "degF"), (90, "degC"), (32, "degF"), (30, "degC"), (5, "bar")]
    rows = [("A", NOON + timedelta(minutes=n), "t", value, unit, GOOD) for n, (value, unit) in enumerate(values)]
    engine.create("readings", LONG, rows)
    gate = await open_plant(open_gate, engine, LONG_SQL, [("A", "t", None, 85, "degC")])
    asked = {"asset_id": "A", "start": "2025-06-02T12:00", "end": "2025-06-02T12:06"}
    for most in (2, 100):
        bar, celsius = (await gate.ask("get_telemetry", **asked, max_points=most))["series"]
        assert (bar["unit"], bar["count"], celsius["unit"], celsius["count"]) == ("bar", 1, "degC", 5)
        assert (celsius["min"]["value"], celsius["mean"], celsius["max"]["value"]) == (0, pytest.approx(48), 100)
        assert celsius["max"]["time"] == "2025-06-02T12:01:00+00:00"
    (check,) = (await gate.ask("check_thresholds", **asked))["checks"]
    assert check["excursions"] == [
        {"start": "2025-06-02T12:01:00+00:00", "end": "2025-06-02T12:02:00+00:00", "peak": 100}
    ]


async def test_a_wide_mapping_with_a_cte_comments_and_an_order(engine, open_gate):
    columns = {"id": "integer", "day": "date", "flow": "decimal", "starts": "integer", "pumping": "boolean"}
    rows = [(7, date(2025, 6, day), day * 2 if day < 9 else None, day, day % 2 == 0, "12.5") for day in range(1, 11)]
    engine.create("daily", columns | {"typed": "text"}, [*rows, (7, date(2025, 6, 11), None, None, None, "OFFLINE")])
    sql = (
        r"with d as (select * from daily) -- all of it\n"
        "select id as asset, day as time, flow, starts, pumping, typed from d order by day; /* done */"
    )
    gate = await open_plant(
        open_gate, engine, sql, [("7", "flow", 3, None, None), ("P-1", "flow", 3, None, None)], "units: {typed: kW}"
    )
    asked = {"start": "2025-06-01T00:00:01", "end": "2025-07-01"}
    for most in (3, 100):
        answer = await gate.ask("get_telemetry", asset_id=7, **asked, max_points=most)
        figures = {one["metric"]: (one["count"], one["mean"], one.get("left_out")) for one in answer["series"]}
        assert figures == {
            "flow": (7, 10, None),
            "pumping": (9, pytest.approx(5 / 9), None),
            "starts": (9, 6, None),
            "typed": (9, 12.5, 1),
        }
    fleet = await gate.ask("check_thresholds", start="2025-06-01", end="2025-06-09")
    assert [(check["asset_id"], check["verdict"], check["count"]) for check in fleet["checks"]] == [
        ("7", "breach", 8),
        ("P-1", "unknown", 0),
    ]


async def test_marks_for_no_value_and_a_range_with_no_start(engine, open_gate):
    values = [1.7e308, 20, 1.7e308, 90, 1.7e308, 40, 50]
    rows = [("A", NOON + timedelta(minutes=n), "t", value, None, GOOD) for n, value in enumerate(values)]
    engine.create("readings", LONG, rows)
    gate = await open_plant(open_gate, engine, LONG_SQL, [("A", "t", None, 85, None)])
    (series,) = (await gate.ask("get_telemetry", asset_id="A", end="2025-06-02T12:07", max_points=2))["series"]
    assert (series["count"], series["left_out"], series["mean"]) == (4, 3, 50)
    (check,) = (await gate.ask("check_thresholds", asset_id="A", end="2025-06-02T12:07"))["checks"]
    assert (check["max"], check["excursion_count"], check["no_data_seconds"]) == (90, 1, 0)


@only("clickhouse")
async def test_columns_that_cannot_be_null_leave_no_false_silence(engine, open_gate):
    engine.execute("""
        create table readings engine = Memory as
        select 'A' as tag, toDateTime('2025-06-02 12:00:00', 'UTC') + number * 60 as ts, 50 as val from numbers(60)
    """)
    sql = "select tag as asset, ts as time, val as t from readings"
    gate = await open_plant(open_gate, engine, sql, [("A", "t", None, 85, None)])
    (check,) = (await gate.ask("check_thresholds", start="2025-06-02T12:00", end="2025-06-02T13:00"))["checks"]
    assert (check["verdict"], check["no_data_seconds"]) == ("ok", 0)


@only("postgres")
@pytest.mark.parametrize("rule", ["{}", "{where: 'val > 0'}"])
async def test_a_name_that_an_enum_lacks_matches_nothing(engine, open_gate, rule):
    engine.execute("""
        create type metric as enum ('heat');
        create table readings as select inet '192.0.2.1' as tag, now() as ts, metric 'heat' as name, 90 as val
    """)
    engine.create("limits", LIMITS, [("192.0.2.1", name, None, 85, None) for name in ("heat", "flow")])
    gate = await open_gate(f"""
        sources: {{db: {engine.source()}}}
        plant:
          assets: {{source: db, sql: select tag as id from limits}}
          thresholds: {{source: db, sql: "select tag as asset, name as metric, hi as high from limits"}}
          telemetry:
            - {{source: db, sql: "select tag as asset, ts as time, name as metric, val as value from readings"}}
        roles: {{viewer: {{tools: ["*"], tables: {{db.limits: {{}}, db.readings: {rule}}}}}}}
    """)
    assert (await gate.ask("check_thresholds", role="viewer"))["totals"] == {"breach": 1, "unknown": 1, "ok": 0}
    answer = await gate.ask("get_telemetry", role="viewer", asset_id="192.0.2.1", metric="Heat")
    assert answer["series"][0]["latest"]["value"] == 90


@pytest.mark.parametrize(("kind", "good", "bad"), [("boolean", True, False), ("text", " GOOD", "Uncertain")])
async def test_quality_as_a_flag_or_a_word(engine, open_gate, kind, good, bad):
    rows = [("A", NOON + timedelta(minutes=n), "t", n, None, q) for n, q in enumerate([good, bad, None, bad, bad])]
    engine.create("readings", LONG | {"q": kind}, rows)
    gate = await open_plant(open_gate, engine, LONG_SQL, [("A", "t", None, 85, None)])
    asked = {"asset_id": "A", "start": "2025-06-02T12:00", "end": "2025-06-02T12:05"}
    (series,) = (await gate.ask("get_telemetry", **asked))["series"]
    assert ([value for _, value in series["rows"]], series["left_out"]) == ([0, 2], 3)
    assert (await gate.ask("check_thresholds", **asked))["checks"][0]["reason"] == "bad_quality"


@only("postgres", "sqlite")
@pytest.mark.parametrize(("index", "hops"), [("tag, name, ts", True), ("tag, ts", False)])
@pytest.mark.parametrize("rule", ["{}", "{where: tag in :visible_assets}"])
async def test_an_assets_metrics_are_found_by_hops_only_where_an_index_allows(engine, open_gate, index, hops, rule):
    signals = [("A", "flow"), ("A", "temp"), ("A", None), ("A", "Öl"), ("B", "level")]
    engine.create("readings", LONG, [(tag, NOON, name, 1.0, "degC", GOOD) for tag, name in signals] * 2)
    engine.create("equipment", {"id": "text"}, [("A",), ("B",), ("C",)])
    engine.execute(f"create index by_signal on readings ({index})")
    gate = await open_gate(f"""
        sources: {{db: {engine.source(timezone="UTC")}}}
        plant:
          assets: {{source: db, sql: select id from equipment}}
          telemetry: [{{source: db, sql: "{LONG_SQL}"}}]
        roles: {{one: {{tools: ["*"], tables: {{db.equipment: {{}}, db.readings: {rule}}}}}}}
    """)
    source = gate.runtime.gate.services.sources["db"]
    fetch, sent = source.fetch, []
    source.fetch = lambda query, budget: sent.append(query.sql) or fetch(query, budget)
    for asset, expected in (("A", ["flow", "temp", "Öl"]), ("C", [])):
        answer = await gate.ask("query_asset_database", role="one", asset_id=asset)
        assert [one["metric"] for one in answer["metrics"]] == expected
    assert any("RECURSIVE" in sql for sql in sent) == hops


async def test_silences_are_exact_among_readings_in_mixed_units(engine, open_gate):
    random, rows, silent = Random(5), [], {}
    for tag in "AB":
        steps = random.choices([0, 20, 400, 899, 900, 901, 2000], [2, 30, 9, 1, 1, 1, 1], k=300)
        seconds = [second for second in accumulate(steps, initial=0) if second < 36_000]
        silent[tag] = sum(step for before, after in pairwise([*seconds, 36_000]) if (step := after - before) > 900)
        for second in seconds:
            rows.append((tag, NOON + timedelta(seconds=second), "temp", 50.0, random.choice(["degC", "degF"]), GOOD))
    engine.create("readings", LONG, rows)
    gate = await open_plant(open_gate, engine, LONG_SQL, [(tag, "temp", None, 85.0, "degC") for tag in "AB"])
    answer = await gate.ask("check_thresholds", start=str(NOON), end=str(NOON + timedelta(hours=10)))
    assert {one["asset_id"]: one["no_data_seconds"] for one in answer["checks"]} == silent
    assert all(silent.values())
    assert sum(one["count"] for one in answer["checks"]) == len(rows)


@only("sqlite")
async def test_names_that_are_numbers_beside_names_that_are_text(engine, open_gate):
    engine.create("readings", LONG | {"name": ""}, [("A", NOON, name, 1.0, "degC", GOOD) for name in ("Flow", 101)])
    gate = await open_plant(open_gate, engine, LONG_SQL, [("A", "Flow", None, 85.0, "degC")])
    answer = await gate.ask("get_telemetry", asset_id="A", start="2025-06-01")
    assert [(series["metric"], series["count"]) for series in answer["series"]] == [("101", 1), ("Flow", 1)]
