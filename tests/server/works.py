"""A small works with two tenants, and tools that print, wait and hang, for the server's tests."""

import json
import sqlite3
from contextlib import closing

from plantgate.config.auth import key_digest
from plantgate.store.audit import read_records
from tests.support.serving import eventually

ACME, ENGINEER, MONITOR = "key-of-acme", "key-of-the-engineer", "key-of-the-monitor"
KEYS = {
    "acme": {"sha256": key_digest(ACME), "role": "customer", "claims": {"tenant": "acme"}},
    "engineer": {"sha256": key_digest(ENGINEER), "role": "engineer"},
    "monitor": {"sha256": key_digest(MONITOR), "role": "monitor"},
}

MODULE = '''
import asyncio, os, subprocess, sys, time
from pathlib import Path

import plantgate

HERE = Path(__file__).parent
print("printed while loading")
os.write(1, b"written while loading\\n")


@plantgate.tool
def noisy() -> dict:
    """Prints in every way, and tries to read."""
    print("printed in a call")
    print("printed to the first stdout", file=sys.__stdout__, flush=True)
    os.write(1, b"written in a call\\n")
    subprocess.run([sys.executable, "-S", "-c", "print('printed by a child')"])
    return {"read": sys.stdin.read()}


@plantgate.tool
async def wait_for(name: str) -> dict:
    """Waits until a file exists. Its clean-up needs the event loop, as a driver's does."""
    (HERE / f"{name}.started").touch()
    try:
        while not (HERE / name).exists():
            await asyncio.sleep(0.01)
    except asyncio.CancelledError:
        await asyncio.sleep(0.01)
        (HERE / f"{name}.stopped").touch()
        raise
    return {"pid": os.getpid()}


@plantgate.tool
def stuck() -> dict:
    """Holds a thread for an hour."""
    (HERE / "stuck.started").touch()
    time.sleep(3600)
    return {}


@plantgate.tool
async def pid() -> dict:
    """The process that answers."""
    return {"pid": os.getpid()}
'''


class Works:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.file = folder / "plantgate.yaml"
        (folder / "procedures.py").write_text(MODULE)
        with closing(sqlite3.connect(folder / "works.db")) as database, database:
            database.execute("create table pumps (id integer primary key, tenant text, name text)")
            database.execute("insert into pumps values (1, 'acme', '温度 Δ°C'), (2, 'globex', 'Feed \"B\"')")
        self.settings = {
            "timezone": "UTC",
            "instructions": "Shifts change at six.",
            "limits": {"calls_per_minute": 1_000_000, "timeout": "5m"},
            "sources": {"db": {"url": "sqlite:///works.db"}},
            "modules": ["procedures.py"],
            "tools": {
                "pumps": {
                    "description": "Pumps from an id on.",
                    "source": "db",
                    "sql": "select id, name from pumps where id >= :first order by id",
                    "parameters": {"first": {"type": "integer", "default": 1}},
                }
            },
            "roles": {
                "engineer": {"tools": ["*"], "tables": {"*": {}}},
                "customer": {"tools": ["pumps"], "tables": {"db.pumps": {"where": "tenant = :tenant"}}},
                "monitor": {},
            },
            "auth": {"local": {"role": "engineer"}},
        }
        self.change(**settings)

    def change(self, **settings):
        self.settings |= settings
        self.file.write_text(json.dumps(self.settings, indent=1))

    def records(self, **wanted):
        found = read_records(self.folder / ".plantgate" / "audit.jsonl")
        return [record for record in found if wanted.items() <= record.items()]

    def await_file(self, name):
        eventually((self.folder / name).exists)

    def release(self, name):
        (self.folder / name).touch()


def call(tool, **arguments):
    return {"name": tool, "arguments": arguments}


def ids(answer):
    return [row[0] for row in answer["rows"]]
