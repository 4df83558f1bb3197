"""Real server processes, sharing one ledger and being killed."""

import asyncio
import sqlite3
import threading
from contextlib import asynccontextmanager, closing

import asyncpg
import httpx2
import pytest

from tests.support.actions import both_ledgers, key_of, until
from tests.support.serving import headers_for, http_server, message_of, request

pytestmark = pytest.mark.anyio

STEPPED = '''
    def ready(ctx, step):
        ctx.call("report", step=step, moment="check")

    @plantgate.action(check=ready)
    def stepped(ctx: plantgate.ActionContext, step: str):
        """Tells the API how far it has got, then causes one effect."""
        ctx.call("report", step=step, moment="claimed")
        return ctx.request("cmms", "POST", "/{step}/effect", step=step)
'''


async def call(http, server, tool, **arguments):
    message = request("tools/call", {"name": tool, "arguments": arguments})
    response = await http.post(server.url, json=message, headers=headers_for(message, token=key_of("operator")))
    return message_of(response)["result"]["structuredContent"]


@both_ledgers
async def test_32_calls_with_one_key_across_two_processes_cause_one_effect(site):
    await site.open()
    with http_server(site.file) as one, http_server(site.file) as two:
        async with httpx2.AsyncClient(timeout=90, trust_env=False) as http:

            async def all_at_once():
                arguments = {"gateway_id": "GW-7", "idempotency_key": "k1"}
                return await asyncio.gather(
                    *(call(http, each, "restart_gateway", **arguments) for each in (one, two) * 16)
                )

            [(status, action_id)] = {(each["status"], each["action_id"]) for each in await all_at_once()}
            assert status == "pending_approval"
            await site.approver().approve(action_id)
            answers = await all_at_once()
    assert answers == [answers[0]] * 32
    assert answers[0]["status"] == "done"
    assert len(site.api.writes) == 1
    assert site.steps(action_id) == ["pending_approval", "approved", "running", "done"]


@asynccontextmanager
async def ledger_locked(site):
    """Nothing can be stored. A statement that was waiting for the lock is ended with it."""
    if site.config["state"] == ".plantgate":
        with closing(sqlite3.connect(site.folder / ".plantgate" / "ledger.sqlite", timeout=30)) as ledger:
            ledger.execute("begin immediate")
            yield
        return
    connection = await asyncpg.connect(site.config["state"])
    await connection.execute("begin; lock table plantgate_actions in exclusive mode")
    yield
    await connection.execute("select pg_terminate_backend(pid, 5000) from pg_locks where not granted")
    await connection.close()


@both_ledgers
async def test_a_kill_at_any_step_causes_no_second_effect_and_loses_no_record(site):
    """One request is held at each step, by the API that it talks to, when the server is killed."""
    site.module(STEPPED, "stepped")
    site.config["limits"]["timeout"] = "80s"
    site.config["tools"] = {
        "report": {
            "description": "Report progress.",
            "source": "cmms",
            "request": {"path": "/{step}/{moment}"},
            "parameters": {"step": {}, "moment": {}},
        }
    }
    after_the_kill = {
        "previewed": ("pending_approval", 0),
        "approved": ("done", 1),
        "rechecking": ("done", 1),
        "claimed": ("unknown", 0),
        "sent": ("unknown", 1),
        "answered": ("unknown", 1),
        "stored": ("done", 1),
    }
    holds = {"/api/rechecking/check", "/api/claimed/claimed", "/api/sent/effect", "/api/answered/effect"}
    held, answer_now = set(), threading.Event()

    def answer(received):
        if received.path in holds:
            held.add(received.path)
            (answer_now if "answered" in received.path else site.api.released).wait(90)
        return 200, {}

    await site.open()
    with http_server(site.file) as server:
        async with httpx2.AsyncClient(timeout=90, trust_env=False) as http:

            def step(name):
                return call(http, server, "stepped", step=name, idempotency_key=name)

            ids = {name: (await step(name))["action_id"] for name in after_the_kill}
            for name in after_the_kill.keys() - {"previewed"}:
                await site.approver().approve(ids[name])
            assert (await step("stored"))["status"] == "done"
            site.api.answer = answer
            calls = [asyncio.create_task(step(name)) for name in ("rechecking", "claimed", "sent", "answered")]
            await until(lambda: held == holds)
            async with ledger_locked(site):
                answer_now.set()
                await until(lambda: "/api/answered/effect" in site.api.finished)
                server.process.kill()
                server.process.wait()
            lost = await asyncio.gather(*calls, return_exceptions=True)
            assert all(isinstance(each, httpx2.TransportError) for each in lost)

    site.api.released.set()
    for _ in range(2):
        answers = {name: await site.ask("stepped", step=name, idempotency_key=name) for name in after_the_kill}
        effects = [each.path.split("/")[2] for each in site.api.writes]
        assert {name: (answers[name]["status"], effects.count(name)) for name in answers} == after_the_kill
    for name, (status, _) in after_the_kill.items():
        steps = ["pending_approval"] if name == "previewed" else ["pending_approval", "approved", "running", status]
        assert (answers[name]["action_id"], site.steps(ids[name])) == (ids[name], steps)
