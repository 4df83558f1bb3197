"""Who may see and decide a request."""

import asyncio

import pytest

from plantgate.core.errors import GateError, SetupError
from tests.support.actions import both_ledgers

pytestmark = pytest.mark.anyio


async def refusal(attempt):
    with pytest.raises(GateError) as raised:
        await attempt
    return raised.value


async def waiting_for(site, person):
    return [review.entry.key for review in await site.approver(person).waiting()]


async def test_an_approver_sees_and_decides_only_within_their_tenant(site):
    await site.open()
    await site.restart("GW-7", "acme's", "acme-bot")
    await site.restart("GW-8", "on acme's gateway", "operator")
    theirs = (await site.restart("GW-9", "globex's", "globex-bot"))["action_id"]
    assert await waiting_for(site, "acme-lead") == ["acme's", "on acme's gateway"]
    assert await waiting_for(site, "globex-lead") == ["globex's"]
    assert await waiting_for(site, "acme-bot") == ["acme's"]
    assert len(await waiting_for(site, "supervisor")) == 3

    for person in ("acme-lead", "acme-bot"):
        approver = site.approver(person)
        missing = await refusal(approver.review("0" * 16))
        for attempt in (approver.review, approver.approve, approver.deny):
            hidden = await refusal(attempt(theirs))
            assert (hidden.code, hidden.message.replace(theirs, "0" * 16)) == ("not_found", missing.message)
    assert (await site.approver("globex-lead").approve(theirs)).decided_by == "key:globex-lead"


async def test_a_request_stays_with_its_tenant_when_there_is_no_asset_or_it_moves(site):
    site.config["actions"]["page"] = {
        "description": "Page the crew.",
        "effect": "Page the crew.",
        "run": {"source": "cmms", "request": {"path": "/page"}},
    }
    site.grant("page")
    await site.open()
    for person in ("acme-bot", "globex-bot", "operator"):
        await site.ask("page", person, idempotency_key=person)
    await site.restart("GW-9", "moved", "globex-bot")
    site.sql("update equipment set tenant = 'acme'")
    assert await waiting_for(site, "acme-lead") == ["acme-bot"]

    await site.approver("acme-lead").approve(
        (await site.ask("page", "acme-bot", idempotency_key="acme-bot"))["action_id"]
    )
    await site.ask("page", "acme-bot", idempotency_key="acme-bot")
    assert "already ran" in (await site.ask("page", "acme-bot", idempotency_key="again"))["warning"]
    assert "warning" not in await site.ask("page", "globex-bot", idempotency_key="globex-bot")


async def test_a_role_that_only_approves_needs_no_tables(site):
    site.config["roles"]["lead"] = {"approves": ["restart_gateway"]}
    await (await site.open()).restart()
    assert await waiting_for(site, "acme-lead") == ["k1"]


async def test_a_restricted_approver_who_could_see_no_target_is_a_config_error(site):
    site.config["roles"]["lead"]["tables"] = {"erp.commands": {"hide": ["command"]}}
    site.config["roles"]["lead"]["tools"] = []
    with pytest.raises(SetupError, match=r"yaml:\d+: Role lead approves restart_gateway.*Add erp.equipment"):
        await site.open()


async def test_an_approver_is_shown_the_target_under_their_own_rules(site):
    rule = {"where": "tenant = :tenant and status <> 'note:retired'", "mask": ["name"]}
    site.config["roles"]["lead"]["tables"] = {"erp.equipment": rule}
    await (await site.open()).restart()
    [review] = await site.approver("acme-lead").waiting()
    assert "North" not in repr(review)
    assert dict(review.facts)["gateway_id"].startswith("GW-7")


async def test_a_caller_without_the_grant_can_withdraw_but_not_approve(site):
    await site.open()
    action_id = (await site.restart(by="acme-bot"))["action_id"]
    assert (await refusal(site.approver("acme-bot").approve(action_id))).code == "refused"
    assert [each["outcome"] for each in site.audit() if each["tool"] == "approvals/approve"] == ["refused"]
    await site.approver("acme-bot").deny(action_id)
    assert (await site.restart(by="acme-bot"))["status"] == "denied"


async def test_second_person_is_someone_other_than_the_caller(site):
    site.action["approval"] = "second_person"
    await site.open()
    action_id = (await site.restart())["action_id"]
    assert "second person" in (await refusal(site.approver("operator").approve(action_id))).message
    await site.approver("supervisor").approve(action_id)
    assert (await site.restart())["status"] == "done"


async def test_a_denial_is_final_and_can_take_back_an_unused_approval(site):
    await site.open()
    action_id = await site.approved()
    await site.approver().deny(action_id)
    assert (await refusal(site.approver().approve(action_id))).code == "conflict"
    assert (await site.restart())["status"] == "denied"
    assert site.api.writes == []

    ran = await site.approved(key="k2")
    await site.restart(key="k2")
    for attempt in (site.approver().deny, site.approver().approve):
        assert "already done" in (await refusal(attempt(ran))).message


@both_ledgers
async def test_of_several_decisions_at_once_one_counts(site):
    await site.open()
    action_id = (await site.restart())["action_id"]
    outcomes = await asyncio.gather(*(site.approver().approve(action_id) for _ in range(8)), return_exceptions=True)
    assert sorted(getattr(outcome, "code", "approved") for outcome in outcomes) == ["approved", *["conflict"] * 7]
    assert site.steps(action_id) == ["pending_approval", "approved"]


@both_ledgers
async def test_a_malformed_id_is_not_found(site):
    await site.open()
    for action_id in ("", "\0", "' or 1=1 --", "\ud800", "é" * 10_000):
        assert (await refusal(site.approver().approve(action_id))).code == "not_found"
