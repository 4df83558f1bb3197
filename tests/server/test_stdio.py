import json
import subprocess
import sys

import pytest
from mcp.shared.exceptions import MCPError

from plantgate.server.direct import MAX_MESSAGE_BYTES
from tests.server.works import Works, call, ids
from tests.support.serving import MODERN, PATIENCE, SERVE, eventually, request, stdio_client, stdio_server

OLDEST = "2024-11-05"


@pytest.fixture(scope="module", params=[OLDEST, MODERN])
def session(request, tmp_path_factory):
    works = Works(tmp_path_factory.mktemp("stdio"))
    with stdio_server(works.file, env={"PYTHONIOENCODING": "cp1252"}) as server:
        server.works, server.version = works, request.param
        server.opening = server.open(request.param)["result"]
        yield server


def tool_call(session, params, request_id=1):
    return request("tools/call", params, session.version, request_id)


def test_the_opening_gives_instructions_and_promises_news_of_changes(session):
    assert session.opening["instructions"].endswith("Shifts change at six.")
    assert session.opening["capabilities"]["tools"] == {"listChanged": True}
    assert session.opening.get("protocolVersion", MODERN) == session.version


def test_an_answer_is_whole_as_text_and_as_structure(session):
    result = session.exchange(tool_call(session, call("pumps")))["result"]
    assert result["structuredContent"]["rows"] == [[1, "温度 Δ°C"], [2, 'Feed "B"']]
    assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
    assert result["_meta"]["title"]
    record = session.works.records(tool="pumps")[-1]
    assert (record["transport"], record["protocol_version"]) == ("stdio", session.version)


@pytest.mark.parametrize("params", [call("pumps"), call("pumps", first="seven")])
def test_both_lanes_answer_alike(session, params):
    through_the_sdk = params | {"_meta": {"progressToken": 1}}
    assert session.exchange(tool_call(session, params)) == session.exchange(tool_call(session, through_the_sdk))


def test_nothing_that_prints_reaches_the_stream(session):
    assert session.exchange(tool_call(session, call("noisy")))["result"]["structuredContent"]["read"] == ""
    eventually(lambda: "printed by a child" in session.log)
    for text in ("printed while loading", "written while loading", "printed in a call", "written in a call", "first"):
        assert text in session.log


