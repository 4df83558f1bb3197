"""Asks a real MCP client for the known figures of the Numenta Anomaly Benchmark's machine temperature series.

    python -m checks.nab FOLDER [--engines csv sqlite postgres]

Any engine of the test suite can be named: duckdb, files (Parquet), mysql, clickhouse, trino, sqlserver.
"""

import argparse
import csv
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.engines import ENGINES
from tests.support.serving import stdio_client
from tests.support.standalone import run_tests

FILE = "machine_temperature_system_failure.csv"

pytestmark = pytest.mark.anyio


async def test_csv(given, tmp_path):
    source = json.dumps({"timezone": "UTC", "files": {"nab": str(given)}})
    await compare(tmp_path, source, '"timestamp" as time, value as temperature')


async def test_engine(given, tmp_path, engine):
    with given.open(newline="", encoding="utf-8") as lines:
        rows = [(datetime.fromisoformat(row["timestamp"]), float(row["value"])) for row in csv.DictReader(lines)]
    if engine.name == "clickhouse":
        rows = [(time.replace(tzinfo=UTC), value) for time, value in rows]
    engine.create("nab", {"ts": "timestamptz" if rows[0][0].tzinfo else "timestamp", "val": "float"}, rows)
    await compare(tmp_path, engine.source(timezone="UTC"), "ts as time, val as temperature")


async def compare(tmp_path, source, columns):
    limits = "select 'machine' as asset, 'temperature' as metric, 40 as low"
    plant = {
        "assets": {"source": "db", "sql": "select 'machine' as id"},
        "thresholds": {"source": "db", "sql": limits},
        "telemetry": [{"source": "db", "sql": f"select 'machine' as asset, {columns} from nab"}],
    }
    config = tmp_path / "plantgate.yaml"
    config.write_text(f"sources: {{db: {source}}}\nplant: {json.dumps(plant)}\n", encoding="utf-8")
    asked = {"asset_id": "machine", "start": "2013-12-01", "end": "2014-03-01"}
    async with stdio_client(config) as client:
        history, over_range, now = [
            (await client.call_tool(*call)).structured_content
            for call in (("get_telemetry", asked), ("check_thresholds", asked), ("check_thresholds", {}))
        ]

    assert "series" in history, history
    (series,) = history["series"]
    assert (series["count"], sum(row[4] for row in series["rows"]), series["gaps"]) == (22_695, 22_695, [])
    assert "no readings before 2013-12-02T21:15:00+00:00" in history["notice"]
    assert series["latest"]["time"] == "2014-02-19T15:25:00+00:00"
    assert series["min"] == {"value": 2.0847212059999998, "time": "2013-12-16T17:25:00+00:00"}
    assert series["max"] == {"value": 108.51054280000001, "time": "2013-12-26T15:45:00+00:00"}
    assert series["mean"] == pytest.approx(85.9264982106802, rel=1e-14)

    (check,) = over_range["checks"]
    first, *_, last = check["excursions"]
    assert (check["verdict"], check["excursion_count"]) == ("breach", 5)
    assert (first["start"], first["end"]) == ("2013-12-16T15:40:00+00:00", "2013-12-16T17:35:00+00:00")
    assert last == {"start": "2014-02-08T05:10:00+00:00", "end": "2014-02-09T11:50:00+00:00", "peak": 25.88775208}
    assert (now["verdict"], now["checks"][0]["reason"]) == ("unknown", "stale")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help=f"holds {FILE}")
    parser.add_argument("--engines", nargs="+", choices=["csv", *ENGINES], default=["csv", "sqlite", "postgres"])
    options = parser.parse_args()
    if not (options.folder / FILE).is_file():
        parser.error(f"There is no {FILE} in {options.folder}.")

    tests = [
        f"{__file__}::test_" + ("csv[asyncio]" if name == "csv" else f"engine[asyncio-{name}]")
        for name in options.engines
    ]
    return run_tests(tests, options.folder.resolve() / FILE, "-rA")


if __name__ == "__main__":
    sys.exit(main())
