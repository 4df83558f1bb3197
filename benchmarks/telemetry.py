"""Times the telemetry tools against hand-written queries, on PostgreSQL and on Parquet.

    python -m benchmarks.telemetry [--readings 10000000] [--assets 1000] [--engines postgres parquet]

One sensor has a reading every 10 seconds for 30 days. The other readings are spread over the fleet.
Calls go through the gate in this process, with audit on. Memory is that of a real server, asked over HTTP.
Exits 1 if a target is missed.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import asyncpg
import duckdb
import psutil

from plantgate.config.load import load_config
from plantgate.runtime import Runtime
from tests.support.gates import OpenGate
from tests.support.postgres import PostgresServer
from tests.support.serving import http_server

MONTH = timedelta(days=30)
BUSY_READINGS = 259_200

# In SQL that both engines share. YOUNG has the newest hundredth of BUSY's history.
READINGS = """
select tag, 'temperature' as metric, timestamptz '{now}' - n * step * interval '1 second' as ts,
  70 + 9 * sin(n / 700.0) + 3 * random() + id % 11 as value
from (
  select 0 as id, 'BUSY' as tag, {busy} as readings, 10 as step
  union all select 0, 'YOUNG', {busy} / 100, 10
  union all select id, 'T-' || id, {each}, 300 from generate_series(1, {assets} - 2) as fleet(id)
) sensors, lateral generate_series(0, cast(readings as integer) - 1) as steps(n)
order by tag, ts
"""

BY_HAND = """
select {bucket} as bucket, min(value), avg(value), max(value), count(*) from readings
where tag = $1 and metric = 'temperature' and ts >= $2 and ts < $3 group by 1 order by 1
"""


def config(folder, source):
    plant = {
        "assets": {"source": "db", "sql": "select tag as id from limits"},
        "thresholds": {"source": "db", "sql": "select tag as asset, 'temperature' as metric, high from limits"},
        "telemetry": [
            {"source": "db", "max_age": "1h", "sql": "select tag as asset, ts as time, metric, value from readings"}
        ],
    }
    settings = {"timezone": "Europe/Berlin", "limits": {"calls_per_minute": 10**6, "timeout": "120s"}}
    file = folder / "plantgate.yaml"
    file.write_text(json.dumps(settings | {"sources": {"db": source}, "plant": plant}), encoding="utf-8")
    return file


@asynccontextmanager
async def postgres(folder, readings):
    with PostgresServer(shared_buffers="512MB") as server:
        database = server.create_database()
        database.execute(f"""
            create unlogged table readings as {readings};
            create index on readings (tag, metric, ts);
            create table limits as select distinct tag, 85.0 as high from readings;
            alter table limits add primary key (tag)
        """)
        database.execute("vacuum analyze")
        connection = await asyncpg.connect(database.url, ssl=False)
        sql = BY_HAND.format(bucket="date_bin('8 hours', ts, '2000-01-01')")
        yield config(folder, {"url": database.url}), lambda *values: connection.fetch(sql, *values)
        await connection.close()


@asynccontextmanager
async def parquet(folder, readings):
    files = {name: (folder / f"{name}.parquet").as_posix() for name in ("readings", "limits")}
    with duckdb.connect() as database:
        database.sql(readings).write_parquet(files["readings"])
        database.read_parquet(files["readings"]).create_view("readings")
        database.sql("select distinct tag, 85.0 as high from readings").write_parquet(files["limits"])
        sql = BY_HAND.format(bucket="time_bucket(interval '8 hours', ts)")

        async def by_hand(*values):
            return database.execute(sql, values).fetchall()

        yield config(folder, {"files": files}), by_hand


async def timed(repeats, *works):
    """Median milliseconds of each. They take turns, so that a busy machine slows all alike."""
    times = [[] for _ in works]
    for turn in range(repeats + 2):
        for work, taken in zip(works, times, strict=True):
            started = time.perf_counter()
            await work()
            taken += [1000 * (time.perf_counter() - started)] * (turn >= 2)
    return [median(taken) for taken in times]


async def measure(name, file, by_hand, now, repeats):
    """Yields each figure, and whether it meets its target."""
    month = {"asset_id": "BUSY", "metric": "temperature", "start": str(now - MONTH), "end": str(now)}
    async with Runtime(load_config(file)) as runtime:
        gate = OpenGate(runtime)

        def call(tool, **arguments):
            async def checked():
                reply = await gate.reply(tool, **arguments)
                assert not reply.error, reply.body
                assert "unavailable_sources" not in reply.body, reply.body
                return reply

            return checked

        reply = await call("get_telemetry", **month)()
        count = reply.body["series"][0]["count"]
        assert count == sum(row[4] for row in await by_hand("BUSY", now - MONTH, now))
        yield f"a month of one sensor, {count:,} readings: {len(reply.json):,} bytes", len(reply.json) <= 8192
        ours, theirs = await timed(repeats, call("get_telemetry", **month), lambda: by_hand("BUSY", now - MONTH, now))
        yield f"  {ours:.1f} ms against {theirs:.1f} ms by hand: {ours / theirs:.2f} times", ours <= 1.5 * theirs
        (ms,) = await timed(3, call("check_thresholds", **month))
        yield f"  its verdict: {ms:.0f} ms", True

        young, old = await timed(repeats, *(call("check_thresholds", asset_id=tag) for tag in ("YOUNG", "BUSY")))
        figure = f"a latest-value verdict: {young:.2f} ms, and {old:.2f} ms with 100 times the history"
        yield figure, name != "postgres" or old <= 1.5 * young

        source = runtime.gate.services.sources["db"]
        fetch, queries = source.fetch, []
        source.fetch = lambda query, budget: queries.append(query) or fetch(query, budget)
        for label, asked in (("now", {}), ("over a day", {"start": "-24h"})):
            (ms,) = await timed(3, call("check_thresholds", **asked))
            queries.clear()
            totals = (await call("check_thresholds", **asked)()).body["totals"]
            yield f"the fleet {label}: {ms:.0f} ms, {len(queries)} queries, {totals}", len(queries) < 10

    with http_server(file) as server:
        process, megabytes = psutil.Process(server.process.pid), 0
        for tool, arguments in [("get_telemetry", month), ("check_thresholds", month), ("check_thresholds", {})] * 3:
            assert "error" not in server.ask(tool, **arguments)
            megabytes = max(megabytes, process.memory_info().rss / 1e6)
        yield f"server memory: {megabytes:.0f} MB", name != "postgres" or megabytes < 250


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--readings", type=int, default=10_000_000)
    parser.add_argument("--assets", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--engines", nargs="+", choices=["postgres", "parquet"], default=["postgres", "parquet"])
    options = parser.parse_args()
    each = max(1, -(-(options.readings - BUSY_READINGS) // (options.assets - 2)))
    missed = False
    for name in options.engines:
        now = datetime.now(UTC).replace(microsecond=0)
        readings = READINGS.format(now=now, busy=BUSY_READINGS, each=each, assets=options.assets)
        print(f"{name}: {options.readings:,} readings of {options.assets:,} assets", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            async with {"postgres": postgres, "parquet": parquet}[name](Path(folder), readings) as (file, by_hand):
                async for figure, met in measure(name, file, by_hand, now, options.repeats):
                    print(f"  {figure}{'' if met else '  MISSED'}", flush=True)
                    missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
