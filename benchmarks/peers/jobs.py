"""The jobs, each run in turn on every contender for several rounds. A figure is the median of its rounds."""

import json
import time
from contextlib import ExitStack, asynccontextmanager
from dataclasses import astuple
from itertools import cycle
from random import Random
from statistics import median

import asyncpg
import psutil

import plantgate
from benchmarks.peers import data
from benchmarks.peers.contenders import CONNECTIONS
from benchmarks.peers.load import Figures, HttpServer, Question, measure, stdio_session
from plantgate.tools.registry import BUILT_IN

BARE = "bare driver"
ONE_ROW, MANY_ROWS, FREE_SQL, MONTH = "one row", "200 rows", "free SQL, repeated", "a month of one sensor"

_random = Random(9)
_ORDERS = _random.sample(range(data.ORDERS // 2), 5000)
_BATCHES = _random.sample(range(data.ORDERS // 2 // data.BATCH), 500)
_REPEATED_QUERIES = 50


def questions(job, contender):
    if job == ONE_ROW:
        return [Question("one_row", {"key": key}, (data.code_of(key),)) for key in _ORDERS]
    if job == MANY_ROWS:
        ends = {key: (key * data.BATCH, (key + 1) * data.BATCH - 1) for key in _BATCHES}
        return [Question("many_rows", {"key": key}, tuple(map(data.code_of, pair))) for key, pair in ends.items()]
    tool, argument = contender.free_sql
    return [
        Question(tool, {argument: data.ONE_ROW.format(key) + contender.own_filter}, (data.code_of(key),))
        for key in _ORDERS[:_REPEATED_QUERIES]
    ]


async def over_http(contenders, database, seconds, rounds):
    """Gives the figures of each job and contender, and each contender's peak memory."""
    with ExitStack() as stack:
        servers = {contender.name: stack.enter_context(HttpServer(contender)) for contender in contenders}
        figures = {}
        async with _connections(database, CONNECTIONS) as bare:
            for job in (ONE_ROW, MANY_ROWS, FREE_SQL):
                runs = {
                    name: lambda server=server, job=job: server.load(
                        questions(job, server.contender), seconds, CONNECTIONS
                    )
                    for name, server in servers.items()
                }
                runs[BARE] = lambda job=job: _bare(job, bare, seconds)
                figures[job] = await _in_turn(runs, rounds)
            memory = {name: server.peak_megabytes() for name, server in servers.items()}
            figures[MONTH] = await _month(servers, bare[:1], seconds, rounds)
    return figures, memory


async def _month(servers, bare, seconds, rounds):
    span = {"start": data.MONTH_START.isoformat(), "end": data.MONTH_END.isoformat()}
    counted = (f'"count":{data.READINGS}'.encode(),)
    summary = Question("get_telemetry", {"asset_id": "SENSOR-1", "metric": "temperature", **span}, counted)
    readings = Question("readings", {}, (b"2026-01-31T02:13:10",))
    runs = {
        "Plantgate": lambda: servers["Plantgate"].load([summary], seconds, 1),
        "Toolbox": lambda: servers["Toolbox"].load([readings], seconds * 2, 1),
        BARE: lambda: _bare(MONTH, bare, seconds),
    }
    return await _in_turn(runs, rounds)


async def _in_turn(runs, rounds):
    """The first round warms up, and does not count."""
    measured = [{name: await run() for name, run in runs.items()} for _ in range(rounds + 1)][1:]
    return {name: Figures(*map(median, zip(*(astuple(one[name]) for one in measured), strict=True))) for name in runs}


@asynccontextmanager
async def _connections(database, count):
    opened = [await asyncpg.connect(database.url, ssl=False, server_settings={"jit": "off"}) for _ in range(count)]
    try:
        yield opened
    finally:
        for connection in opened:
            await connection.close()


async def _bare(job, connections, seconds):
    one, many = (f"{sql} and {data.TENANT}" for sql in (data.ONE_ROW, data.MANY_ROWS))
    statements = cycle(
        {
            ONE_ROW: [(one.format("$1"), key) for key in _ORDERS],
            MANY_ROWS: [(many.format("$1"), key) for key in _BATCHES],
            FREE_SQL: [(one.format(key),) for key in _ORDERS[:_REPEATED_QUERIES]],
            MONTH: [(data.BUCKETS,)],
        }[job]
    )

    def caller(connection):
        async def call():
            assert await connection.fetch(*next(statements))
            return 0

        return call

    return await measure([caller(connection) for connection in connections], seconds, _ThisProcessAlone())


class _ThisProcessAlone(psutil.Process):
    """The servers are this process's children, and their CPU is not the driver's."""

    def children(self, recursive=False):
        return []


async def over_stdio(contenders, database, rounds):
    """Gives the median milliseconds of one row, and of starting up to the first list of tools."""
    latencies = {name: [] for name in (*(contender.name for contender in contenders), BARE)}
    starts = {contender.name: [] for contender in contenders}
    for _ in range(rounds * 2):
        for contender in contenders:
            began = time.perf_counter()
            with stdio_session(contender) as exchange:
                starts[contender.name].append(time.perf_counter() - began)
                for number, question in enumerate(questions(ONE_ROW, contender)[:1000]):
                    began = time.perf_counter()
                    answer = exchange(question.message(contender.revision, number))
                    latencies[contender.name].append(time.perf_counter() - began)
                    if contender.http:
                        question.check(answer)
        async with _connections(database, 1) as bare:
            latencies[BARE].append((await _bare(ONE_ROW, bare, 0.3)).p50_ms / 1e3)
    return tuple({name: median(times) * 1e3 for name, times in kind.items()} for kind in (latencies, starts))


def definition_characters(config):

    tools = [tool for tool in plantgate.Plantgate(config).tools("anthropic") if tool["name"] in BUILT_IN]
    assert len(tools) == len(BUILT_IN)
    return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False))
