"""Preview, approve, recheck, run once."""

import asyncio
import time

import pytest

from plantgate.actions import flow, journal, runner
from plantgate.core.caller import Caller, Origin
from plantgate.core.errors import GateError, SetupError, UnknownToolError
from tests.support.actions import both_ledgers, until

pytestmark = pytest.mark.anyio


def later(monkeypatch, seconds):
    monkeypatch.setattr(journal, "time", lambda: time.time() + seconds)


@both_ledgers
async def test_an_action_is_previewed_then_runs_once_after_approval(site):
    await site.open()
    pending = await site.restart()
    assert pending["status"] == "pending_approval"
    assert pending["effect"] == "Restart GW-7. Its sensors go silent for about two minutes."
    assert pending["target"] == {"gateway_id": {"id": "GW-7", "name": "North gateway"}}
    assert f"plantgate approve {pending['action_id']}" in pending["notice"]
    assert await site.restart() == pending

    await site.approver().approve(pending["action_id"])
    assert site.api.writes == []
    done = await site.restart()
    assert (done["status"], done["result"]) == ("done", {"http_status": 200, "body": {"accepted": True}})

    site.sql("delete from equipment")
    assert await site.restart() == done
    [sent] = site.api.writes
    assert (sent.method, sent.path) == ("POST", "/api/gateways/GW-7/restart")
    assert sent.headers["idempotency-key"] == pending["action_id"]
    assert site.steps(pending["action_id"]) == ["pending_approval", "approved", "running", "done"]
    last = [record for record in site.audit() if "step" in record][-1]
    assert (last["requested_by"], last["decided_by"], last["target"]) == ("key:operator", "key:supervisor", ["GW-7"])


async def test_the_audit_trail_holds_no_free_text_result_or_key(site):
    await site.open()
    await site.approved(key="marked-key", reason="marked-reason")
    await site.restart(key="marked-key", reason="marked-reason")
    trail = site.runtime.config.audit.read_text()
    assert not any(text in trail for text in ("marked", "accepted", "cmms-credential"))


async def test_a_key_belongs_to_one_request_of_one_caller(site):
    site.config["actions"]["other"] = site.action
    site.grant("other")
    await site.open()
    first = await site.approved()
    assert (await site.restart("GW-8"))["error"] == "conflict"
    assert (await site.restart(reason="new"))["error"] == "conflict"
    assert (await site.ask("other", gateway_id="GW-7", idempotency_key="k1"))["error"] == "conflict"
    others = await site.restart(by="supervisor")
    assert others["status"] == "pending_approval"
    assert others["action_id"] != first
    assert (await site.restart(key=first, by="acme-bot"))["status"] == "pending_approval"
    assert site.api.writes == []


async def test_an_approval_does_not_follow_a_name_to_another_tenant(site):
    await site.open()
    await site.approved(by="acme-bot")
    arguments = {"gateway_id": "GW-7", "idempotency_key": "k1"}

    async def call_with(**claims):
        origin = Origin(Caller("key:acme-bot", "assistant", claims), "python")
        return (await site.runtime.gate.call(origin, "restart_gateway", arguments)).body

    assert (await call_with(tenant="globex"))["error"] == "conflict"
    assert site.api.writes == []
    assert (await call_with(tenant="acme", exp=12345))["status"] == "done"


async def test_another_tenants_gateway_is_answered_like_one_that_does_not_exist(site):
    await site.open()
    hidden = await site.restart("GW-9", by="acme-bot")
    site.sql("delete from equipment where tag = 'GW-9'")
    assert hidden == await site.restart("GW-9", by="acme-bot")
    assert hidden["error"] == "not_found"
    assert await site.approver().waiting() == []


@pytest.mark.parametrize("typed", ["gw-7", "GW 7", "North gateway"])
async def test_a_target_is_never_guessed(site, typed):
    refused = await (await site.open()).restart(typed)
    assert refused["error"] == "not_found"
    assert "GW-7" in refused["hint"]


async def test_no_argument_and_no_tool_approves(site):
    await site.open()
    pending = await site.restart()
    for name in ("approved", "confirm", "action_id"):
        assert (await site.restart(**{name: pending["action_id"]}))["error"] == "invalid_arguments"
    for tool in ("approve", "approvals/approve"):
        with pytest.raises(UnknownToolError):
            await site.ask(tool, action_id=pending["action_id"])
    with pytest.raises(UnknownToolError):
        await site.restart(by="acme-lead")
    assert await site.restart() == pending


