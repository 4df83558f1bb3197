import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from http.client import parse_headers
from itertools import accumulate, pairwise

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plantgate.server.direct import MAX_MESSAGE_BYTES
from tests.server.works import ACME, ENGINEER, KEYS, MONITOR, Works, call, ids
from tests.support.serving import (
    MODERN,
    REVISIONS,
    eventually,
    headers_for,
    http_request,
    http_server,
    message_of,
    request,
)

HTTP = {
    "allowed_hosts": ["gate.internal"],
    "allowed_origins": ["vscode-file://vscode-app"],
    "public_url": "https://Plant.example:443/",
    "metrics_roles": ["monitor"],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    works = Works(tmp_path_factory.mktemp("http"), auth={"keys": KEYS}, http=HTTP)
    with http_server(works.file) as server:
        server.works = works
        yield server
    assert server.process.returncode == 0
    assert "Traceback" not in server.log


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdk_client_sees_what_its_key_grants(server, mode):
    async with server.client(ACME, mode=mode) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["pumps"]
        assert ids((await client.call_tool("pumps")).structured_content) == [1]
    assert server.works.records(caller="key:acme", role="customer", tool="pumps")


@pytest.mark.parametrize("version", REVISIONS)
def test_every_revision_is_served_without_a_session(server, version):
    if version != MODERN:
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        opening = server.post("initialize", hello, token=ENGINEER, version=version)
        assert message_of(opening)["result"]["protocolVersion"] == version
        assert "mcp-session-id" not in opening.headers
    answer = message_of(server.post("tools/call", call("pumps"), token=ENGINEER, version=version))
    assert ids(answer["result"]["structuredContent"]) == [1, 2]
    assert server.works.records(tool="pumps")[-1]["protocol_version"] == version


@pytest.mark.parametrize("method", ["server/discover", "tools/list", "resources/list", "prompts/list"])
def test_no_list_may_be_cached_for_another_caller(server, method):
    result = message_of(server.post(method, token=ACME))["result"]
    assert (result["cacheScope"], result["ttlMs"]) == ("private", 0)


@pytest.mark.parametrize(
    "header", [None, "Bearer", "Bearer wrong", f"Basic {ACME}", f"Bearer {KEYS['acme']['sha256']}"]
)
def test_a_failed_sign_in_is_challenged_and_audited(server, header):
    before = len(server.works.records(tool="sign_in"))
    response = server.post("tools/call", call("pumps"), headers={"authorization": header} if header else {})
    assert response.status_code == 401
    assert response.headers["www-authenticate"].startswith("Bearer ")
    [record] = server.works.records(tool="sign_in")[before:]
    assert (record["outcome"], record["address"]) == ("refused", "127.0.0.1")
    assert "wrong" not in json.dumps(record)


def test_a_forwarded_address_is_not_believed_from_just_anyone(server):
    server.post("tools/list", headers={"x-forwarded-for": "203.0.113.9"})
    assert server.works.records(tool="sign_in")[-1]["address"] == "127.0.0.1"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "PLANT.example", "origin": "https://plant.example"}, 200),
        ({"host": "gate.internal:8000", "origin": "http://gate.internal:8000"}, 200),
        ({"origin": "vscode-file://vscode-app"}, 200),
        ({"host": "other.example"}, 421),
        ({"host": "other.example", "origin": "http://other.example"}, 421),
        ({"host": "localhost.other.example"}, 421),
        ({"host": "other.example@localhost"}, 421),
        ({"host": 'localhost:1"'}, 421),
        ({"host": "localhost/x"}, 421),
        ({"host": ""}, 421),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://localhost:1"}, 403),
        ({"origin": "http://plant.example"}, 403),
        ({"origin": "null"}, 403),
    ],
    ids=str,
)
def test_host_and_origin_are_checked(server, headers, status):
    assert server.post("tools/call", call("pumps"), token=ACME, headers=headers).status_code == status
    if status != 200:
        assert server.get("/", **headers).status_code == status


def test_two_credentials_are_refused(server):
    head = [("authorization", f"Bearer {ACME}"), ("authorization", f"Bearer {ENGINEER}")]
    assert server.http.post(server.url, headers=head).status_code == 400


def test_health_needs_no_sign_in_and_metrics_need_their_role(server):
    assert [server.get(path, host="pod.cluster").status_code for path in ("/healthz", "/readyz")] == [200, 200]
    server.ask("pumps", ACME)
    assert [server.get("/metrics", token).status_code for token in (None, ACME, MONITOR)] == [401, 403, 200]
    assert 'tool="pumps"' in server.get("/metrics", MONITOR).text


