"""A large CSV behind a real MCP server: the handshake, the first load against DuckDB's own, and the next start.

    python -m benchmarks.file_load [--megabytes 1000]

Exits 1 if the load takes more than twice DuckDB's time, or if the next start loads again.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import duckdb
import psutil
from mcp import Client, StdioServerParameters

BYTES_A_ROW = 50
CONFIG = """
timezone: UTC
limits: {timeout: 30m, calls_per_minute: 100000}
sources: {history: {files: {readings: readings.csv}}}
plant:
  telemetry:
    - {source: history, sql: "select asset, time, metric, value from readings"}
"""
# 50 assets with 4 metrics each, once a minute.
ROWS = """
select timestamp '2026-01-01' + to_minutes(range // 200) as time, printf('TURBINE-%02d', range % 200 // 4) as asset,
    ['temperature', 'vibration', 'power', 'speed'][range % 4 + 1] as metric, round(60 + 30 * sin(range), 6) as value
from range({rows})
"""
QUESTIONS = {
    "point lookup": (
        "execute_sql_query",
        {"query": "select * from readings where asset = 'TURBINE-07' and time = '2026-01-01 12:00:00'"},
    ),
    "a month of one sensor": (
        "get_telemetry",
        {"asset_id": "TURBINE-07", "metric": "power", "start": "2026-01-01", "end": "2026-02-01"},
    ),
}


def duckdb_alone(folder):
    started, cpu = time.perf_counter(), time.process_time()
    with duckdb.connect(folder / "alone.duckdb") as database:
        database.execute("create table readings as from read_csv($1)", [str(folder / "readings.csv")])
    return time.perf_counter() - started, time.process_time() - cpu


@asynccontextmanager
async def server(folder):
    command = StdioServerParameters(command=sys.executable, args=["-m", "plantgate", "serve"], cwd=folder)
    started = time.perf_counter()
    async with Client(command) as client:
        await client.list_tools()
        yield client, started, time.perf_counter() - started


async def ask(client, tool, arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def count(client):
    return (await ask(client, "execute_sql_query", {"query": "select count(value) from readings"}))["rows"][0][0]


def measure_children(measure):
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += measure(child)
    return total


async def watch_memory(readings):
    while True:
        readings.append(measure_children(lambda child: child.memory_info().rss))
        await asyncio.sleep(0.2)


async def run(folder, rows):
    alone, alone_cpu = duckdb_alone(folder)
    print(f"DuckDB alone: {alone:.1f} s, {alone_cpu:.1f} s of CPU")
    memory = []
    watcher = asyncio.create_task(watch_memory(memory))
    async with server(folder) as (client, started, handshake):
        assert await count(client) == rows
        load, cpu = time.perf_counter() - started, measure_children(lambda child: sum(child.cpu_times()[:2]))
        watcher.cancel()
        print(f"first start: tools listed after {handshake:.2f} s, first answer after {load:.1f} s, {cpu:.1f} s of CPU")
        print(f"  {load / alone:.2f} times DuckDB's time, the server's start included; peak {max(memory) >> 20} MB")
    [cached] = folder.glob(".plantgate/cache/files/*/*.duckdb")
    written = cached.stat().st_mtime_ns

    async with server(folder) as (client, started, handshake):
        assert await count(client) == rows
        answered = time.perf_counter() - started
        print(f"next start: tools listed after {handshake:.2f} s, first answer after {answered:.2f} s")
        for name, question in QUESTIONS.items():
            times = []
            for _ in range(21):
                started = time.perf_counter()
                await ask(client, *question)
                times.append(time.perf_counter() - started)
            print(f"{name}: {statistics.median(times) * 1000:.1f} ms over MCP")
    return load <= 2 * alone and cached.stat().st_mtime_ns == written


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1000)
    rows = parser.parse_args().megabytes * 1_000_000 // BYTES_A_ROW
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "plantgate.yaml").write_text(CONFIG)
        with duckdb.connect() as database:
            database.execute(f"copy ({ROWS.format(rows=rows)}) to $1", [str(folder / "readings.csv")])
        print(f"{rows:,} rows, {(folder / 'readings.csv').stat().st_size / 1e6:,.0f} MB")
        return 0 if asyncio.run(run(folder, rows)) else 1


if __name__ == "__main__":
    sys.exit(main())
