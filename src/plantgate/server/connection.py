"""One HTTP connection: uvicorn's, with the direct lane in front and bounds on what a stranger can make it hold."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from plantgate.server import direct
from plantgate.server.app import App
from plantgate.server.heads import plain_head

MAX_HEAD_BYTES = 64 * 1024
# Longer than the 60 s for which load balancers keep an idle connection, so that they are the ones to close it.
IDLE_SECONDS = 75.0

_MAX_PLAIN_HEAD_BYTES = 8192
_OK = b"HTTP/1.1 200 OK\r\n%bcontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"


class Connection(HttpToolsProtocol):
    """Between requests, bytes that are exactly one plain call are answered here. All others go to uvicorn unread."""

    def __init__(self, app: App, **uvicorn_arguments: Any) -> None:
        super().__init__(**uvicorn_arguments)
        self._app = app
        self._held = b""
        self._call: asyncio.Task[None] | None = None
        self._closing = self.server_state.lame_duck
        self._mid_message = False
        self._head_bytes = 0
        self._used = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._idle_check = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._idle_check.cancel()
        if self._call is not None:
            self._call.cancel()

    def data_received(self, data: bytes | memoryview) -> None:
        data, self._held = self._held + data, b""
        if self._call is not None:
            # A pipelined request waits its turn.
            self._held = data
            self.flow.pause_reading()
        elif self._mid_message or self._answering() or self.flow.write_paused or not self._take(data):
            self._hand_to_uvicorn(data)

    def retire(self, within: float) -> None:
        self._closing = True
        super().retire(within)

    def shutdown(self) -> None:
        self._closing = True
        if self._call is None:
            super().shutdown()

    def _take(self, data: bytes) -> bool:
        head_length = data.find(b"\r\n\r\n", 0, _MAX_PLAIN_HEAD_BYTES) + 4
        head = plain_head(data[:head_length]) if head_length > 4 else None
        if head is None or self.server is None or len(data) > head_length + head.body_length:
            return False
        if len(data) < head_length + head.body_length:
            self._held = data
            return True
        call = self._app.plain_call(head, data[head_length:], self.server[0], self.scheme or "http")
        if call is None:
            return False
        self._call = self.loop.create_task(self._answer(call))
        return True

    async def _answer(self, call: direct.PlainCall) -> None:
        task = self._call
        assert task is not None
        self.tasks.add(task)
        try:
            body = await direct.answer(call)
            headers = b"".join([b"%b: %b\r\n" % header for header in self.server_state.default_headers])
            if not self.transport.is_closing():
                self.transport.write(_OK % (headers + b"connection: close\r\n" * self._closing, len(body), body))
        except BaseException:
            self.transport.close()
            raise
        finally:
            self.tasks.discard(task)
            self._call, self._used = None, True
        if self._closing:
            self.transport.close()
        elif self._held:
            self.flow.resume_reading()
            self.data_received(b"")

    def _answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _hand_to_uvicorn(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request's headers are larger than {MAX_HEAD_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        self._mid_message = True
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._mid_message, self._head_bytes = False, 0
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._used = True
        super().on_response_complete()

    def timeout_keep_alive_handler(self) -> None:
        """Uvicorn's timer does not see the direct lane, nor a request that never ends. `_close_if_idle` sees both."""

    def _close_if_idle(self) -> None:
        if self._used or self._call is not None or (self._answering() and not self._mid_message):
            self._used = False
            self._idle_check = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)
        else:
            self.transport.close()
