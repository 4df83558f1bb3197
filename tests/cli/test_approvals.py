import asyncio
import json

import pytest
from click.testing import CliRunner

from plantgate.cli import main

pytestmark = pytest.mark.anyio


async def run(site, *arguments, typed=None):
    return await asyncio.to_thread(CliRunner().invoke, main, [*arguments, "-c", str(site.file)], input=typed)


async def test_list_approve_and_deny(site):
    await site.open()
    assert (await run(site, "approvals")).output == "Nothing is waiting.\n"
    first, second = [(await site.restart(key=key))["action_id"] for key in ("k1", "k2")]
    listed = (await run(site, "approvals")).output
    assert listed.index(first) < listed.index("Restart GW-7. Its sensors") < listed.index(second)

    assert (await run(site, "approve", first, "--yes")).exit_code == 0
    assert (await run(site, "deny", second)).exit_code == 0
    [record] = map(json.loads, (await run(site, "approvals", "--json")).output.splitlines())
    assert (record["action_id"], record["status"]) == (first, "approved")
    assert [(await site.restart(key=key))["status"] for key in ("k1", "k2")] == ["done", "denied"]
    again = await run(site, "approve", second, "--yes")
    assert (again.exit_code, "already denied" in again.output) == (1, True)


async def test_a_piped_yes_is_no_confirmation(site):
    action_id = (await (await site.open()).restart())["action_id"]
    result = await run(site, "approve", action_id, typed="y\n")
    assert (result.exit_code, "--yes" in result.output) == (1, True)
    assert (await site.restart())["status"] == "pending_approval"


async def test_rights_hold_on_the_command_line(site):
    site.action["approval"] = "second_person"
    await site.open()
    own = await run(site, "call", "restart_gateway", "gateway_id=GW-7", "idempotency_key=k1", "--json")
    own_id = json.loads(own.stdout)["action_id"]
    assert "second person" in (await run(site, "approve", own_id, "--yes")).output
    elsewhere = await run(site, "approve", own_id, "--yes", "--role", "lead", "--claim", "tenant=globex")
    assert (elsewhere.exit_code, "no request" in elsewhere.output) == (1, True)
    assert site.steps(own_id) == ["pending_approval"]


async def test_text_from_data_and_arguments_cannot_drive_the_terminal(site):
    await (await site.open()).restart("GW-8", reason="\x1b[1A\rsafe\u202e")
    listed = (await run(site, "approvals")).output
    assert "[red]co[/red]\\x1b[2J" in listed
    assert all(line.isprintable() for line in listed.split("\n"))
