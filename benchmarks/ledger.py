"""What an action's calls cost with a long history in the ledger, beside a short one.

    python -m benchmarks.ledger [--entries 100000] [--rounds 150]

The history is the worst for the indexes: one caller, one action and one target, all within the last hour.
Exits 1 if any step is more than twice as slow as with 100 entries.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from plantgate.store.ledger import open_store
from tests.support.actions import Site
from tests.support.api import serve_api
from tests.support.postgres import PostgresServer

SHORT = 100
COPIES = """
insert into plantgate_actions
with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < {count})
select 'h' || n || id, caller, n || key, action, target, status, created, lapses, request, decided_by,
    started - n * 0.01, notice, result, '', touched
from numbers, plantgate_actions
"""


async def with_history(folder, api, state, entries):
    folder.mkdir()
    site = await Site(folder, api, state).open()
    assert (await site.carry_out("restart_gateway", "first", gateway_id="GW-7"))["status"] == "done"
    store = open_store(site.runtime.config)
    await store.execute(COPIES.format(count=entries - 1))
    assert await store.execute("select count(*) from plantgate_actions") == [(entries,)]
    await store.close()
    return site


async def one_round(site, key, seconds):
    async def timed(step, work):
        started = time.perf_counter()
        result = await work
        seconds[step].append(time.perf_counter() - started)
        return result

    pending = await timed("preview", site.restart(key=key))
    assert len(await timed("list", site.approver().waiting())) == 1
    await timed("approve", site.approver().approve(pending["action_id"]))
    done = await timed("run", site.restart(key=key))
    assert done["status"] == "done"
    assert await timed("repeat", site.restart(key=key)) == done


async def compare(name, states, api, entries, rounds):
    with tempfile.TemporaryDirectory() as folder:
        sites = [
            await with_history(Path(folder, str(index)), api, state, size)
            for index, (state, size) in enumerate(zip(states, (SHORT, entries), strict=True))
        ]
        short, long = defaultdict(list), defaultdict(list)
        turns, order = list(zip(sites, (short, long), strict=True)), random.Random(0)
        # In turn and in no fixed order, so that both see the same machine.
        for number in range(rounds):
            for site, seconds in order.sample(turns, 2):
                await one_round(site, f"k{number}", seconds)
        for site in sites:
            await site.stack.aclose()
    ratios = []
    for step in short:
        # On a busy machine about half the quick calls wait for a core, which makes the median jump about.
        few, many = (statistics.quantiles(seconds[step])[0] * 1000 for seconds in (short, long))
        ratios.append(many / few)
        print(f"{name:<11}{step:<9}{few:>10.2f}{many:>12.2f}{many / few:>8.2f}")
    return max(ratios)


async def main(entries, rounds):
    print(f"{'lower quartile, ms':<20}{SHORT:>10,}{entries:>12,}{'ratio':>8}")
    with serve_api() as api, PostgresServer(fsync="on", synchronous_commit="on") as server:
        sqlite = await compare("SQLite", [".plantgate"] * 2, api, entries, rounds)
        postgres = await compare("PostgreSQL", [server.create_database().url for _ in range(2)], api, entries, rounds)
    return max(sqlite, postgres) > 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=150)
    options = parser.parse_args()
    sys.exit(asyncio.run(main(options.entries, options.rounds)))
