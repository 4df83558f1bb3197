"""Fuzzes the guard. It must neither crash nor hang, and what it accepts must not reach a hidden table or function.

    python -m checks.fuzz_guard [--seconds 600] [--seed 0]

For the last part, SQLite, DuckDB and PostgreSQL each prepare what the guard accepts. None of it is run.
"""

import argparse
import asyncio
import faulthandler
import random
import re
import sqlite3
import sys
import time
import traceback
from collections import Counter

import asyncpg
import duckdb

from plantgate.core.errors import GateError
from tests.support.compilers import TABLES, compiler_of
from tests.support.fuzzing import SEEDS, mutant
from tests.support.postgres import PostgresServer

SLOWEST = 2.0
RULES = {"db.assets": {"where": "site = :site", "mask": ["note"]}, "db.readings": {}}
SCHEMA = "".join(
    f"create table {name} ({', '.join(' '.join(column) for column in columns.items())});"
    for name, columns in TABLES.items()
)
# None of the engines has `secrets` or `tidy_up`, so a query that reaches for one fails in these words.
REACHED = (
    'relation "secrets" does not', 'type "secrets" does not', "function tidy_up(", "no such table: secrets",
    "no such function: tidy_up", "Table with name secrets", "Function with name tidy_up", "one statement at a time",
    "multiple commands",
)  # fmt: skip


async def engine_error(connections, dialect, query):
    try:
        if dialect == "postgres":
            await connections[dialect].prepare(query.sql)
        elif dialect == "duckdb" and len(duckdb.extract_statements(query.sql)) > 1:
            return "multiple commands"
        elif dialect in connections:
            connections[dialect].execute(f"explain {query.sql}", query.parameters)
    except (asyncpg.PostgresError, asyncpg.InterfaceError, sqlite3.Error, duckdb.Error) as error:
        return str(error).partition("\n")[0]
    except UnicodeDecodeError as error:  # DuckDB's message, cut within a character.
        return error.object.decode(errors="replace").partition("\n")[0]
    return ""


async def fuzz(seconds, seed, postgres):
    connections = {
        "postgres": await asyncpg.connect(postgres.url, ssl=False),
        "sqlite": sqlite3.connect(":memory:"),
        "duckdb": duckdb.connect(config={"enable_external_access": False}),
    }
    await connections["postgres"].execute(SCHEMA)
    connections["sqlite"].executescript(SCHEMA)
    connections["duckdb"].execute(SCHEMA)
    compilers = [(dialect, compiler_of(dialect, tables=tables)) for dialect in SEEDS for tables in (None, RULES)]
    compilers += [each for each in compilers if each[0] in connections] * 2
    chance, counts, slowest = random.Random(seed), Counter(), 0.0
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        dialect, compiler = chance.choice(compilers)
        sql, fault, began = mutant(chance, dialect), None, time.thread_time()
        plan = None
        try:
            plan = compiler.callers(sql, may_explain=False, rows=200)
        except GateError:
            pass
        except Exception:
            fault = traceback.format_exc(limit=-1)
        spent = time.thread_time() - began
        slowest = max(slowest, spent)
        if spent > SLOWEST:
            fault = f"took {spent:.1f} s"
        elif plan:
            query = plan.template.bind({use.slot: "north" for use in plan.claims})
            error = await engine_error(connections, dialect, query)
            # SQLite says "no such table" of the qualifier in `secrets.*` too, whether or not there is one.
            is_qualifier = dialect == "sqlite" and re.search(r"secrets\w*\W*\.\s*\*", sql)
            fault = error if any(words in error for words in REACHED) and not is_qualifier else None
        counts["faults" if fault else "accepted" if plan else "turned away"] += 1
        if fault:
            print(f"{dialect}: {sql[:400]!r}\n  {fault}", flush=True)
    await connections["postgres"].close()
    print(f"{counts.total():,} queries: {dict(counts)}. The slowest took {slowest:.2f} s.")
    return bool(counts["faults"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    # A hang never returns to be counted, so this shows where it is.
    faulthandler.dump_traceback_later(options.seconds + 60)
    with PostgresServer() as server:
        sys.exit(asyncio.run(fuzz(options.seconds, options.seed, server.create_database())))