async def test_a_failed_precondition_refuses_the_preview_and_leaves_the_key_free(site):
    await site.open()
    site.sql("update equipment set status = 'maintenance'")
    refused = await site.restart()
    assert (refused["error"], refused["message"]) == ("refused", "The gateway is under maintenance.")
    site.sql("update equipment set status = 'running'")
    assert (await site.restart())["status"] == "pending_approval"


@pytest.mark.parametrize("change", ["status = 'maintenance'", "tenant = 'globex'"])
async def test_what_changed_after_approval_uses_it_up_without_an_effect(site, change):
    await site.open()
    await site.approved(by="acme-bot")
    site.sql(f"update equipment set {change}")
    failed = await site.restart(by="acme-bot")
    assert failed["status"] == "failed"
    assert failed["notice"].startswith("It was not run.")
    site.sql("update equipment set status = 'running', tenant = 'acme'")
    assert await site.restart(by="acme-bot") == failed
    assert site.api.writes == []


async def test_a_recheck_that_cannot_be_made_keeps_the_approval(site):
    await site.open()
    await site.approved()
    site.sql("alter table equipment rename column status to state")
    assert "error" in await site.restart()
    assert site.api.writes == []
    site.sql("alter table equipment rename column state to status")
    await site.open()
    assert (await site.restart())["status"] == "done"


@both_ledgers
async def test_requests_and_approvals_expire(site, monkeypatch):
    await site.open()
    approved, pending = await site.approved(), await site.restart(key="k2")
    later(monkeypatch, 15 * 60 + 1)
    assert (await site.restart())["status"] == "expired"
    with pytest.raises(GateError, match="already expired"):
        await site.approver().approve(pending["action_id"])
    later(monkeypatch, 0)
    assert (await site.restart())["status"] == "expired"
    assert site.steps(approved) == ["pending_approval", "approved", "expired"]
    assert site.api.writes == []


@pytest.mark.parametrize(
    "change",
    [
        lambda site: site.action["run"]["request"].update(path="/gateways/{gateway_id}/wipe"),
        lambda site: site.action.update(require=[]),
        lambda site: site.action.update(approval="second_person"),
        lambda site: site.config["sources"]["cmms"].update(url=f"{site.api.url}/production"),
    ],
)
async def test_an_approval_is_void_once_the_definition_or_destination_changes(site, change):
    await site.open()
    await site.approved()
    pending = await site.restart(key="k2")
    change(site)
    await site.open()
    assert (await site.restart())["status"] == "expired"
    with pytest.raises(GateError, match="definition"):
        await site.approver().approve(pending["action_id"])
    assert site.api.writes == []


async def test_an_approval_survives_a_new_credential_and_description(site):
    await site.open()
    await site.approved()
    site.config["sources"]["cmms"]["headers"] = {"Authorization": "Bearer rotated-credential"}
    site.action["description"] = "Reboot a gateway."
    assert (await (await site.open()).restart())["status"] == "done"


async def test_the_preview_warns_of_a_run_on_the_same_target_a_moment_ago(site):
    await site.open()
    await site.approved(reason="one")
    await site.restart(reason="one")
    again = await site.restart(key="k2", by="acme-bot", reason="two")
    assert again["warning"].startswith("restart_gateway already ran on this target")
    assert (await site.approver().review(again["action_id"])).warning
    assert "warning" not in await site.restart("GW-8", "k3")
    assert "is waiting too" in (await site.restart("GW-8", "k4"))["warning"]


async def test_a_timeout_in_mid_flight_is_unknown_and_never_run_again(site):
    await site.open()
    await site.approved()
    site.config["limits"]["timeout"] = "2s"
    site.api.answer = site.api.hold
    await site.open()
    unknown = await site.restart()
    assert unknown["status"] == "unknown"
    site.api.released.set()
    assert await site.restart() == unknown
    assert len(site.api.writes) == 1
    assert "may already have run" in (await site.restart(key="k2"))["warning"]


