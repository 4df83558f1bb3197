"""The ledger on both stores, and on a disk that fails."""

import asyncio
import os
import stat
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from plantgate.actions import journal
from plantgate.config.load import load_config
from plantgate.core.errors import GateError
from plantgate.store.ledger import Ledger, open_store
from plantgate.store.ledger.entry import REACHED_FROM, Entry, Request, Status
from tests.support.actions import both_ledgers
from tests.support.postgres import PgBouncer, PostgresServer

pytestmark = pytest.mark.anyio
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and resource limits")

REQUEST = Request(
    "role", {"tenant": ["acme"]}, "digest", {"n": 2**63 - 1, "t": "温度 '$1"}, {}, "Do it.", "POST /", "c"
)
ENTRY = Entry("id", "key:bot", "k", "restart", "target", Status.PENDING, 1.5, 1798761600.1234567, REQUEST)


def test_no_path_through_the_statuses_runs_twice():
    after_running = {Status.RUNNING}
    for _ in Status:
        after_running |= {status for status, earlier in REACHED_FROM.items() if earlier & after_running}
    assert not after_running & REACHED_FROM[Status.RUNNING]
    assert REACHED_FROM[Status.RUNNING] == {Status.APPROVED}


@both_ledgers
async def test_processes_that_start_together_share_one_ledger(site):
    config = load_config(site.write())
    ledgers = [Ledger(open_store(config)) for _ in range(4)]
    try:
        added = await asyncio.gather(*(each.add(replace(ENTRY, id=str(n))) for n, each in enumerate(ledgers)))
        assert added.count(True) == 1
        assert len({await each.secret() for each in ledgers}) == 1
        entry = await ledgers[0].find("key:bot", "k")
        assert entry == replace(ENTRY, id=str(added.index(True)))
        moved = await asyncio.gather(*(each.move(entry, Status.APPROVED, 5.0) for each in ledgers))
        assert [each for each in moved if each] == await ledgers[1].waiting()
    finally:
        await asyncio.gather(*(each.close() for each in ledgers))


@both_ledgers
async def test_a_ledger_of_another_format_is_refused(site):
    store = open_store(load_config(site.write()))
    site.stack.push_async_callback(store.close)
    await Ledger(store).add(ENTRY)
    await store.execute("update plantgate_ledger set format = '2'")
    with pytest.raises(GateError, match="has format 2"):
        await Ledger(store).get("id")


async def test_no_statement_reads_the_whole_history(site):
    store = open_store(load_config(site.write()))
    ledger, plans, execute = Ledger(store), [], store.execute
    await ledger.add(ENTRY)

    async def explained(sql, *values):
        plans.extend(row[-1] for row in await execute(f"explain query plan {sql}", *values))
        return await execute(sql, *values)

    store.execute = explained
    await ledger.find("key:bot", "k")
    await ledger.count_waiting("key:bot", 0.0)
    await ledger.runs_since("restart", "target", 0.0)
    await ledger.has_twin(ENTRY, 0.0)
    await ledger.waiting()
    await ledger.move(ENTRY, Status.DENIED)
    await ledger.claim_unaudited(0.0)
    await ledger.close()
    assert len(plans) == 7
    assert all("INDEX" in plan and not plan.endswith("(caller=?)") for plan in plans), plans


async def test_no_tool_can_read_a_ledger_in_a_sources_own_database(site, postgres):
    site.config["state"] = postgres.url
    site.config["sources"]["same"] = {"url": postgres.url}
    await (await site.open()).approved()
    assert (await site.ask("list_tables", source="same"))["rows"] == []
    for table in ("plantgate_ledger", "public.plantgate_actions"):
        assert "error" in await site.ask("execute_sql_query", source="same", query=f"select * from {table}")


async def test_the_ledger_works_behind_pgbouncer(site, postgres):
    with PgBouncer(postgres) as bouncer:
        site.config["state"] = bouncer.database.url
        await (await site.open()).approved()
        answers = await asyncio.gather(*(site.restart() for _ in range(8)))
        assert ({each["status"] for each in answers}, len(site.api.writes)) == ({"done"}, 1)
        await site.stack.aclose()


async def test_a_file_that_is_no_ledger_is_reported_and_left_alone(site):
    file = site.folder / ".plantgate" / "ledger.sqlite"
    file.parent.mkdir()
    file.write_bytes(b"notes " * 1000)
    assert "ledger cannot be used" in (await (await site.open()).restart())["message"]
    assert file.read_bytes() == b"notes " * 1000


