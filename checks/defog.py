"""Runs Defog's analysts' queries through the gate, and compares each answer with the engine's own.

    python -m checks.defog FOLDER

FOLDER holds queries.<dialect>.jsonl, postgres/<database>.sql and sqlite/<database>.sqlite.
"""

import argparse
import asyncio
import json
import re
import sqlite3
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, closing
from pathlib import Path

import asyncpg

from plantgate.api import Plantgate
from plantgate.core.catalog import Catalog, Column, Table
from plantgate.core.errors import GateError
from tests.support.compilers import compiler_of
from tests.support.postgres import PostgresServer

LIMITS = {"rows": 100_000, "bytes": 50_000_000, "calls_per_minute": 1_000_000}
LAST_LIMIT = re.compile(r"\s+LIMIT \d+$", re.IGNORECASE)


class Tally:
    def __init__(self):
        self.passed, self.failed = Counter(), Counter()

    def note(self, check, query, difference=None):
        (self.failed if difference else self.passed)[check] += 1
        if difference:
            print(f"{check}, {query['id']}: {difference}\n  {query['sql']}")


def queries_by_database(folder, dialect):
    grouped = defaultdict(list)
    for line in (folder / f"queries.{dialect}.jsonl").read_text(encoding="utf-8").splitlines():
        query = json.loads(line)
        grouped[query["db"]].append(query)
    return grouped


@asynccontextmanager
async def gate_on(url, roles=None):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "plantgate.yaml"
        file.write_text(json.dumps({"limits": LIMITS, "sources": {"db": {"url": url}}, "roles": roles or {}}))
        async with Plantgate(file) as gate:
            yield gate


def comparable(value):
    """Numbers to the seven digits of a `real`, and other values as text."""
    try:
        return f"{float(value):.7g}"
    except (TypeError, ValueError):
        text = value.isoformat() if hasattr(value, "isoformat") else str(value)
        return text.replace("+00:00", "").removesuffix("Z")


async def difference(gate, sql, columns, rows, *, in_order):
    try:
        answer = await gate.call("execute_sql_query", query=sql)
    except GateError as error:
        return f"{error.code}: {error.message}"
    if answer["columns"] != columns:
        return f"columns {answer['columns']}, not {columns}"
    ours, theirs = ([[comparable(value) for value in row] for row in table] for table in (answer["rows"], rows))
    if not in_order:
        ours, theirs = sorted(ours), sorted(theirs)
    return None if ours == theirs else f"rows {ours[:4]}, not {theirs[:4]}"


async def check_sqlite(folder, tally):
    for name, queries in queries_by_database(folder, "sqlite").items():
        file = (folder / "sqlite" / f"{name}.sqlite").resolve()
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
            async with gate_on(f"sqlite:///{file.as_posix()}") as gate:
                for query in queries:
                    cursor = database.execute(query["sql"])
                    columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
                    tally.note("SQLite", query, await difference(gate, query["sql"], columns, rows, in_order=True))


async def native(connection, sql):
    statement = await connection.prepare(sql)
    return [column.name for column in statement.get_attributes()], await statement.fetch()


async def add_row_security(connection):
    """Hides about a third of each table's rows from the login `tenant`, and gives the same as a role's rules."""
    rules = {}
    tables = await connection.fetch(
        "select table_schema, table_name, column_name from information_schema.columns "
        "where ordinal_position = 1 and table_schema not in ('pg_catalog', 'information_schema')"
    )
    for schema, table, column in tables:
        condition = f"""ascii(md5(coalesce(cast("{column}" as text), ''))) % 3 <> """
        await connection.execute(f"""
            alter table "{schema}"."{table}" enable row level security;
            create policy some_rows on "{schema}"."{table}" using ({condition} 1);
            grant usage on schema "{schema}" to tenant; grant select on "{schema}"."{table}" to tenant
        """)
        rules[f"db.{schema}.{table}"] = {"where": f"{condition} cast(:share as integer)"}
    return rules


async def check_postgres(folder, tally):
    """Also gives each database's tables, for the dialects that have no database here."""
    catalogs = {}
    with PostgresServer(intervalstyle="iso_8601") as server:
        server.maintenance.execute("create role tenant")
        for name, queries in queries_by_database(folder, "postgres").items():
            database = server.create_database()
            database.execute((folder / "postgres" / f"{name}.sql").read_text(encoding="utf-8"))
            connection = await asyncpg.connect(database.url, ssl=False)
            await connection.set_type_codec("interval", schema="pg_catalog", encoder=str, decoder=str)
            async with gate_on(database.url) as gate:
                for query in queries:
                    expected = await native(connection, query["sql"])
                    tally.note("PostgreSQL", query, await difference(gate, query["sql"], *expected, in_order=True))
            rules = await add_row_security(connection)
            catalogs[name] = [grant.split(".")[1:] for grant in rules]
            await connection.execute("set role tenant")
            async with gate_on(database.url, {"tenant": {"tools": ["*"], "tables": rules}}) as gate:
                tenant = gate.as_caller("check", role="tenant", claims={"share": 1})
                for query in queries:
                    expected = await native(connection, query["sql"])
                    found = await difference(tenant, query["sql"], *expected, in_order=False)
                    if found and (whole := LAST_LIMIT.sub("", query["sql"])) != query["sql"]:
                        print(f"Compared without its LIMIT, which cuts through a tie: {query['id']}")
                        found = await difference(tenant, whole, *await native(connection, whole), in_order=False)
                    tally.note("PostgreSQL under row rules", query, found)
            await connection.close()
    return catalogs


def check_guard(folder, dialect, catalogs, tally):
    for name, queries in queries_by_database(folder, dialect).items():
        spelled = {word.strip('`"[](),;') for query in queries for word in query["sql"].replace(".", " ").split()}
        tables = tuple(
            Table(schema, spelling, "table", (Column("id", "integer", "int"),))
            for published, table in catalogs[name]
            for schema in (published, name)
            for spelling in {table, *(word for word in spelled if word.lower() == table)}
        )
        compiler = compiler_of(dialect, Catalog(tables, tuple({table.schema for table in tables})))
        for query in queries:
            try:
                compiler.callers(query["sql"], may_explain=True, rows=200)
                tally.note(f"Guard, {dialect}", query)
            except GateError as error:
                tally.note(f"Guard, {dialect}", query, f"{error.code}: {error.message}")


async def main(folder):
    tally = Tally()
    await check_sqlite(folder, tally)
    catalogs = await check_postgres(folder, tally)
    for dialect in ("mysql", "tsql"):
        check_guard(folder, dialect, catalogs, tally)
    for check in tally.passed | tally.failed:
        print(f"{check}: {tally.passed[check]} right, {tally.failed[check]} wrong")
    return bool(tally.failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    sys.exit(asyncio.run(main(parser.parse_args().folder)))
