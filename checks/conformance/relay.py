"""Scenarios for features that Plantgate offers, but under names or arguments that no config can match to the suite's.

A relay changes what the request asks for. The answer reaches the suite untouched.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

_CHART = {"asset_id": "PUMP-123", "start": "2026-01-01", "end": "2026-01-02", "chart": True}
_OF_AN_APPROVAL = ("request-state", "missing-input-response", "result-type", "tampered-state", "validate-input")

RELAYED = {
    "tools-call-image": {"name": "get_telemetry", "arguments": _CHART},
    "resources-read-text": {"uri": "guide://readme"},
    "resources-templates-read": {"uri": "asset://PUMP-123"},
    **{
        f"input-required-result-{name}": {"name": "restart", "arguments": {"idempotency_key": name}}
        for name in _OF_AN_APPROVAL
    },
}


@contextmanager
def relay(url, params):
    """The address of a relay to `url` that puts `params` into each call or read."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            headers = {name.lower(): value for name, value in self.headers.items()}
            del headers["content-length"]
            if message.get("method") in ("tools/call", "resources/read"):
                message["params"] |= params
                if "mcp-name" in headers:
                    headers["mcp-name"] = params.get("name") or params["uri"]
            response = httpx2.post(url, json=message, headers=headers, timeout=60, trust_env=False, verify=False)
            self.send_response(response.status_code)
            self.send_header("content-type", response.headers.get("content-type", "text/plain"))
            self.end_headers()
            self.wfile.write(response.content)

        def do_GET(self):
            self.send_error(405)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()
