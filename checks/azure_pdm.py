"""Maps Microsoft's predictive maintenance sample by config alone, and compares a real client's answers with the files.

    python -m checks.azure_pdm FOLDER

Machines are the assets and failures the incidents. Errors and maintenance join a timeline by machine and time.
"""

import argparse
import asyncio
import csv
import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.paging import events, pages, records
from tests.support.serving import stdio_client

MARGIN = timedelta(days=7)

CONFIG = """
timezone: UTC
limits: {{calls_per_minute: 100000}}
sources:
  pdm:
    files: {files}
plant:
  assets:
    source: pdm
    sql: select machineID as id, 'Machine ' || machineID as name, model, age from machines
  incidents:
    source: pdm
    sql: >
      select concat_ws('-', machineID, failure, strftime(datetime, '%Y%m%d%H')) as id,
        failure || ' failed' as title, machineID as asset, datetime as opened from failures
  events:
    - source: pdm
      margin: 7d
      sql: >
        select errorID as id, machineID as asset, datetime as time, 'error' as kind, errorID as message from errors
    - source: pdm
      margin: 7d
      sql: >
        select comp as id, machineID as asset, datetime as time, 'maintenance' as kind, comp as message from maint
"""


class Assistant:
    def __init__(self, client):
        self.client = client

    async def ask(self, tool, **arguments):
        return (await self.client.call_tool(tool, arguments)).structured_content


def read(file):
    with file.open(newline="", encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines))
    for row in rows:
        if "datetime" in row:
            row["time"] = datetime.fromisoformat(row["datetime"]).replace(tzinfo=UTC)
    return rows


def incident_id(failure):
    return f"{failure['machineID']}-{failure['failure']}-{failure['time']:%Y%m%d%H}"


def expected_timeline(failure, tables):
    near = [
        (row["time"].isoformat(), kind, row[column])
        for kind, table, column in (("error", "errors", "errorID"), ("maintenance", "maint", "comp"))
        for row in tables[table]
        if row["machineID"] == failure["machineID"] and abs(row["time"] - failure["time"]) <= MARGIN
    ]
    return sorted(near)


async def comparisons(assistant, tables):
    machines, failures = tables["machines"], tables["failures"]
    found = records(*await pages(assistant, "find_assets"))
    yield (
        "assets",
        [(asset["id"], asset["model"], asset["age"]) for asset in found],
        [(row["machineID"], row["model"], int(row["age"])) for row in machines],
    )

    found = records(*await pages(assistant, "find_incidents"))
    newest_first = sorted(((row["time"].isoformat(), incident_id(row)) for row in failures), reverse=True)
    yield "incidents", [(incident["opened"], incident["id"]) for incident in found], newest_first

    for machine in machines:
        id = machine["machineID"]
        found = await assistant.ask("query_asset_database", asset_id=f"machine {id:0>3}")
        yield "assets by name", found["asset"]["id"], id
        found = await pages(assistant, "find_incidents", asset_id=int(id), start="2015-03-01", end="2015-09-01")
        own = [row for row in failures if row["machineID"] == id and "2015-03-01" <= row["datetime"] < "2015-09-01"]
        yield "incidents of a machine", sorted(one["id"] for one in records(*found)), sorted(map(incident_id, own))

    for number, failure in enumerate(failures):
        size = 50 if number % 20 else 2
        found = await pages(assistant, "get_incident_timeline", incident_id=incident_id(failure), max_events=size)
        expected = expected_timeline(failure, tables)
        told = [(event["time"], event["kind"], event["message"]) for event in events(*found)]
        yield "timelines", (told, found[0]["total"]), (expected, len(expected))


async def check(folder):
    files = {name: folder / f"PdM_{name}.csv" for name in ("machines", "failures", "errors", "maint")}
    tables = {name: read(file) for name, file in files.items()}
    tally = {}
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "plantgate.yaml"
        config.write_text(CONFIG.format(files=json.dumps(files, default=str)), encoding="utf-8")
        async with stdio_client(config) as client:
            async for subject, found, expected in comparisons(Assistant(client), tables):
                tally.setdefault(subject, []).append(found == expected)
                if found != expected:
                    print(f"{subject}: found {found!s:.300}, expected {expected!s:.300}")
    print(", ".join(f"{len(rows)} {name}" for name, rows in tables.items()))
    for subject, outcomes in tally.items():
        print(f"{subject}: {sum(outcomes)} of {len(outcomes)} equal")
    return all(map(all, tally.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    sys.exit(0 if asyncio.run(check(parser.parse_args().folder.resolve())) else 1)
