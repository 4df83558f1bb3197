"""Times tool calls while the broker floods the server, beside the same calls when it is quiet.

    python -m benchmarks.live [--rate 10000] [--topics 20000] [--seconds 10] [--rounds 3]

Quiet and flooded rounds take turns. One caller asks back to back, so the mean includes every pause that the flood
causes. Exits 1 if a value is lost, the server falls behind, memory grows, or calls take over twice as long.
"""

import argparse
import asyncio
import multiprocessing
import random
import socket
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean, median, quantiles

import uvloop

from plantgate.config.load import load_config
from plantgate.runtime import Runtime
from tests.support.gates import OpenGate
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import PostgresServer
from tests.support.waiting import eventually

METRICS = 10
MOST_GROWTH_MB = 10
MOST_LAG_SECONDS = 1

TABLES = """
create table equipment as select 'A-' || n as tag, 'Pump ' || n as name from generate_series(0, {assets} - 1) n;
alter table equipment add primary key (tag);
create table limits as select tag, 'm' || n as metric, 1e9::float8 as high from equipment, generate_series(0, 9) n;
create index on limits (tag);
analyze
"""

CONFIG = """
limits: {{calls_per_minute: 100000000}}
sources: {{db: {{url: "{database}"}}, broker: {{url: "{broker}"}}}}
plant:
  assets: {{source: db, sql: "select tag as id, name from equipment"}}
  thresholds: {{source: db, sql: "select tag as asset, metric, high from limits"}}
  live: [{{source: broker, topic: "plant/{{asset}}/{{metric}}"}}]
tools:
  name_of:
    description: An asset's name.
    source: db
    sql: select name from equipment where tag = :asset_id
    parameters: {{asset_id: {{type: string}}}}
"""


def message(number, topics):
    """A PUBLISH packet, made by hand so that the sender takes little of the machine. Every other one is JSON."""
    place = number % topics
    topic = f"plant/A-{place // METRICS}/m{place % METRICS}".encode()
    payload = f'{{"value": {number}, "time": {time.time()}, "unit": "degC"}}' if place % 2 else str(number)
    body = struct.pack("!H", len(topic)) + topic + payload.encode()
    return bytes([0x30, len(body)]) + body


def flood(port, first, count, rate, topics):
    """Sends in bursts of a millisecond, and gives the rate that it reached."""
    with socket.create_connection(("127.0.0.1", port)) as link:
        link.sendall(b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00")
        link.recv(4)
        start, sent = time.monotonic(), 0
        while sent < count:
            due = min(count, int((time.monotonic() - start) * rate) + 1)
            link.sendall(b"".join(message(first + number, topics) for number in range(sent, due)))
            sent = due
            time.sleep(0.001)
        link.sendall(b"\xe0\x00")
        return count / (time.monotonic() - start)


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


async def call_until(gate, assets, finished, timings):
    while not finished():
        for tool, taken in timings.items():
            for _ in range(20):
                start = time.perf_counter()
                reply = await gate.reply(tool, asset_id=f"A-{random.randrange(assets)}")
                taken.append(time.perf_counter() - start)
                assert not reply.error, reply.body


def summary(taken):
    return fmean(taken) * 1000, median(taken) * 1000, quantiles(taken, n=100)[98] * 1000


async def measure(gate, broker, sender, options):
    assets = options.topics // METRICS
    source = gate.runtime.gate.services.sources["broker"]
    await source.ping()
    sent = 0

    def send(count):
        nonlocal sent
        sent += count
        return asyncio.wrap_future(sender.submit(flood, broker.port, sent - count, count, options.rate, options.topics))

    async def caught_up():
        last = await source.latest([f"A-{(sent - 1) % options.topics // METRICS}"])
        return any(reading.value == sent - 1 for reading in last)

    async def one_round():
        quiet, flooded = ({"name_of": [], "get_telemetry": [], "check_thresholds": []} for _ in range(2))
        end = time.monotonic() + options.seconds
        await call_until(gate, assets, lambda: time.monotonic() > end, quiet)
        sending = send(int(options.rate * options.seconds))
        await call_until(gate, assets, sending.done, flooded)
        stopped = time.monotonic()
        await eventually(caught_up)
        lag = time.monotonic() - stopped
        held = sorted(reading.value for reading in await source.latest(await source.assets()))
        assert held == list(range(sent - options.topics, sent)), "a topic does not hold its last value"
        figures = {tool: (summary(quiet[tool]), summary(flooded[tool])) for tool in quiet}
        return figures, sending.result(), lag, resident_mb()

    before, cpu = resident_mb(), time.process_time()
    await send(options.topics)
    await eventually(caught_up)
    each = (time.process_time() - cpu) / options.topics * 1e6
    print(f"{options.topics:,} topics take {resident_mb() - before:.0f} MB, and a message {each:.0f} us of CPU")
    assert (await gate.ask("check_thresholds", asset_id="A-0"))["verdict"] == "ok"
    return [await one_round() for _ in range(options.rounds)]


def report(rounds):
    for _, rate, lag, memory in rounds:
        print(f"{rate:,.0f} messages a second, {lag * 1000:.0f} ms behind at the end, {memory:.0f} MB resident")
    print(
        f"\n{'ms a call':18}{'quiet mean':>12}{'p50':>7}{'p99':>7}{'flooded mean':>14}{'p50':>7}{'p99':>7}{'ratio':>7}"
    )
    ratios = []
    for tool in rounds[0][0]:
        quiet, flooded = ([median(r[0][tool][side][n] for r in rounds) for n in range(3)] for side in (0, 1))
        ratios.append(flooded[0] / quiet[0])
        print("{:18}{:12.2f}{:7.2f}{:7.2f}{:14.2f}{:7.2f}{:7.2f}{:7.2f}".format(tool, *quiet, *flooded, ratios[-1]))
    growth = rounds[-1][3] - rounds[0][3]
    return max(ratios) <= 2 and max(r[2] for r in rounds) < MOST_LAG_SECONDS and growth < MOST_GROWTH_MB


async def main(options):
    with (
        PostgresServer() as server,
        Mosquitto() as broker,
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender,
    ):
        database = server.create_database()
        database.execute(TABLES.format(assets=options.topics // METRICS))
        file = Path(folder, "plantgate.yaml")
        file.write_text(CONFIG.format(database=database.url, broker=broker.url))
        async with Runtime(load_config(file)) as runtime:
            return report(await measure(OpenGate(runtime), broker, sender, options))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rate", type=int, default=10_000)
    parser.add_argument("--topics", type=int, default=20_000)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    sys.exit(0 if uvloop.run(main(parser.parse_args())) else 1)