@pytest.mark.parametrize("version", ["2025-11-25", MODERN])
@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{not json", 400),
        (b"\xff", 400),
        (b"[]", 400),
        (b"[" * 100_000, 400),
        (b'{"jsonrpc":"2.0","id":1,"method":"x","params":' + b'{"a":' * 500 + b"1" + b"}" * 501, 400),
        (b" " * (MAX_MESSAGE_BYTES + 1), 413),
        ([b" " * MAX_MESSAGE_BYTES, b" "], 413),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_body_gets_a_json_rpc_error(server, version, body, status):
    headers = headers_for(request("tools/list"), version, ACME)
    response = server.http.post(server.url, content=iter(body) if isinstance(body, list) else body, headers=headers)
    assert (response.status_code, response.json()["error"]["code"] < 0) == (status, True)
    assert ids(server.ask("pumps", ACME)) == [1]


def plain_request(request_id, params):
    return http_request(request("tools/call", params, request_id=request_id), token=ENGINEER)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["pumps", "pid", "missing"]), min_size=1, max_size=5), st.data())
def test_requests_are_answered_in_order_however_their_bytes_arrive(server, tools, data):
    requests = [plain_request(number, call(tool)) for number, tool in enumerate(tools)]
    stream = b"".join(requests)
    edges = [*accumulate(map(len, requests)), *(found.end() for found in re.finditer(b"\r\n\r\n", stream))]
    cuts = sorted(data.draw(st.sets(st.sampled_from(edges) | st.integers(0, len(stream)))))
    with server.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start, end in pairwise([0, *cuts, len(stream)]):
            connection.sendall(stream[start:end])
            # A round trip elsewhere, so that the server has read this piece by itself.
            server.get("/healthz")
        with connection.makefile("rb") as answers:
            for number, tool in enumerate(tools):
                assert answers.readline() == b"HTTP/1.1 200 OK\r\n"
                answer = json.loads(answers.read(int(parse_headers(answers)["content-length"])))
                assert (answer["id"], "error" in answer) == (number, tool == "missing")


def test_a_request_behind_a_slow_one_waits_its_turn(server):
    with server.connect() as connection:
        connection.sendall(plain_request("slow", call("wait_for", name="ahead")))
        server.works.await_file("ahead.started")
        connection.sendall(plain_request("behind", call("pumps")))
        server.get("/healthz")
        server.works.release("ahead")
        seen = b""
        while b"behind" not in seen:
            seen += connection.recv(4096)
    assert seen.index(b"slow") < seen.index(b"behind")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (b"content-length: ", b"content-length: " + b"0" * 5000, 200),
        (b"content-length: ", b"content-length: -", 400),
        (b"content-length: ", b"content-length: 1\r\ncontent-length: ", 400),
        (b"content-length: ", b"transfer-encoding: chunked\r\ncontent-length: ", 400),
        (b"host: localhost\r\n", b"host: localhost\n", 400),
        (b"host: localhost\r\n", b"", 400),
        (b"host: ", b"host: localhost\r\nhost: ", 400),
        (b"host: ", b"connection: close\r\nhost: ", 200),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_odd_head_is_judged_by_the_http_parser(server, old, new, status):
    with server.connect() as connection:
        connection.sendall(plain_request(1, call("pumps")).replace(old, new))
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_a_malformed_call_is_audited(server):
    answer = message_of(server.post("tools/call", {"name": "pumps", "arguments": [1]}, token=ACME))
    assert answer["error"]["code"] == -32602
    assert server.works.records(caller="key:acme")[-1]["outcome"] == "invalid_arguments"


def test_endless_headers_are_cut_off(server):
    with server.connect() as connection:
        connection.sendall(b"POST /mcp HTTP/1.1\r\nx-long: ")
        with pytest.raises(ConnectionError):
            for _ in range(500):
                connection.sendall(b"x" * 100_000)


@pytest.mark.parametrize("version", ["2025-06-18", MODERN])
@pytest.mark.parametrize("meta", [{}, {"progressToken": 1}], ids=["direct", "sdk"])
def test_a_hang_up_cancels_the_call(server, version, meta):
    name = f"hang-up-{version}-{len(meta)}"
    before = len(server.works.records(outcome="cancelled"))
    message = request("tools/call", call("wait_for", name=name) | {"_meta": meta}, version)
    with server.hanging_up_after(message, version, ENGINEER):
        server.works.await_file(f"{name}.started")
    server.works.await_file(f"{name}.stopped")
    eventually(lambda: len(server.works.records(outcome="cancelled")) == before + 1)


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_long_call_reports_progress(server, mode):
    async def on_progress(progress, total, message):
        server.works.release(mode)

    async with server.client(ENGINEER, mode=mode) as client:
        result = await client.call_tool("wait_for", {"name": mode}, progress_callback=on_progress)
    assert not result.is_error


def mostly(usual, *others):
    return st.sampled_from([*[usual] * 3 * len(others), *others])


