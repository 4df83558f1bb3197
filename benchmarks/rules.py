"""What a row rule costs: a restricted caller's query against the same one filtered by hand, both through the gate.

    python -m benchmarks.rules [--rows 10000000] [--assets 100000] [--engine postgres]

Half of the assets are the caller's. Exits with 1 if a ratio is above 1.5.

Across sources, a query that names no asset must first fetch all of the caller's ids. No filter written by hand
does that job, so those lines are set beside the unfiltered query, and are not held to the ratio.
"""

import argparse
import asyncio
import json
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import duckdb

from plantgate.api import Plantgate
from tests.support.postgres import PostgresServer

ENGINES = ("postgres", "sqlite", "files")
TARGET = 1.5
MONTH = 260_000
BUSY_ASSET = 42
OWN_ASSET = "exists (select 1 from equipment e where e.tag = readings.tag and e.tenant = 'acme')"


def tables_sql(rows, assets, series, moment):
    """One asset has a reading every ten seconds for a month, and the others share the remaining rows."""
    month = min(MONTH, rows // 2)
    asset = f"case when i <= {month} then {BUSY_ASSET} else 1 + (i - {month}) * {assets - 1} / {rows - month} end"
    tenant = "case when {} % 2 = 0 then 'acme' else 'other' end"
    return f"""
        create table equipment as
        select cast('A' || i as text) as tag, {tenant.format("i")} as tenant from {series(assets)};
        create table readings as
        select cast(i as integer) as id, cast('A' || n as text) as tag, {tenant.format("n")} as tenant,
               {moment(f"i % {month} * 10")} as ts, cast(i % 97 as double precision) as temperature
        from (select i, cast(floor({asset}) as integer) as n from {series(rows)}) numbered;
    """


INDEXES = """
    create unique index on_tag on equipment (tag); create unique index on_id on readings (id);
    create index on_tag_and_time on readings (tag, ts); analyze;
"""


def build(engine, rows, assets, folder, stack):
    """The sources of a config: `erp` has the assets, and `history`, which may be the same, the readings."""
    if engine == "sqlite":
        with closing(sqlite3.connect(folder / "plant.db")) as database:
            count = "(with recursive s(i) as (select 1 union all select i + 1 from s where i < {}) select i from s)"
            script = tables_sql(rows, assets, count.format, "datetime('2026-03-01', ({}) || ' seconds')".format)
            database.executescript(f"pragma synchronous = off; {script} {INDEXES}")
        return {"erp": {"url": "sqlite:///plant.db"}}
    moment = "timestamp '2026-03-01' + ({}) * interval '1 second'".format
    series = "generate_series(1, cast({} as bigint)) s(i)".format
    database = stack.enter_context(PostgresServer()).create_database()
    database.execute(tables_sql(rows if engine == "postgres" else 2, assets, series, moment) + INDEXES)
    database.execute("vacuum")
    if engine == "postgres":
        return {"erp": {"url": database.url}}
    with duckdb.connect() as draft:
        draft.execute(tables_sql(rows, assets, series, moment))
        draft.table("readings").write_parquet(str(folder / "readings.parquet"))
    return {"erp": {"url": database.url}, "history": {"files": {"readings": "readings.parquet"}}}


def write_config(folder, sources, **more):
    file = folder / "plantgate.yaml"
    file.write_text(json.dumps({"timezone": "UTC", "limits": {"calls_per_minute": 10**9}, "sources": sources, **more}))
    return file


async def median_times(*calls, seconds=2.0):
    """In milliseconds. The calls take turns, so that a busy moment weighs on all alike."""
    times = [[] for _ in calls]
    for call in calls * 7:
        await call()
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(times[0]) < 9:
        for call, spent in zip(calls, times, strict=True):
            began = time.perf_counter()
            await call()
            spent.append(time.perf_counter() - began)
    return [statistics.median(spent) * 1000 for spent in times]


async def measure(engine, file, history, rows):
    """Yields what was asked, and the times with the rule and by hand."""
    async with Plantgate(file, role="owner") as owner:
        for role, by_hand in [
            ("by_tenant", "tenant = 'acme'"),
            ("by_assets", OWN_ASSET if history == "erp" else "true"),
        ]:
            caller = owner.as_caller("bench", role=role, claims={"tenant": "acme"})
            for name, select in [
                ("lookup by id", f"select * from readings where id = {min(rows // 4, 1234)}"),
                ("lookup by id, fenced", f"select round(temperature) from readings where id = {min(rows // 4, 1234)}"),
                (
                    "lookup by asset, fenced",
                    "select round(temperature) from readings where tag = 'A42' and ts = '2026-03-01 00:10:00'",
                ),
            ]:
                ruled = lambda: caller.call("execute_sql_query", source=history, query=select)  # noqa: B023, E731
                plain = lambda: owner.call("execute_sql_query", source=history, query=f"{select} and {by_hand}")  # noqa: B023, E731
                assert (await ruled())["rows"] == (await plain())["rows"] != []
                yield f"{engine}, {role}, {name}", *await median_times(ruled, plain)
            month = {"asset_id": f"A{BUSY_ASSET}", "start": "2026-03-01", "end": "2026-04-01"}
            calls = [lambda gate=gate: gate.call("get_telemetry", **month) for gate in (caller, owner)]  # noqa: B023
            yield f"{engine}, {role}, a month of telemetry", *await median_times(*calls)


async def main(options):
    worst = 0.0
    for engine in options.engine or ENGINES:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            sources = build(engine, options.rows, options.assets, Path(folder), stack)
            history = list(sources)[-1]
            own = {"where": "tenant = :tenant"}
            readings = {"by_tenant": own, "by_assets": {"where": "tag in :visible_assets"}}
            roles = {
                role: {"tools": ["*"], "tables": {"erp.equipment": own, f"{history}.readings": rule}}
                for role, rule in readings.items()
            }
            plant = {
                "assets": {"source": "erp", "sql": "select tag as id from equipment"},
                "telemetry": [{"source": history, "sql": "select tag as asset, ts as time, temperature from readings"}],
            }
            roles["owner"] = {"tools": ["*"], "tables": {"*": {}}}
            file = write_config(Path(folder), sources, plant=plant, roles=roles)
            async for name, ruled, plain in measure(engine, file, history, options.rows):
                if not (history != "erp" and "by_assets, lookup by id" in name):
                    worst = max(worst, ruled / plain)
                print(f"{name:50} {ruled:8.2f} ms, by hand {plain:8.2f} ms, ratio {ruled / plain:.2f}", flush=True)
    return worst > TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--assets", type=int, default=100_000)
    parser.add_argument("--engine", choices=ENGINES, action="append")
    sys.exit(asyncio.run(main(parser.parse_args())))
