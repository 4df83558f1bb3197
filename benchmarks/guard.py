"""What the guard and the row cap cost.

    python -m benchmarks.guard [--rows 10000000] [--engine postgres]

Exits with 1 if `select *` takes more than 3 times a 200-row query, or the guard more than 4 ms for a new
query or 0.05 ms for a repeated one.
"""

import argparse
import asyncio
import itertools
import sys
import tempfile
import tracemalloc
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.rules import ENGINES, build, median_times, write_config
from plantgate.api import Plantgate
from plantgate.config.load import load_config
from plantgate.core.query import Rows
from plantgate.reading.reader import Author, Reader, Statement
from plantgate.runtime import Runtime

THREE_TABLES = """
    select e.tag, count(*) as readings, round(avg(r.temperature - earlier.temperature)) as rise
    from equipment e join readings r on r.tag = e.tag left join readings earlier on earlier.id = r.id - 1
    where e.tag like 'A4%' and r.ts >= '2026-03-02' and r.id > {} group by e.tag order by rise desc limit 10
"""
ROLES = {
    "unrestricted": {"tables": {"*": {}}},
    "restricted": {"tables": {f"erp.{table}": {"where": "tenant = :tenant"} for table in ("equipment", "readings")}},
}


async def cap(engine, file, source):
    async with Plantgate(file) as gate:
        whole, few = (
            partial(gate.call, "execute_sql_query", source=source, query=f"select * from readings {limit}")
            for limit in ("", "limit 200")
        )
        slow, fast = await median_times(whole, few)
        tracemalloc.start()
        assert (await whole())["truncated"]
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    print(f"{engine}: select * {slow:.2f} ms, 200 rows {fast:.2f} ms, ratio {slow / fast:.2f}, {peak:.1f} MB in Python")
    return slow / fast <= 3


async def guard(file, role):
    """Times the whole way from the caller's text to the source, which is stopped from running anything."""

    async def no_rows(query, budget):
        return Rows((), (), ())

    async with Runtime(load_config(file)) as runtime:
        caller, databases = runtime.local_caller(role, {"tenant": "acme"}), runtime.gate.services.databases
        databases.source("erp").fetch = no_rows
        numbers = itertools.count()

        def read(sql):
            reader = Reader(databases, caller, runtime.gate.access(caller), deadline=float("inf"))
            return reader.read(Statement("erp", sql, Author.CALLER))

        (new,) = await median_times(lambda: read(THREE_TABLES.format(next(numbers))))
        (repeated,) = await median_times(lambda: read(THREE_TABLES.format(0)))
    print(f"guard, {role}: new {new:.2f} ms, repeated {repeated:.4f} ms")
    return new <= 4 and repeated <= 0.05


async def main(options):
    met = []
    for engine in options.engine or ENGINES:
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            sources = build(engine, options.rows, 1000, Path(folder), stack)
            met.append(await cap(engine, write_config(Path(folder), sources), list(sources)[-1]))
            if engine == "postgres":
                met += [await guard(write_config(Path(folder), sources, roles=ROLES), role) for role in ROLES]
    return not all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--engine", choices=ENGINES, action="append")
    sys.exit(asyncio.run(main(parser.parse_args())))
