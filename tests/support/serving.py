"""Real `plantgate serve` processes and real MCP clients, for tests, checks and benchmarks."""

import json
import os
import queue
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from urllib.parse import urlsplit

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

SERVE = [sys.executable, "-m", "plantgate", "serve"]
MODERN = "2026-07-28"
REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN)
PATIENCE = 60


def stdio_client(target, *arguments, env=None, **options):
    """An `mcp.Client` of its own server. `options` are the client's, such as mode="legacy"."""
    command = [*SERVE[1:], str(target), *map(str, arguments)]
    return Client(StdioServerParameters(command=SERVE[0], args=command, env={**os.environ, **(env or {})}), **options)


def local_client(runtime, role=None, claims=None, **options):
    """An `mcp.Client` of a server in this process."""
    from plantgate.server.context import Serving
    from plantgate.server.listeners import Listeners
    from plantgate.server.protocol import build_server

    return Client(build_server(Serving(runtime, role, claims), Listeners(runtime)), **options)


def request(method, params=None, version=MODERN, request_id=1):
    """A JSON-RPC request as a client of that revision writes it."""
    params = dict(params or {})
    if version == MODERN:
        envelope = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        params["_meta"] = envelope | params.get("_meta", {})
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def headers_for(message, version=MODERN, token=None):
    headers = {
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": version,
    }
    if version == MODERN:
        headers["mcp-method"] = message["method"]
        if name := message["params"].get("name", message["params"].get("uri")):
            headers["mcp-name"] = name
    if token:
        headers["authorization"] = f"Bearer {token}"
    return headers


def http_request(message, version=MODERN, token=None):
    body = json.dumps(message).encode()
    head = headers_for(message, version, token) | {"host": "localhost", "content-length": len(body)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in head.items())
    return f"POST /mcp HTTP/1.1\r\n{lines}\r\n".encode() + body


def message_of(response):
    """The JSON-RPC answer in an HTTP response, whether it came as JSON or as events."""
    if response.headers["content-type"].startswith("text/event-stream"):
        return json.loads(re.findall(r"^data: (.+)$", response.text, re.MULTILINE)[-1])
    return response.json()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)
    return value


class _Process:
    def __init__(self, arguments, env, **pipes):
        self.process = subprocess.Popen(
            [*SERVE, *map(str, arguments)], env={**os.environ, **(env or {})}, stderr=subprocess.PIPE, **pipes
        )
        self._stderr = []
        self._readers = []
        self._read(self.process.stderr, self._stderr.append)

    @property
    def log(self):
        return b"".join(self._stderr).decode(errors="replace")

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.wait()
            for reader in self._readers:
                reader.join(5)

    def _read(self, stream, on_line):
        def read():
            with stream:
                for line in stream:
                    on_line(line)

        self._readers.append(threading.Thread(target=read, daemon=True))
        self._readers[-1].start()


class HttpServer(_Process):
    """`address` is like http://127.0.0.1:8000, `url` ends in /mcp, and `token` is the printed one, if any."""

    def wait_until_ready(self):
        eventually(lambda: "Serving MCP at" in self.log or not self._readers[0].is_alive())
        found = re.search(r"Serving MCP at (\S+)/mcp\n", self.log)
        assert found, self.log
        self.address, self.url = found[1], f"{found[1]}/mcp"
        self.token = None
        if "--no-auth" not in self.process.args:
            eventually(lambda: re.search(r"Bearer \S+\n|Callers sign in", self.log))
            self.token = next(iter(re.findall(r"Bearer (\S+)\n", self.log)), None)

    @asynccontextmanager
    async def client(self, token=None, auth=None, **options):
        token = token or self.token
        headers = {"authorization": f"Bearer {token}"} if token else {}
        async with (
            httpx2.AsyncClient(headers=headers, auth=auth, timeout=PATIENCE, trust_env=False) as http,
            Client(streamable_http_client(self.url, http_client=http), **options) as client,
        ):
            yield client

    def get(self, path, token=None, **headers):
        if token:
            headers["authorization"] = f"Bearer {token}"
        return self.http.get(self.address + path, headers=headers)

    def post(self, method, params=None, *, token=None, version=MODERN, headers=None):
        message = request(method, params, version)
        headers = headers_for(message, version, token or self.token) | (headers or {})
        return self.http.post(self.url, json=message, headers=headers)

    def connect(self):
        """A bare socket."""
        return socket.create_connection(("127.0.0.1", urlsplit(self.address).port), PATIENCE)

    @contextmanager
    def hanging_up_after(self, message, version=MODERN, token=None):
        with self.connect() as connection:
            connection.sendall(http_request(message, version, token or self.token))
            yield

    def ask(self, tool, token=None, **arguments):
        response = self.post("tools/call", {"name": tool, "arguments": arguments}, token=token)
        return message_of(response)["result"]["structuredContent"]


@contextmanager
def http_server(target, *arguments, env=None, verify=True):
    """Serves on a free port, unless `arguments` name one."""
    server = HttpServer([target, "--http", "--port", 0, *arguments], env, stdin=subprocess.DEVNULL)
    try:
        with httpx2.Client(timeout=PATIENCE, trust_env=False, verify=verify) as server.http:
            server.wait_until_ready()
            yield server
    finally:
        server.stop()


class StdioServer(_Process):
    """Spoken to line by line, for what no well-behaved client would send."""

    def __init__(self, arguments, env):
        super().__init__(arguments, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.lines = queue.SimpleQueue()
        self._read(self.process.stdout, self.lines.put)

    def send(self, message):
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.lines.get(timeout=PATIENCE))

    def exchange(self, message):
        self.send(message)
        return self.receive()

    def open(self, version=MODERN):
        if version == MODERN:
            return self.exchange(request("server/discover"))
        hello = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        answer = self.exchange(request("initialize", hello, version))
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return answer


@contextmanager
def stdio_server(target, *arguments, env=None):
    server = StdioServer([target, *arguments], env)
    try:
        yield server
    finally:
        with suppress(OSError):
            server.process.stdin.close()
        server.stop()
