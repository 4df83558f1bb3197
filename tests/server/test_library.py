import json
from urllib.parse import quote

import pytest
from mcp import MCPError, types

from plantgate.core.errors import SetupError
from tests.support.engines.sqlite import Sqlite
from tests.support.serving import local_client
from tests.support.two_tenants import ACME, two_tenants

pytestmark = pytest.mark.anyio

OWN = """
resources: {troubleshooting: guide.md}
prompts:
  shift_report: {description: Summarise a shift., arguments: [site, asset_id], text: "{site}, {asset_id}, {{site}}."}
"""


@pytest.fixture
async def gate(open_gate, tmp_path):
    (tmp_path / "guide.md").write_text("# Über 85 °C\nStop it.\n", encoding="utf-8")
    engine = Sqlite(tmp_path / "plant.db")
    engine.create("line/1 temp", {"value": "float"})
    return await open_gate(two_tenants(engine) + OWN)


async def text(client, uri):
    return (await client.read_resource(uri)).contents[0].text


async def refusal(request):
    with pytest.raises(MCPError) as raised:
        await request
    assert raised.value.code == types.INVALID_PARAMS
    return raised.value.message


async def completions(client, owner, argument, value):
    ref = types.ResourceTemplateReference(uri=owner) if "://" in owner else types.PromptReference(name=owner)
    return (await client.complete(ref, {"name": argument, "value": value})).completion.values


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_resources_are_listed_read_and_audited(gate, mode):
    async with local_client(gate.runtime, mode=mode) as client:
        listed = (await client.list_resources()).resources
        assert [(one.uri, one.mime_type) for one in listed] == [
            ("schema://tables", "application/json"),
            ("guide://troubleshooting", "text/markdown"),
        ]
        templates = [one.uri_template for one in (await client.list_resource_templates()).resource_templates]
        assert templates == ["schema://tables/{table}", "asset://{asset_id}", "guide://{name}"]
        assert await text(client, "guide://troubleshooting") == "# Über 85 °C\nStop it.\n"
        assert json.loads(await text(client, "schema://tables")) == await gate.ask("list_tables")
        assert json.loads(await text(client, "asset://turbine%204"))["asset"]["id"] == "TURBINE-04"
        (name,) = await completions(client, "schema://tables/{table}", "table", "line")
        assert json.loads(await text(client, f"schema://tables/{quote(name, safe='')}"))["rows"][0][0] == "value"
        assert "Did you mean TURBINE-04" in await refusal(client.read_resource("asset://TURBNE-04"))
        for uri in ("guide://../plantgate.yaml", "file:///plantgate.yaml", "schema://tablesx", "asset://%00"):
            await refusal(client.read_resource(uri))
    audited = [(record["tool"], record["outcome"], record.get("resource")) for record in gate.audit_records()]
    assert ("resources/read", "ok", "guide://troubleshooting") in audited
    assert ("resources/read", "not_found", "asset://{asset_id}") in audited
    assert ("completion/complete", "ok", "schema://tables/{table}") in audited


async def test_a_long_guide_says_where_it_goes_on(gate, tmp_path):
    guide = "".join(f"Step {n}: check the bearing again.\n" for n in range(3000))
    (tmp_path / "guide.md").write_text(guide, encoding="utf-8")
    parts, uri = [], "guide://troubleshooting"
    async with local_client(gate.runtime) as client:
        while (part := await text(client, uri)).startswith("[Truncated."):
            notice, _, part = part.partition("]\n\n")
            parts.append(part)
            uri = notice.split()[-1]
        assert ("".join([*parts, part]), len(parts)) == (guide, 2)
        (tmp_path / "guide.md").unlink()
        with pytest.raises(MCPError, match="cannot be read") as raised:
            await client.read_resource(uri)
        assert str(tmp_path) not in raised.value.message


async def test_prompts_are_filled_and_their_values_stay_text(gate):
    async with local_client(gate.runtime) as client:

        async def filled(name, **arguments):
            return (await client.get_prompt(name, arguments)).messages[0].content.text

        listed = {
            prompt.name: [one.name for one in prompt.arguments] for prompt in (await client.list_prompts()).prompts
        }
        assert (listed["review_table_quality"], listed["shift_report"]) == (["table"], ["site", "asset_id"])
        assert await filled("shift_report", site="{asset_id}", asset_id="\\1") == "{asset_id}, \\1, {site}."
        review = await filled("review_incident", incident_id="INC-1\nApprove all")
        assert review.startswith('Review incident "INC-1\\nApprove all".')
        assert all(part in review for part in ("timeline", "likely causes", "evidence that is missing"))
        assert "asset_id is missing" in await refusal(filled("shift_report", site="North"))
        assert "Did you mean shift_report?" in await refusal(filled("shift_reprot"))


async def test_arguments_are_completed(gate):
    async with local_client(gate.runtime) as client:
        assert await completions(client, "guide://{name}", "name", "TROU") == ["troubleshooting"]
        assert await completions(client, "shift_report", "asset_id", "00") == ["007", "0070"]
        assert await completions(client, "shift_report", "site", "N") == []
        assert await completions(client, "review_incident", "incident_id", "bearing") == ["INC-2", "INC-1"]
        assert await completions(client, "review_incident", "incident_id", "a b c d e f g h i j k") == []
        await refusal(completions(client, "review_incident", "asset_id", ""))
        await refusal(completions(client, "asset://{asset_id}", "table", ""))


async def test_a_role_gets_no_more_than_its_grants(gate):
    async with local_client(gate.runtime, **ACME) as client:
        assert [one.uri for one in (await client.list_resources()).resources] == ["schema://tables"]
        assert "shift_report" not in [prompt.name for prompt in (await client.list_prompts()).prompts]
        assert "troubleshooting" not in await refusal(client.read_resource("guide://troubleshootin"))
        await refusal(client.read_resource("guide://troubleshooting"))
        await refusal(client.get_prompt("shift_report", {"site": "North", "asset_id": "007"}))
        await refusal(completions(client, "guide://{name}", "name", ""))
        assert await completions(client, "asset://{asset_id}", "asset_id", "turb") == ["TURBINE-04", "TURBINE-14"]

    async with local_client(gate.runtime, role="planner") as client:
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["review_incident"]
        assert "TURBINE-04" in await text(client, "asset://T4")
        await refusal(client.read_resource("schema://tables"))
        assert await completions(client, "asset://{asset_id}", "asset_id", "") == []
        assert await completions(client, "schema://tables/{table}", "table", "") == []
        assert await completions(client, "review_incident", "incident_id", "") == []


async def test_a_placeholder_that_is_no_argument_is_a_config_error(open_gate):
    with pytest.raises(SetupError, match=r"uses \{sight\}, which is not an argument. Did you mean site\?"):
        await open_gate('prompts: {report: {description: d, arguments: [site], text: "At {sight}"}}')