ABSENT = object()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@st.composite
def exchanges(draw):
    version = draw(st.sampled_from([*REVISIONS, MODERN, MODERN, MODERN]))
    arguments = draw(st.sampled_from([{}, {"first": 2}, {"first": "2"}]) | st.fixed_dictionaries({"first": JSON}))
    message = request(
        "tools/call", {"name": draw(mostly("pumps", "noisy?", "list_tables")), "arguments": arguments}, version
    )
    message["id"] = draw(mostly(1, "é\n", "", -1, 2**63, 10**30))
    headers = headers_for(message, version, draw(st.sampled_from([ACME, ENGINEER])))
    meta = message["params"].setdefault("_meta", {})
    prefix = "io.modelcontextprotocol/"
    faults = [
        *((message, key) for key in ("jsonrpc", "id", "method", "params", "result")),
        *((message["params"], key) for key in ("name", "arguments", "_meta", "requestState", "task")),
        *((meta, prefix + key) for key in ("protocolVersion", "clientCapabilities", "clientInfo", "logLevel")),
        (meta, "vendor/key"),
        *((headers, key) for key in ("mcp-protocol-version", "mcp-method", "mcp-name", "accept", "content-type")),
    ]
    header_values = st.sampled_from(
        [MODERN, "2025-06-18", "2099-01-01", "application/json", "*/*", "=?base64?cHVtcHM=?="]
    )
    for part, key in draw(st.lists(st.sampled_from(faults), max_size=2)):
        value = draw(st.just(ABSENT) | (header_values if part is headers else JSON | st.just(MODERN)))
        part.pop(key, None) if value is ABSENT else part.update({key: value})
    return message, headers


@settings(max_examples=300)
@given(exchanges())
def test_both_lanes_answer_and_audit_alike(server, exchange):
    """A repeated header means nothing to the SDK, and keeps a request out of the direct lane."""
    message, headers = exchange
    trail = server.works.folder / ".plantgate" / "audit.jsonl"

    def outcome(*extra):
        before = trail.stat().st_size if trail.exists() else 0
        response = server.http.post(server.url, content=json.dumps(message), headers=[*headers.items(), *extra])
        written = [json.loads(line) for line in (trail.read_bytes() if trail.exists() else b"")[before:].splitlines()]
        records = [{key: record[key] for key in record.keys() - {"time", "duration_ms"}} for record in written]
        is_json = response.text.startswith(("{", "event:"))
        return response.status_code, message_of(response) if is_json else response.text, records

    assert outcome() == outcome(("x-twice", "1"), ("x-twice", "2"))


def test_a_plain_call_takes_the_direct_lane(server):
    """For older revisions the SDK answers with events, which tells the lanes apart."""
    kinds = [
        server.post("tools/call", call("pumps") | {"_meta": meta}, token=ACME, version="2025-11-25").headers[
            "content-type"
        ]
        for meta in ({}, {"progressToken": 1})
    ]
    assert [kind.split(";")[0] for kind in kinds] == ["application/json", "text/event-stream"]


@pytest.mark.anyio
async def test_a_reload_revokes_at_once_tells_listeners_and_lets_calls_finish(tmp_path):
    works = Works(tmp_path, auth={"keys": KEYS})
    with http_server(works.file) as server, ThreadPoolExecutor() as threads:
        in_flight = threads.submit(server.ask, "wait_for", ENGINEER, name="reload")
        works.await_file("reload.started")
        whole = http_request(request("tools/call", call("pumps")), token=ACME)
        unfinished = [server.connect(), server.connect()]
        for connection, path in zip(unfinished, (b"/mcp", b"/mcp/"), strict=True):
            connection.sendall(whole[:-1].replace(b"/mcp", path))
        async with (
            server.client(ACME) as client,
            client.listen(tools_list_changed=True) as revoked,
            server.client(ENGINEER) as other,
            other.listen(tools_list_changed=True) as changes,
        ):
            works.change(auth={"keys": {"engineer": KEYS["engineer"]}}, instructions="Shifts change at seven.")
            with anyio.fail_after(60):
                assert type(await anext(changes)).__name__ == "ToolsListChanged"
                assert [change async for change in revoked] == []
        assert server.post("tools/call", call("pumps"), token=ACME).status_code == 401
        for connection in unfinished:
            with connection:
                connection.sendall(whole[-1:])
                assert connection.recv(12) == b"HTTP/1.1 401"
        assert message_of(server.post("server/discover", token=ENGINEER))["result"]["instructions"].endswith("seven.")
        works.release("reload")
        assert "pid" in in_flight.result()

        works.change(auth={"local": {"role": "engineer"}})
        eventually(lambda: server.post("tools/list", token=ENGINEER).status_code == 401)
        assert server.post("tools/list").status_code == 401
