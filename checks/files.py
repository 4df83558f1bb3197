"""Reads one table as people save it, then asks questions of public data sets through a config that `init` wrote.

    python -m checks.files FOLDER

FOLDER holds files/, and data/ with nab/, met-mast/ and azure-pdm/.
"""

import argparse
import asyncio
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

from plantgate.api import Plantgate
from plantgate.core.errors import GateError

CLEAN = [
    ["2026-03-12T06:00:00", "Kühler-1", 71.5],
    ["2026-03-12T07:00:00", "Kühler-1", 1072.25],
    ["2026-03-13T06:00:00", "Kühler-1", -3.0],
]
OTHER_ROWS = {
    "historian-states.csv": [*CLEAN, *([f"2026-03-13T0{hour}:00:00", "Kühler-1", None] for hour in (7, 8))],
    "logger-toa5.dat": [*CLEAN, ["2026-03-13T07:00:00", "Kühler-1", None]],
    "leading-zeros.csv": [["2026-03-12T06:00:00", "007", 71.5], ["2026-03-12T06:00:00", "0070", 72.5]],
}
TOLD = {"historian-states.csv": ["Bad Input"], "ambiguous-dates.csv": ["column time", "told apart", "time_format"]}
ALL_TIME = {"start": "2000-01-01", "end": "2020-01-01"}


async def saved_tables(folder, scratch):
    files = sorted(file for file in folder.iterdir() if file.name != "README.md")
    config = scratch / "files.yaml"
    config.write_text(json.dumps({"sources": {"s": {"files": {f"t{n}": str(file) for n, file in enumerate(files)}}}}))
    async with Plantgate(config) as gate:
        for number, file in enumerate(files):
            try:
                answer = await gate.call("execute_sql_query", query=f"select * from t{number}")
                shape = answer["columns"], answer["types"], answer["rows"]
                expected = ["time", "asset", "temperature"], ["timestamp", "text", "float"]
                right, told = shape == (*expected, OTHER_ROWS.get(file.name, CLEAN)), json.dumps(answer)
            except GateError as error:
                right, told = file.name == "ambiguous-dates.csv", f"{error.message} {error.hint}"
            yield file.name, right and all(part in told for part in TOLD.get(file.name, ()))


def init(config, *arguments):
    command = [sys.executable, "-m", "plantgate", "init", "-o", config, "--timezone", "UTC", *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")


async def nab(folder, scratch):
    init(scratch / "nab.yaml", folder)
    async with Plantgate(scratch / "nab.yaml") as gate:
        [series] = (await gate.call("get_telemetry", asset_id="machine_temperature_system_failure", **ALL_TIME))[
            "series"
        ]
    yield "nab: count", series["count"] == 22_695
    yield "nab: mean", math.isclose(series["mean"], 85.9264982106802, rel_tol=1e-12)
    yield "nab: minimum", series["min"] == {"value": 2.0847212059999998, "time": "2013-12-16T17:25:00+00:00"}
    yield "nab: maximum", series["max"] == {"value": 108.51054280000001, "time": "2013-12-26T15:45:00+00:00"}


async def met_mast(folder, scratch):
    config = scratch / "mast.yaml"
    asked = init(config, folder)
    yield "met-mast: asks for the date order", "--time-format" in asked.stderr and not config.exists()
    yield "met-mast: asks nothing else", init(config, folder, "--time-format", "%d/%m/%Y").returncode == 0
    tables = ("campbell_scientific_demo_data1", "windographer_demo_data1")
    async with Plantgate(config) as gate:
        metrics = (await gate.call("describe_table", table=tables[1]))["rows"][1:]
        agree = []
        for metric, *_ in metrics:
            answers = [await gate.call("get_telemetry", asset_id=table, metric=metric, **ALL_TIME) for table in tables]
            first, second = ([one["series"][0][key] for key in ("count", "min", "max", "mean")] for one in answers)
            agree.append(first == second and first[0] == 188 and first[1]["time"].startswith("2016-01"))
    yield f"met-mast: both files agree on {len(agree)} metrics", len(agree) == 29 and all(agree)


async def azure(folder, scratch):
    init(scratch / "azure.yaml", folder)
    async with Plantgate(scratch / "azure.yaml") as gate:
        yield "azure-pdm: assets", (await gate.call("find_assets"))["total"] == 100
        yield "azure-pdm: incidents", (await gate.call("find_incidents"))["total"] == 761
        first = (await gate.call("find_incidents", asset_id="1", end="2015-02-01"))["rows"][0][0]
        events = (await gate.call("get_incident_timeline", incident_id=first))["events"]
    yield "azure-pdm: timeline", [event["message"] for event in events] == ["error5", "comp1", "comp4"]


async def run(folder, scratch):
    wrong = 0
    for check, part in (
        (saved_tables, "files"),
        (nab, "data/nab"),
        (met_mast, "data/met-mast"),
        (azure, "data/azure-pdm"),
    ):
        async for name, right in check(folder / part, scratch):
            print("ok   " if right else "WRONG", name)
            wrong += not right
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        return 1 if asyncio.run(run(parser.parse_args().folder.resolve(), Path(scratch))) else 0


if __name__ == "__main__":
    sys.exit(main())
