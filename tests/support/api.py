"""An HTTP API on loopback that records what it is sent."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: object
    body: object


class Api(ThreadingHTTPServer):
    """`answer(received)` gives (status, body) or (status, body, headers), or None to hang up without a word."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.finished = []
        self.released = threading.Event()
        self.answer = lambda _: (200, {"accepted": True})

    @property
    def writes(self):
        return [each for each in self.received if each.method not in ("GET", "HEAD")]

    def hold(self, _received):
        """An `answer` that waits until `released` is set."""
        self.released.wait(90)
        return 200, {"accepted": True}

    def handle_error(self, *_):
        """A client that hangs up is part of several tests."""


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        received = Received(self.command, self.path, self.headers, json.loads(content) if content else None)
        self.server.received.append(received)
        if (answer := self.server.answer(received)) is None:
            return
        status, body, *headers = answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"content-length": len(body), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)
        self.server.finished.append(self.path)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


@contextmanager
def serve_api(context=None):
    with Api() as api:
        if context:
            api.socket = context.wrap_socket(api.socket, server_side=True)
            api.url = api.url.replace("http:", "https:")
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            api.released.set()
            api.shutdown()