@contextmanager
def full_disk():
    """No file of this process can be written to."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
async def test_a_full_disk_causes_no_effect_and_loses_nothing(site):
    site.config["audit"] = os.devnull
    await site.open()
    done = await site.carry_out("restart_gateway", "earlier", gateway_id="GW-8")
    await site.approved()
    with full_disk():
        answers = [await site.restart(), await site.restart(key="new"), await site.restart("GW-8", "earlier")]
    assert [each.get("error") for each in answers] == ["source_unavailable", "source_unavailable", None]
    assert "free space" in answers[0]["hint"]
    assert (answers[2], len(site.api.writes)) == (done, 1)
    assert (await site.restart())["status"] == "done"


@posix
async def test_a_disk_that_fills_in_mid_flight_still_runs_it_once(site, monkeypatch):
    monkeypatch.setattr("plantgate.actions.runner._TRIES_TO_STORE", 2)
    monkeypatch.setattr("plantgate.actions.runner.LEASE_SECONDS", 0)
    monkeypatch.setattr("plantgate.actions.runner.log.disabled", True)
    site.config["audit"] = os.devnull
    await site.open()
    await site.approved()
    with ExitStack() as stack:
        site.api.answer = lambda _: stack.enter_context(full_disk()) or (200, {})
        answer = await site.restart()
    assert answer["status"] == "done"
    assert "could not store" in answer["notice"]
    assert (await site.restart())["status"] == "unknown"
    assert len(site.api.writes) == 1


@posix
async def test_a_read_only_state_folder_causes_no_effect_and_loses_nothing(site):
    with TemporaryDirectory() as folder:
        site.config |= {"state": folder}
        site.action |= {"require": [], "parameters": {"gateway_id": {}, "reason": {"required": False}}}
        await site.open()
        await site.approved()
        assert stat.S_IMODE(Path(folder, "ledger.sqlite").stat().st_mode) == 0o600
        Path(folder).chmod(0o555)
        site.config["audit"] = os.devnull
        await site.open()
        await site.approver().waiting()
        user = os.geteuid()
        # Root writes whatever the permissions say.
        os.seteuid(user or 65534)
        try:
            refused = await site.restart()
        finally:
            os.seteuid(user)
            Path(folder).chmod(0o700)
        assert refused["error"] == "source_unavailable"
        assert "writable" in refused["hint"]
        assert site.api.writes == []
        assert (await site.restart())["status"] == "done"
        await site.stack.aclose()


async def test_an_audit_trail_that_cannot_be_written_stops_the_effect(site):
    await site.open()
    await site.approved()
    site.config["audit"] = "plant.db/audit.jsonl"
    assert "audit trail cannot be written" in (await (await site.open()).restart())["message"]
    assert site.api.writes == []


@both_ledgers
async def test_a_step_that_missed_the_trail_is_audited_late_and_once(site, monkeypatch):
    action_id = (await (await site.open()).restart())["action_id"]
    await site.stack.aclose()
    # What a process leaves that is killed straight after its commit.
    ledger = Ledger(open_store(site.runtime.config))
    await ledger.move(await ledger.get(action_id), Status.APPROVED, 1e12, decided_by="key:supervisor")
    await ledger.close()
    assert (await (await site.open()).restart())["status"] == "done"
    await site.stack.aclose()
    assert site.steps(action_id) == ["pending_approval", "running", "done"]

    overdue = time.time()
    monkeypatch.setattr(journal, "time", lambda: overdue + journal._OVERDUE_SECONDS)
    await site.open()
    await asyncio.gather(*(site.restart() for _ in range(8)))
    await site.stack.aclose()
    monkeypatch.setattr(journal, "time", lambda: overdue + 3600)
    await (await site.open()).approver().waiting()
    late = [(each["step"], each["caller"]) for each in site.audit() if each.get("late")]
    assert late == [("approved", "key:supervisor")]


async def test_a_postgres_ledger_that_is_down_causes_no_effect_and_recovers(site):
    with PostgresServer() as server:
        site.config["state"] = server.create_database().url
        await site.open()
        await site.approved()
        server.stop()
        assert "ledger cannot be used" in (await site.restart())["message"]
        assert site.api.writes == []
        server.start()
        async with asyncio.timeout(30):
            while "error" in (answer := await site.restart()):
                await asyncio.sleep(0.05)
        assert (answer["status"], len(site.api.writes)) == ("done", 1)
        await site.stack.aclose()
