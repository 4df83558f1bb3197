"""Times discovery, asset lookups and timeline paging on PostgreSQL, through the gate with policy and audit on.

    python -m benchmarks.catalog [--tables 3000] [--assets 50000] [--events 100000]

Exits 1 if an answer is wrong or over the byte cap.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

import orjson

from plantgate.config.load import load_config
from plantgate.runtime import Runtime
from tests.support.gates import OpenGate
from tests.support.postgres import PostgresServer

BYTE_CAP = 40_000
REPEATS = 9
TABLES_IN_A_TRANSACTION = 500

PLANT = """
create table equipment as
  select 'PUMP-' || lpad(n::text, 6, '0') as tag, 'Feed pump ' || n as name, 'tenant' || n % 2 as tenant
  from generate_series(1, {assets}) n;
alter table equipment add primary key (tag);
create table incidents as select 'INC-1' as id, timestamptz '2026-03-01Z' as opened;
create table events as
  select n as id, 'INC-1' as incident, timestamptz '2026-03-01Z' + n / 20 * interval '1 s' as time,
    'Retry ' || n || ' of the gateway handshake failed' as message
  from generate_series(1, {events}) n;
create index on events (incident, time, id);
analyze
"""

CONFIG = """
limits: {{calls_per_minute: 10000000}}
sources: {{plant: {{url: "{plant}"}}, wide: {{url: "{wide}"}}}}
plant:
  assets: {{source: plant, sql: "select tag as id, name from equipment"}}
  incidents: {{source: plant, sql: select * from incidents}}
  events: [{{source: plant, sql: select * from events}}]
tools:
  name_of:
    description: An asset's name.
    source: plant
    sql: select name from equipment where tag = :asset_id
    parameters: {{asset_id: {{type: asset}}}}
roles:
  engineer: {{tools: ["*"], tables: {{"*": {{}}}}}}
  customer: {{tools: [name_of, find_assets], tables: {{plant.equipment: {{where: "tenant = :tenant"}}}}}}
"""

ENGINEER = {"role": "engineer"}
CUSTOMER = {"role": "customer", "claims": {"tenant": "tenant0"}}


async def timed(gate, tool, **arguments):
    started = time.perf_counter()
    reply = await gate.reply(tool, **arguments)
    seconds = time.perf_counter() - started
    assert len(reply.json) <= BYTE_CAP
    return seconds, reply.body


def report(title, calls):
    milliseconds = [seconds * 1000 for seconds, _ in calls]
    size = max(len(orjson.dumps(body)) for _, body in calls)
    print(f"{title:<44}{len(calls):>6}{median(milliseconds):>11.2f}{max(milliseconds):>11.2f}{size:>9}")


async def repeat(gate, title, expected, tool, **arguments):
    await gate.reply(tool, **arguments)
    calls = [await timed(gate, tool, **arguments) for _ in range(REPEATS)]
    assert expected in str(calls[-1][1]), calls[-1][1]
    report(title, calls)


async def page_through(gate, title, expected, key, tool, **arguments):
    calls = [await timed(gate, tool, **arguments)]
    while cursor := calls[-1][1].get("next_cursor"):
        calls.append(await timed(gate, tool, cursor=cursor, **arguments))
    items = [orjson.dumps(item) for _, body in calls for item in body[key]]
    assert len(items) == len(set(items)) == calls[0][1]["total"] == expected
    report(title, calls)


async def measure(config, sizes):
    async with Runtime(load_config(config)) as runtime:
        gate = OpenGate(runtime)
        print(f"{'':<44}{'calls':>6}{'median ms':>11}{'worst ms':>11}{'bytes':>9}")
        wide = {"source": "wide", **ENGINEER}
        await page_through(gate, f"Page through {sizes.tables} tables", sizes.tables, "rows", "list_tables", **wide)
        await repeat(gate, "Search them", "t_42", "list_tables", search="t_42", **wide)
        await repeat(gate, "Describe one", "stamp", "describe_table", table="t_42", **wide)
        for caller in (ENGINEER, CUSTOMER):
            for title, typed, expected in [
                ("exact id", "PUMP-000042", "Feed pump 42"),
                ("'pump 42'", "pump 42", "Feed pump 42"),
                ("misspelt", "PUPM-000042", "Did you mean PUMP-000042"),
            ]:
                title = f"One of {sizes.assets} assets, {title}, {caller['role']}"
                await repeat(gate, title, expected, "name_of", asset_id=typed, **caller)
        await repeat(gate, "Search them", "PUMP-000042", "find_assets", search="feed 42", **CUSTOMER)
        await page_through(gate, "Page through them", sizes.assets, "rows", "find_assets", **ENGINEER)
        title, timeline = f"Page through {sizes.events} events", {"incident_id": "INC-1", **ENGINEER}
        await page_through(gate, title, sizes.events, "events", "get_incident_timeline", **timeline)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("tables", 3000), ("assets", 50_000), ("events", 100_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    sizes = parser.parse_args()
    with PostgresServer() as server, tempfile.TemporaryDirectory() as folder:
        plant, wide = server.create_database(), server.create_database()
        plant.execute(PLANT.format(assets=sizes.assets, events=sizes.events))
        for first in range(0, sizes.tables, TABLES_IN_A_TRANSACTION):
            numbers = range(first, min(first + TABLES_IN_A_TRANSACTION, sizes.tables))
            wide.execute(";".join(f"create table t_{n} (id int primary key, stamp date, value real)" for n in numbers))
        config = Path(folder) / "plantgate.yaml"
        config.write_text(CONFIG.format(plant=plant.url, wide=wide.url), encoding="utf-8")
        asyncio.run(measure(config, sizes))


if __name__ == "__main__":
    main()
