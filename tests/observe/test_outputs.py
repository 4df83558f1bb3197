"""Logs, Prometheus and OpenTelemetry, from a real server, with a collector on loopback."""

import json
import sqlite3
import threading
from collections import defaultdict
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.processes import free_port
from tests.support.serving import http_server

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("observed")
    with closing(sqlite3.connect(folder / "erp.db")) as connection:
        connection.executescript("create table notes (body text); insert into notes values ('MARKED-row')")
    (folder / "plantgate.yaml").write_text(
        f"""\
sources:
  erp: {{url: "sqlite:///erp.db"}}
  down: {{url: "postgresql://reader:MARKED-password@127.0.0.1:{free_port()}/erp"}}
"""
    )
    exported = defaultdict(bytes)

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            exported[self.path] += self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
            "PLANTGATE_LOG": "debug",
        }
        with http_server(folder / "plantgate.yaml", env=settings) as server:
            call = {"name": "execute_sql_query", "arguments": {"source": "erp", "query": "select * from notes"}}
            server.post("tools/call", call, headers={"traceparent": f"00-{TRACE_ID}-b7ad6b7169203331-01"})
            server.ask("execute_sql_query", source="erp", query="select 'MARKED-literal' from from")
            server.ask("execute_sql_query", source="down", query="select 1 from notes")
            metrics = server.get("/metrics", server.token).text
        collector.shutdown()
    return SimpleNamespace(log=server.log, metrics=metrics, exported=exported)


def test_logs_are_json_lines(outputs):
    lines = [json.loads(line) for line in outputs.log.splitlines() if line.startswith("{")]
    calls = {line["outcome"]: line["level"] for line in lines if "outcome" in line}
    assert (calls["ok"], calls["source_unavailable"]) == ("debug", "warning")


def test_prometheus_counts_calls(outputs):
    assert 'plantgate_call_duration_seconds_count{outcome="ok",tool="execute_sql_query"} 1.0' in outputs.metrics


def test_spans_join_the_clients_trace_and_are_flushed_at_shutdown(outputs):
    request = ExportTraceServiceRequest.FromString(outputs.exported["/v1/traces"])
    spans = [span for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans]
    assert [span.name for span in spans] == ["execute_sql_query"] * 3
    assert spans[0].trace_id.hex() == TRACE_ID
    assert b"plantgate.call.duration" in outputs.exported["/v1/metrics"]


def test_nothing_holds_a_secret_a_literal_or_a_row(outputs):
    assert "MARKED" not in outputs.log + outputs.metrics + repr(outputs.exported)
