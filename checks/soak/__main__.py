"""64 clients of two tenants on two replicas, while their database, its link and their broker fail in turn.

    python -m checks.soak [--seconds 300]

Everything runs on loopback, and stops by itself. Exits 1 if a promise was broken.
"""

import argparse
import asyncio
import logging
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import count, cycle
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from checks.soak import plant
from checks.soak.clients import Client, Tally
from plantgate.approver import Approver
from plantgate.config.load import load_config
from plantgate.core.caller import Origin
from plantgate.runtime import Runtime
from plantgate.store.audit import read_records
from tests.support.mosquitto import Mosquitto
from tests.support.postgres import PostgresServer
from tests.support.proxy import Proxy
from tests.support.serving import http_server

CLIENTS = 64
CALM_SECONDS = 8
OUTAGE_SECONDS = 5
# A busy event loop's delay in noticing a deadline and ending the call.
STOPPING_SECONDS = 0.25
# The clients' own queueing, on a machine that they share with the servers.
GRACE_SECONDS = 1


async def disturb(postgres, proxy, broker, write_config, until):
    async def restart_postgres():
        await asyncio.to_thread(postgres.stop)
        await asyncio.sleep(OUTAGE_SECONDS)
        await asyncio.to_thread(postgres.start)

    async def stall_link():
        proxy.stall()
        await asyncio.sleep(OUTAGE_SECONDS)
        proxy.resume()

    async def kill_broker():
        broker.process.kill()
        await asyncio.sleep(OUTAGE_SECONDS)
        await asyncio.to_thread(broker.restart)

    async def reload_config():
        write_config()

    done = Counter()
    for fault in cycle((restart_postgres, stall_link, kill_broker, reload_config)):
        await asyncio.sleep(CALM_SECONDS)
        if time.monotonic() + OUTAGE_SECONDS + CALM_SECONDS > until:
            break
        await fault()
        done[fault.__name__] += 1
    return done


async def publish_and_sample(broker, processes, until):
    messages = [(f"plant/{tenant}-{n}/pressure", str(n)) for tenant in plant.TENANTS for n in range(plant.ASSETS_EACH)]
    samples = []
    while time.monotonic() < until:
        with suppress(OSError):
            await asyncio.to_thread(broker.publish_all, messages)
        samples.append([(process.memory_info().rss / 2**20, process.num_fds()) for process in processes])
        await asyncio.sleep(1)
    return samples


async def soak(seconds, file, servers, broker, disturbances):
    tally, until = Tally(), time.monotonic() + seconds
    async with Runtime(load_config(file)) as runtime:
        approver = Approver(runtime.gate, Origin(runtime.local_caller(), "cli"))
        urls = [server.url for server in servers]
        clients = [Client(plant.TENANTS[n % 2], urls, Random(n), tally, approver) for n in range(CLIENTS)]
        processes = [psutil.Process(server.process.pid) for server in servers]
        faults, samples, *_ = await asyncio.gather(
            disturbances(until),
            publish_and_sample(broker, processes, until),
            *(client.run(until) for client in clients),
        )
        tally.calm = True
        for client in clients:
            await client.finish()
    return tally, faults, samples


def missed_faults(faults, servers):
    print("Faults:", dict(faults))
    if len(faults) < 4:
        yield "The run was too short for all four faults. Give it 60 seconds or more."
    for server in servers:
        if (reloads := server.log.count("The config was reloaded.")) != faults["reload_config"]:
            yield f"A replica reloaded {reloads} times."
        yield from [line for line in server.log.splitlines() if '"traceback"' in line][:5]


def broken_promises(tally, samples, effects, audit):
    yield from tally.faults[:20]
    outcomes = Counter()
    for (_, _, outcome), number in tally.answers.items():
        outcomes[outcome] += number
    print(f"Answers: {outcomes.total():,} {dict(outcomes)}. Wrong or leaked: {len(tally.faults)}.")

    records = list(read_records(audit))
    calls = [record for record in records if "step" not in record and record["caller"].startswith("key:")]
    inside = max(record["duration_ms"] for record in calls) / 1000
    print(
        f"Slowest call, with a deadline of {plant.DEADLINE_SECONDS} s: "
        f"{inside:.2f} s in the server, {tally.slowest:.2f} s for its client."
    )
    if inside > plant.DEADLINE_SECONDS + STOPPING_SECONDS or tally.slowest > plant.DEADLINE_SECONDS + GRACE_SECONDS:
        yield "A call outlived its deadline."

    recorded = Counter((record["caller"], record["tool"], record["outcome"]) for record in calls)
    print(f"Audit records of these calls: {recorded.total():,}.")
    if recorded != tally.answers:
        yield f"Answers with no record: {tally.answers - recorded}. Records with no answer: {recorded - tally.answers}."

    print(f"Actions: {dict(Counter(tally.statuses.values()))}. Effects: {effects.total()}.")
    for ticket in tally.approved.keys() | effects.keys():
        allowed = {"done": (1,), "unknown": (0, 1)}.get(tally.statuses.get(ticket), (0,))
        if effects[ticket] not in allowed or ticket not in tally.approved:
            yield f"An action that is {tally.statuses.get(ticket)} had {effects[ticket]} effects."
    steps = {(record["action_id"], record["step"]) for record in records if "step" in record}
    for ticket, status in tally.statuses.items():
        for step in ("pending_approval", "approved", status):
            if (tally.approved[ticket], step) not in steps:
                yield f"Action {tally.approved[ticket]} has no record of the step {step}."

    quarter = len(samples) // 4
    for replica in zip(*samples, strict=True):
        early, late = (
            [median(kind) for kind in zip(*part, strict=True)]
            for part in (replica[quarter : 2 * quarter], replica[-quarter:])
        )
        print(f"A replica: {early[0]:.0f} to {late[0]:.0f} MB, {early[1]:.0f} to {late[1]:.0f} open files.")
        if late[0] > early[0] * 1.1 or late[1] > early[1] + 15:
            yield "Memory or open files grew."


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=int, default=300)
    seconds = parser.parse_args().seconds
    # The publisher logs an error each time that it disconnects.
    logging.getLogger("paho").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        postgres, broker, downstream = map(stack.enter_context, (PostgresServer(), Mosquitto(), plant.Downstream()))
        proxy = stack.enter_context(Proxy(postgres.port))
        database = postgres.create_database()
        database.execute(plant.SCRIPT)
        file, audit, editions = folder / "plantgate.yaml", folder / "audit.jsonl", count()

        def write_config():
            url = database.url_for("admin", proxy.port)
            file.write_text(plant.config(url, broker.url, downstream.url, audit, next(editions)))

        write_config()
        servers = [stack.enter_context(http_server(file)) for _ in range(2)]
        tally, faults, samples = asyncio.run(
            soak(seconds, file, servers, broker, lambda until: disturb(postgres, proxy, broker, write_config, until))
        )
        broken = [*missed_faults(faults, servers), *broken_promises(tally, samples, downstream.effects, audit)]
    print(*broken or ["Every promise held."], sep="\n")
    sys.exit(bool(broken))


if __name__ == "__main__":
    main()
