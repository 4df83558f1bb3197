"""Approval in the host's own dialog, with the real SDK client."""

from contextlib import asynccontextmanager

import mcp_types as types
import pytest
from mcp import MCPError

from tests.support.actions import key_of
from tests.support.serving import MODERN, http_server, local_client, stdio_client

pytestmark = pytest.mark.anyio

YES = types.ElicitResult(action="accept", content={"approve": True})


class Person:
    def __init__(self, answer=YES):
        self.answer, self.asked = answer, []

    async def __call__(self, _context, params):
        self.asked.append(params.message)
        return self.answer


def arguments(key="k1", gateway_id="GW-7"):
    return {"gateway_id": gateway_id, "idempotency_key": key}


async def status(client, key="k1"):
    return (await client.call_tool("restart_gateway", arguments(key))).structured_content["status"]


@asynccontextmanager
async def connected(site, transport, **options):
    if transport == "stdio":
        async with stdio_client(site.write(), **options) as client:
            yield client
    else:
        with http_server(site.write()) as server:
            async with server.client(key_of("operator"), **options) as client:
                yield client


@pytest.mark.parametrize(("transport", "version"), [("stdio", MODERN), ("http", MODERN), ("stdio", "2025-11-25")])
async def test_the_hosts_user_approves_or_denies(site, transport, version):
    person = Person()
    mode = "auto" if version == MODERN else "legacy"
    async with connected(site, transport, mode=mode, elicitation_callback=person) as client:
        assert client.protocol_version == version
        assert [await status(client), await status(client)] == ["done", "done"]
        [message] = person.asked
        assert message.startswith("Restart GW-7. Its sensors go silent")
        assert "gateway_id: GW-7 (North gateway)" in message

        for key, answer, expected in (
            ("declined", types.ElicitResult(action="decline"), "denied"),
            ("unticked", types.ElicitResult(action="accept", content={"approve": False}), "denied"),
            ("dismissed", types.ElicitResult(action="cancel"), "pending_approval"),
            ("empty", types.ElicitResult(action="accept", content={}), "pending_approval"),
        ):
            person.answer = answer
            assert await status(client, key) == expected
        assert "already ran on this target" in person.asked[-1]
    assert len(site.api.writes) == 1


@pytest.mark.parametrize(
    ("approval", "role", "can_ask"),
    [("second_person", "engineer", True), ("person", "assistant", True), ("person", "engineer", False)],
)
async def test_nobody_is_asked_who_cannot_approve(site, approval, role, can_ask):
    site.action["approval"] = approval
    person = Person()
    runtime = (await site.open()).runtime
    async with local_client(
        runtime, role, {"tenant": "acme"}, elicitation_callback=person if can_ask else None
    ) as client:
        assert await status(client) == "pending_approval"
    assert person.asked == site.api.writes == []


async def test_an_answer_counts_once_and_only_for_the_question_that_was_asked(site):
    await site.open()
    with http_server(site.file) as server:

        async def send(sent, state=None, by="operator", answered=True):
            async with server.client(key_of(by), elicitation_callback=Person()) as client:
                try:
                    return await client.session.call_tool(
                        "restart_gateway",
                        sent,
                        input_responses={"approval": YES} if answered else None,
                        request_state=state,
                        allow_input_required=True,
                    )
                except MCPError as error:
                    return error.code

        state = (await send(arguments(), answered=False)).request_state
        action_id = (await site.restart())["action_id"]
        for incomplete in (await send(arguments()), await send(arguments(), state, answered=False)):
            assert incomplete.request_state == state
        for astray in (
            await send(arguments(), action_id),
            await send(arguments("k2"), state),
            await send(arguments("k3", "GW-8"), state),
            await send(arguments(), state, by="supervisor"),
        ):
            assert astray == types.INVALID_PARAMS
        assert (await send(arguments(gateway_id="GW-8"), state)).structured_content["error"] == "conflict"
        assert (await send(arguments(), state, by="acme-bot")).structured_content["status"] == "pending_approval"
        assert site.api.writes == []

        assert [(await send(arguments(), state)).structured_content["status"] for _ in range(3)] == ["done"] * 3
        assert await send(arguments("k4"), state) == types.INVALID_PARAMS

        async with server.client(key_of("operator"), mode="legacy", elicitation_callback=Person()) as older:
            pending = (await older.call_tool("restart_gateway", arguments("k5"))).structured_content
        assert pending["approval_url"] == f"{server.address}/approvals/{pending['action_id']}"
    assert len(site.api.writes) == 1