@pytest.mark.parametrize(
    ("line", "request_id", "code"),
    [
        (b"{not json", None, -32700),
        (b"\xff\xfe", None, -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"x","params":{"a":"\\ud800"}}', 1, -32700),
        (b"[" * 100_000, None, -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"x","params":' + b'{"a":' * 500 + b"1" + b"}" * 501, 1, -32700),
        (b"[]", None, -32600),
        (b"7", None, -32600),
        (b'{"id":"a","method":"ping"}', "a", -32600),
        (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', None, -32600),
        (b'{"jsonrpc":"2.0","id":3,"method":"tools/call","params":[1]}', 3, -32600),
        (b'"' + b"x" * 3 * MAX_MESSAGE_BYTES + b'"', None, -32600),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_line_gets_an_error_and_the_server_goes_on(session, line, request_id, code):
    answer = session.exchange(line)
    assert (answer["id"], answer["error"]["code"]) == (request_id, code)
    assert ids(session.exchange(tool_call(session, call("pumps")))["result"]["structuredContent"]) == [1, 2]


@pytest.mark.parametrize("meta", [{}, {"traceparent": "left to the sdk"}], ids=["direct", "sdk"])
def test_a_cancelled_call_cleans_up_and_is_audited_but_not_answered(session, meta):
    name = f"cancel{len(meta)}"
    before = len(session.works.records(outcome="cancelled"))
    session.send(tool_call(session, call("wait_for", name=name) | {"_meta": meta}, "slow"))
    session.works.await_file(f"{name}.started")
    assert session.exchange(tool_call(session, call("pumps"), "quick"))["id"] == "quick"
    session.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "slow"}})
    session.works.await_file(f"{name}.stopped")
    eventually(lambda: len(session.works.records(outcome="cancelled")) == before + 1)
    assert session.exchange(tool_call(session, call("pumps"), "next"))["id"] == "next"


def test_a_long_call_reports_progress(session):
    news = session.exchange(tool_call(session, call("wait_for", name="long") | {"_meta": {"progressToken": "p"}}))
    assert (news["method"], news["params"]["progressToken"]) == ("notifications/progress", "p")
    session.works.release("long")
    while "id" not in (news := session.receive()):
        pass
    assert not news["result"]["isError"]


def test_a_reload_is_announced_and_takes_effect(session):
    if session.version == MODERN:
        listen = request("subscriptions/listen", {"notifications": {"toolsListChanged": True}}, request_id="listen")
        assert session.exchange(listen)["method"] == "notifications/subscriptions/acknowledged"
    session.works.change(tools=session.works.settings["tools"] | {"more": session.works.settings["tools"]["pumps"]})
    kinds = ["tools"] if session.version == MODERN else ["tools", "resources", "prompts"]
    assert [session.receive()["method"] for _ in kinds] == [f"notifications/{kind}/list_changed" for kind in kinds]
    listed = session.exchange(request("tools/list", version=session.version))["result"]["tools"]
    assert "more" in [tool["name"] for tool in listed]


@pytest.mark.anyio
async def test_the_sdk_client_is_the_caller_that_the_options_name(tmp_path):
    async with stdio_client(Works(tmp_path).file, "--role", "customer", "--claim", "tenant=globex") as client:
        listed = await client.list_tools()
        assert ([tool.name for tool in listed.tools], listed.cache_scope) == (["pumps"], "private")
        assert ids((await client.call_tool("pumps")).structured_content) == [2]
        refusals = []
        for name in ("noisy", "nosey"):
            with pytest.raises(MCPError) as refusal:
                await client.call_tool(name)
            refusals.append((refusal.value.code, refusal.value.message.replace(name, "it")))
        assert refusals[0] == refusals[1]


def test_piped_requests_are_answered_before_the_exit(tmp_path):
    lines = "\r\n\n".join(json.dumps(request("tools/call", call("pid"), request_id=n)) for n in range(40))
    done = subprocess.run([*SERVE, Works(tmp_path).file], input=lines.encode(), capture_output=True, timeout=PATIENCE)
    assert sorted(json.loads(line)["id"] for line in done.stdout.splitlines()) == list(range(40))
    assert done.returncode == 0


def test_the_end_of_input_stops_calls_and_the_process_even_with_a_stuck_thread(tmp_path):
    works = Works(tmp_path)
    with stdio_server(works.file) as server:
        server.send(request("tools/call", call("stuck")))
        server.send(request("tools/call", call("wait_for", name="never"), request_id=2))
        works.await_file("stuck.started")
        works.await_file("never.started")
        server.process.stdin.close()
        assert server.process.wait(PATIENCE) == 0
    assert {record["tool"] for record in works.records(outcome="cancelled")} == {"stuck", "wait_for"}
    assert "Traceback" not in server.log


def test_a_caller_whose_role_is_removed_is_denied_everything(tmp_path):
    works = Works(tmp_path)
    with stdio_server(works.file, "--role", "customer", "--claim", "tenant=acme") as server:
        server.open(OLDEST)
        works.change(roles={"monitor": {}}, auth={})
        assert all("list_changed" in server.receive()["method"] for _ in range(3))
        assert "error" in server.exchange(request("tools/call", call("pumps"), OLDEST))
        assert server.exchange(request("tools/list", version=OLDEST))["result"]["tools"] == []
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0 or sys.platform == "win32"


def test_an_unknown_role_stops_the_start(tmp_path):
    with stdio_server(Works(tmp_path).file, "--role", "custmer") as server:
        assert server.process.wait(PATIENCE) == 1
    assert "Did you mean customer?" in server.log
    assert server.lines.empty()


def test_the_config_may_be_named_as_for_other_commands(demo):
    with stdio_server("-c", demo / "plantgate.yaml") as server:
        assert "Shifts change" in server.open()["result"]["instructions"]
