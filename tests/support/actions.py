"""A small plant with two tenants, an API that restarts their gateways, and people who approve that."""

import asyncio
import json
import sqlite3
from contextlib import AsyncExitStack, closing
from textwrap import dedent

import jsonschema
import pytest

from plantgate.approver import Approver
from plantgate.config.auth import key_digest
from plantgate.config.load import load_config
from plantgate.core.caller import Caller, Origin
from plantgate.runtime import Runtime
from plantgate.store.audit import read_records
from tests.support.api import serve_api

MARKUP = '<img src=x onerror="document.title=1"><b>North</b> & [red]co[/red]\x1b[2J'
PEOPLE = {
    "operator": ("engineer", {}),
    "supervisor": ("engineer", {}),
    "acme-bot": ("assistant", {"tenant": "acme"}),
    "globex-bot": ("assistant", {"tenant": "globex"}),
    "acme-lead": ("lead", {"tenant": "acme"}),
    "globex-lead": ("lead", {"tenant": "globex"}),
}
both_ledgers = pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)


def key_of(person):
    return f"the-key-of-{person}"


class Site:
    """Change `config` or call `module`, then `write` it for a server or `open` it in this process."""

    def __init__(self, folder, api, state=".plantgate"):
        self.folder, self.api, self.file = folder, api, folder / "plantgate.yaml"
        self.stack = AsyncExitStack()
        self.sql("create table equipment (tag text primary key, name text, tenant text, status text)")
        self.sql("create table commands (tag text, command text, action_id text)")
        for row in (("GW-7", "North gateway", "acme"), ("GW-8", MARKUP, "acme"), ("GW-9", "Quay gateway", "globex")):
            self.sql("insert into equipment values (?, ?, ?, 'running')", *row)
        restart = ["restart_gateway"]
        own_rows = {"erp.equipment": {"where": "tenant = :tenant"}}
        self.config = {
            "state": state,
            "limits": {"concurrent_calls": 32, "calls_per_minute": 1_000_000},
            "sources": {
                "erp": {"url": "sqlite:///plant.db"},
                "commands": {"url": "sqlite:///plant.db", "writable": True},
                "cmms": {"url": f"{api.url}/api", "headers": {"Authorization": "Bearer cmms-credential"}},
            },
            "plant": {"assets": {"source": "erp", "sql": "select tag as id, name, status from equipment"}},
            "actions": {
                "restart_gateway": {
                    "description": "Restart one gateway.",
                    "parameters": {"gateway_id": {"type": "asset"}, "reason": {"required": False}},
                    "effect": "Restart {gateway_id}. Its sensors go silent for about two minutes.",
                    "require": [
                        {
                            "source": "erp",
                            "sql": "select 1 from equipment where tag = :gateway_id and status <> 'maintenance'",
                            "message": "The gateway is under maintenance.",
                        }
                    ],
                    "run": {
                        "source": "cmms",
                        "request": {"path": "/gateways/{gateway_id}/restart", "body": {"reason": "{reason}"}},
                    },
                }
            },
            "roles": {
                "engineer": {"tools": ["*"], "tables": {"*": {}}, "actions": restart, "approves": restart},
                "assistant": {"tools": ["find_assets"], "tables": own_rows, "actions": restart},
                "lead": {"tools": ["find_assets"], "tables": own_rows, "approves": restart},
            },
            "auth": {
                "local": {"role": "engineer"},
                "keys": {
                    name: {"sha256": key_digest(key_of(name)), "role": role, "claims": claims}
                    for name, (role, claims) in PEOPLE.items()
                },
            },
        }
        self.action = self.config["actions"]["restart_gateway"]
        self._granted = restart

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.folder / "plant.db", isolation_level=None, timeout=30)) as database:
            return database.execute(statement, values).fetchall()

    def grant(self, *actions):
        self._granted += actions

    def module(self, source, *actions):
        (self.folder / "procedures.py").write_text("import plantgate\n" + dedent(source), encoding="utf-8")
        self.config["modules"] = ["procedures.py"]
        self.grant(*actions)

    def write(self):
        self.file.write_text(json.dumps(self.config, indent=1), encoding="utf-8")
        return self.file

    async def open(self):
        self.runtime = await self.stack.enter_async_context(Runtime(load_config(self.write())))
        return self

    def origin(self, person):
        return Origin(Caller(f"key:{person}", *PEOPLE[person]), "python")

    def approver(self, person="supervisor"):
        return Approver(self.runtime.gate, self.origin(person))

    async def ask(self, tool, /, by="operator", **arguments):
        gate, origin = self.runtime.gate, self.origin(by)
        reply = await gate.call(origin, tool, arguments)
        if reply.error is None:
            jsonschema.Draft202012Validator(gate.tools(origin.caller)[tool].output_schema).validate(reply.body)
        return reply.body

    async def restart(self, gateway_id="GW-7", key="k1", by="operator", **arguments):
        return await self.ask("restart_gateway", by, gateway_id=gateway_id, idempotency_key=key, **arguments)

    async def approved(self, *positional, **arguments):
        """The id of a restart that has been asked for and approved."""
        return (await self.approver().approve((await self.restart(*positional, **arguments))["action_id"])).id

    async def carry_out(self, action, /, key="k1", **arguments):
        pending = await self.ask(action, idempotency_key=key, **arguments)
        assert pending.get("status") == "pending_approval", pending
        await self.approver().approve(pending["action_id"])
        return await self.ask(action, idempotency_key=key, **arguments)

    def audit(self):
        return list(read_records(self.runtime.config.audit))

    def steps(self, action_id):
        return [each["step"] for each in self.audit() if "step" in each and each["action_id"] == action_id]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
def api():
    with serve_api() as server:
        yield server


@pytest.fixture
async def site(request, tmp_path, api):
    database = request.getfixturevalue("postgres") if getattr(request, "param", None) == "postgres" else None
    site = Site(tmp_path, api, database.url if database else ".plantgate")
    async with site.stack:
        yield site
        api.released.set()
