"""However a client leaves, its query leaves the engine. The query would run for hours, so no timing is needed."""

import pytest

from tests.server.works import Works, call
from tests.support.serving import MODERN, PATIENCE, eventually, http_server, request, stdio_server

LANES = {"direct": {}, "sdk": {"progressToken": 1}}
ENDLESS = "select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b, generate_series(1, 1000) c"


@pytest.fixture
def works(tmp_path, postgres):
    def running():
        sql = "select 1 from pg_stat_activity where state = 'active' and pid <> pg_backend_pid()"
        return len(postgres.query(f"{sql} and datname = current_database() and query ilike '%generate_series%'"))

    tools = {"endless": {"description": "Counts for hours.", "source": "db", "sql": ENDLESS}}
    works = Works(tmp_path, sources={"db": {"url": postgres.url}}, tools=tools, roles={}, auth={}, modules=[])
    works.running = running
    return works


def test_a_hang_up(works):
    with http_server(works.file) as server:
        for version in ("2025-11-25", MODERN):
            for meta in LANES.values():
                message = request("tools/call", call("endless") | {"_meta": meta}, version)
                with server.hanging_up_after(message, version):
                    eventually(works.running)
                eventually(lambda: not works.running())
    assert len(works.records(outcome="cancelled")) == 4


def test_a_cancellation_and_the_end_of_input(works, mosquitto):
    live = [{"source": "broker", "topic": "plant/{asset}/{metric}"}]
    works.change(sources=works.settings["sources"] | {"broker": {"url": mosquitto.url}}, plant={"live": live})
    with stdio_server(works.file) as server:
        server.open()
        for lane, meta in LANES.items():
            server.send(request("tools/call", call("endless") | {"_meta": meta}, request_id=lane))
            eventually(works.running)
            server.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": lane}})
            eventually(lambda: not works.running())
        server.send(request("tools/call", call("endless")))
        eventually(works.running)
        server.process.stdin.close()
        assert server.process.wait(PATIENCE) == 0
    eventually(lambda: not works.running())
    assert len(works.records(outcome="cancelled")) == 3


def test_an_idle_server_with_a_broker_connected_exits_at_the_end_of_input(tmp_path, mosquitto):
    mosquitto.publish("plant/PUMP-1/flow", '{"value": 7, "time": "2026-03-01T10:00:00Z"}', retain=True)
    live = [{"source": "broker", "topic": "plant/{asset}/{metric}"}]
    settings = {"tools": {}, "roles": {}, "auth": {}, "modules": []}
    works = Works(tmp_path, sources={"broker": {"url": mosquitto.url}}, plant={"live": live}, **settings)
    with stdio_server(works.file) as server:
        answer = server.exchange(request("tools/call", call("get_telemetry", asset_id="PUMP-1")))
        assert answer["result"]["structuredContent"]["series"][0]["latest"]["value"] == 7
        server.process.stdin.close()
        assert server.process.wait(PATIENCE) == 0
    assert "Traceback" not in server.log