async def test_an_effect_that_outlasts_its_lease_is_running_not_unknown(site, monkeypatch):
    monkeypatch.setattr(runner, "_RENEW_EVERY_SECONDS", 0.02)
    site.api.answer = site.api.hold
    await site.open()
    action_id = await site.approved()
    first = asyncio.create_task(site.restart())
    await until(lambda: site.api.writes)
    claimed = (await site.approver().review(action_id)).entry.lapses
    while (await site.approver().review(action_id)).entry.lapses == claimed:
        await asyncio.sleep(0.01)
    site.config["limits"]["timeout"] = "2s"
    assert (await (await site.open()).restart())["status"] == "running"
    site.api.released.set()
    assert (await first)["status"] == (await site.restart())["status"] == "done"


async def test_a_runner_that_was_taken_for_dead_still_stores_what_happened(site, monkeypatch):
    site.api.answer = site.api.hold
    await site.open()
    await site.approved()
    first = asyncio.create_task(site.restart())
    await until(lambda: site.api.writes)
    later(monkeypatch, 60)
    assert (await site.restart())["status"] == "unknown"
    site.api.released.set()
    assert (await first)["status"] == (await site.restart())["status"] == "done"
    assert len(site.api.writes) == 1


async def test_a_caller_who_hangs_up_does_not_stop_the_outcome_being_stored(site):
    site.api.answer = site.api.hold
    await site.open()
    action_id = await site.approved()
    call = asyncio.create_task(site.restart())
    await until(lambda: site.api.writes)
    call.cancel()
    await asyncio.wait([call])
    site.api.released.set()
    await until(lambda: "done" in site.steps(action_id))
    assert (await site.restart())["status"] == "done"
    assert len(site.api.writes) == 1


async def test_shutting_down_in_mid_flight_stores_unknown(site, monkeypatch):
    monkeypatch.setattr(journal, "_GRACE_SECONDS", 0)
    site.api.answer = site.api.hold
    await site.open()
    action_id = await site.approved()
    call = asyncio.create_task(site.restart())
    await until(lambda: site.api.writes)
    call.cancel()
    await site.stack.aclose()
    assert site.steps(action_id)[-1] == "unknown"
    assert (await (await site.open()).restart())["status"] == "unknown"


async def test_limits_on_arguments_and_waiting_requests(site, monkeypatch):
    monkeypatch.setattr(flow, "MOST_WAITING", 2)
    await site.open()
    assert (await site.restart(reason="x" * 9000))["error"] == "invalid_arguments"
    assert (await site.restart(key=""))["error"] == "invalid_arguments"
    answers = [await site.restart(key=key) for key in "abca"]
    assert [each.get("error") for each in answers] == [None, None, "rate_limited", None]
    assert (await site.restart(by="supervisor"))["status"] == "pending_approval"


async def test_a_time_must_be_fixed(site):
    site.action["parameters"]["at"] = {"format": "date-time"}
    await site.open()
    assert (await site.restart(at="-1h"))["error"] == "invalid_arguments"
    assert (await site.restart(at="2026-03-01T10:00:00Z"))["status"] == "pending_approval"


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (
            {"effect": "Restart {gateway}."},
            r"plantgate.yaml:\d+: \{gateway\} is not a parameter. Did you mean gateway_id",
        ),
        ({"run": {"source": "cmms", "request": {"path": "/a", "body": [{"b": "{c}"}]}}}, r"\{c\} is not a parameter"),
        ({"run": {"source": "cmms"}}, "exactly one of"),
        ({"run": {"source": "cmms", "topic": "a", "payload": '{"why": "{reason}"}'}}, "as a mapping"),
        ({"run": {"source": "commands", "sql": "delete from commands where tag = :tag"}}, ":tag, which is not"),
        ({"run": {"source": "commands", "sql": "insert into commands (tag) values ('{reason}')"}}, "as :name"),
        ({"run": {"source": "commands", "sql": "delete from commands; delete from equipment"}}, "one statement"),
        ({"require": [{"source": "erp", "sql": "select :tag", "message": "No."}]}, ":tag, which is not"),
        ({"run": {"source": "cmms", "request": {"path": "//elsewhere.example/a"}}}, "one slash"),
        ({"run": {"source": "erp", "sql": "delete from commands"}}, "read-only"),
        ({"parameters": {"gateway_id": {}, "reason": {}, "idempotency_key": {}}}, "another name"),
    ],
)
async def test_a_mistake_in_an_action_is_a_config_error(site, change, problem):
    site.action.update(change)
    with pytest.raises(SetupError, match=problem):
        await site.open()
