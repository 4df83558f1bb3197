"""Times every tool through every interface, on each engine, for a tenant under row rules. Answers are checked.

    python -m benchmarks.sweep [--engines postgres sqlite] [--sizes small large] [--only fleet]

Prints median milliseconds. The command line's figure is one run, with its start-up.
"""

import argparse
import json
import sys
import time
from statistics import median

import pytest

from benchmarks.sweep import plant
from benchmarks.sweep.interfaces import COMMAND_LINE, interfaces
from tests.support.standalone import run_tests

ENGINES = ["postgres", "sqlite", "duckdb", "files", "mysql", "clickhouse"]
SECONDS_EACH = 0.25
SECONDS_FOR_ONE_RUN = 2.5


@pytest.mark.anyio
@pytest.mark.parametrize("size", plant.SIZES)
async def test_sweep(given, engine, size, tmp_path):
    plant.fill(engine, plant.SIZES[size])
    async with interfaces(plant.write_config(tmp_path, engine)) as ways:
        if not given.command_line:
            del ways[COMMAND_LINE]
        print(f"\n\n| {engine.name}, {size} | {' | '.join(ways)} |\n|{'---|' * (len(ways) + 1)}")
        for label, question in plant.questions(plant.SIZES[size]).items():
            if given.only in label:
                times = [await _timed(call, *question, once=way == COMMAND_LINE) for way, call in ways.items()]
                print(f"| {label} | {' | '.join(f'{ms:,.{(ms < 100) + (ms < 1)}f}' for ms in times)} |", flush=True)


async def _timed(call, tool, arguments, expected, once):
    """The first call warms up, unless it is the only one: one that takes seconds is not repeated."""
    times = []
    while not times or (
        not once and times[0] < SECONDS_FOR_ONE_RUN and (len(times) < 2 or sum(times[1:]) < SECONDS_EACH)
    ):
        began = time.perf_counter()
        answer = await call(tool, arguments)
        times.append(time.perf_counter() - began)
        assert expected in json.dumps(answer, separators=(",", ":")), answer
    return median(times[1:] or times) * 1e3


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--engines", nargs="+", choices=[*ENGINES, "trino"], default=ENGINES)
    parser.add_argument("--sizes", nargs="+", choices=plant.SIZES, default=list(plant.SIZES))
    parser.add_argument("--only", default="", help="the questions whose label holds this")
    parser.add_argument("--command-line", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    tests = [f"{__file__}::test_sweep[asyncio-{name}-{size}]" for name in options.engines for size in options.sizes]
    return run_tests(tests, options, "--capture=no", "--tb=short")


if __name__ == "__main__":
    sys.exit(main())
