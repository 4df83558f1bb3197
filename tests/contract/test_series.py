"""Seeded series, summarised by each engine and by plain Python."""

from datetime import UTC, datetime, timedelta
from math import inf, isfinite, nan
from random import Random
from zoneinfo import ZoneInfo

import pytest

from tests.support import reference

pytestmark = pytest.mark.anyio

BERLIN = ZoneInfo("Europe/Berlin")
# The clocks change in Berlin on 30 March and 26 October, and in New York on 9 March and 2 November.
CHANGES = [datetime(2025, *day, tzinfo=UTC) for day in ((3, 30, 1), (10, 26, 1), (3, 9, 7), (11, 2, 6))]
LOW, HIGH = -20, 25.5
ASSETS = 8

STORAGE = {
    "zoned": ("timestamptz", "", lambda time: time),
    "wall": ("timestamp", "", lambda time: time.astimezone(BERLIN).replace(tzinfo=None, fold=0)),
    "epoch": ("integer", ", epoch: ms", lambda time: round(time.timestamp() * 1000)),
}


def scenario(seed, storage, holds_nan):
    """Readings round a change of the clocks, with outages, spikes, ties, repeated stamps and bad readings."""
    random = Random(seed)
    step = timedelta(seconds=random.choice([7, 60, 300, 1800, 3600]))
    count = random.choice([30, 200, 500])
    time, value = CHANGES[seed % 4] - step * random.randrange(count), 0.0
    rows = []
    for _ in range(count):
        time += step * random.choices([1, 0, random.randrange(5, 60)], [97, 1.5, 1.5])[0]
        value = max(-30, min(30, value + random.uniform(-4, 4)))
        odd = [None, nan, inf, -inf] if holds_nan else [None]
        cell = random.choices([value, round(value), HIGH, value * 40, random.choice(odd)], [85, 10, 2, 1, 2])[0]
        if storage != "wall" or not time.astimezone(BERLIN).fold:
            rows.append((time, cell if cell is None else float(cell), random.choices(["Good", "bad"], [97, 3])[0]))
    margin = step * random.randrange(-5, 20)
    start, end = rows[0][0] - margin, rows[-1][0] + margin
    inside = [row for row in rows if start <= row[0] < end]
    good = [(time, cell) for time, cell, quality in inside if quality == "Good" and cell is not None and isfinite(cell)]
    return rows, start, end, good, len(inside) - len(good)


def moment(text):
    return datetime.fromisoformat(text).astimezone(UTC)


def point(shown):
    return moment(shown["time"]), shown["value"]


@pytest.mark.parametrize(
    ("storage", "zone"), [("zoned", "Europe/Berlin"), ("wall", "America/New_York"), ("epoch", "Europe/Berlin")]
)
async def test_figures_buckets_gaps_and_excursions_match_the_reference(engine, open_gate, storage, zone):
    if (storage, engine.name) == ("wall", "clickhouse"):
        pytest.skip("every ClickHouse stamp is an instant")
    kind, epoch, store = STORAGE[storage]
    holds_nan = engine.dialect not in ("mysql", "tsql")
    scenarios = {seed: scenario(seed + 100 * len(storage), storage, holds_nan) for seed in range(ASSETS)}
    engine.create(
        "readings",
        {"tag": "integer", "ts": kind, "name": "text", "val": "float", "q": "text"},
        [(tag, store(time), "level", *rest) for tag, (rows, *_) in scenarios.items() for time, *rest in rows],
    )
    engine.create("limits", {"tag": "text", "lo": "float", "hi": "decimal"}, [(str(t), LOW, HIGH) for t in scenarios])
    gate = await open_gate(f"""
        timezone: {zone}
        limits: {{bytes: 400000}}
        sources: {{db: {engine.source(timezone="Europe/Berlin")}}}
        plant:
          assets: {{source: db, sql: select tag as id from limits}}
          thresholds: {{source: db, sql: "select tag as asset, 'level' as metric, lo as low, hi as high from limits"}}
          telemetry:
            - {{source: db, max_age: 4h{epoch},
               sql: "select tag as asset, ts as time, name as metric, val as value, q as quality from readings"}}
    """)
    for tag, (_, start, end, good, left_out) in scenarios.items():
        asked = {"asset_id": tag, "metric": "level", "start": start.isoformat(), "end": end.isoformat()}
        for most in (7, 100):
            answer = await gate.ask("get_telemetry", **asked, max_points=most)
            (series,) = answer["series"]
            assert_figures(series, good, left_out)
            assert_rows(series, good, most, ZoneInfo(zone))
            if storage != "wall":
                assert_gaps(series, good)
        answer = await gate.ask("check_thresholds", **asked)
        assert "checks" in answer, answer
        (check,) = answer["checks"]
        expected = reference.excursions(good, LOW, HIGH)
        assert [(moment(run["start"]), moment(run["end"]), run["peak"]) for run in check["excursions"]] == expected
        assert (check["excursion_count"], check["count"]) == (len(expected), len(good))
        assert (check["verdict"] == "breach") == bool(expected)
        if storage != "wall":
            assert check["no_data_seconds"] == reference.no_data_seconds(good, start, end, timedelta(hours=4))

    start, end = datetime(2025, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC)
    fleet = await gate.ask("check_thresholds", start=start.isoformat(), end=end.isoformat())
    assert len(fleet["checks"]) == ASSETS
    for check in fleet["checks"]:
        rows = scenarios[int(check["asset_id"])][0]
        good = [
            (time, cell) for time, cell, quality in rows if quality == "Good" and cell is not None and isfinite(cell)
        ]
        assert check["excursion_count"] == len(reference.excursions(good, LOW, HIGH))
        assert check["max"] == max(value for _, value in good)


def assert_figures(series, good, left_out):
    expected = reference.figures(good)
    assert (series["count"], series.get("left_out", 0)) == (expected["count"], left_out)
    assert series["mean"] == pytest.approx(expected["mean"], rel=1e-11)
    assert [point(series[name]) for name in ("min", "max", "latest")] == [expected[n] for n in ("min", "max", "latest")]


def assert_rows(series, good, most, zone):
    rows = [(moment(time), *rest) for time, *rest in series["rows"]]
    assert len(rows) <= most
    if len(good) <= most:
        assert rows == sorted(good)
        return
    expected = reference.buckets(good, series["bucket_seconds"], zone)
    assert [row[0] for row in rows] == [row[0] for row in expected]
    assert [row[1:] for row in rows] == [pytest.approx(row[1:], rel=1e-7) for row in expected]


def assert_gaps(series, good):
    expected = reference.gaps(good, series.get("bucket_seconds", 0))
    listed = [(moment(gap["start"]), moment(gap["end"])) for gap in series["gaps"]]
    assert series.get("gap_count", len(listed)) == len(expected)
    assert listed == sorted(sorted(expected, key=lambda gap: gap[0] - gap[1])[:10])
