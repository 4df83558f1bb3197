"""MCP over standard input and output."""

import asyncio
import json
import math
import os
import signal
import threading
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
import orjson
import pydantic_core
from mcp.server import NotificationOptions
from mcp.shared.message import SessionMessage
from mcp_types.version import LATEST_MODERN_VERSION
from pydantic import ValidationError

from plantgate.config.settings import Config
from plantgate.core import garbage
from plantgate.core.caller import Claim, Origin
from plantgate.runtime import Runtime
from plantgate.server import direct
from plantgate.server.context import Serving
from plantgate.server.listeners import Listeners
from plantgate.server.pipes import Pipes
from plantgate.server.protocol import build_server

# Counted from the end of input: calls in flight may finish until the first, and the process is gone by the second.
_FINISH_SECONDS = 1.5
_EXIT_SECONDS = 2.7


async def serve_stdio(config: Config, pipes: Pipes, role: str | None, claims: dict[str, Claim]) -> None:
    async with Runtime(config) as runtime:
        serving = Serving(runtime, role, claims)
        serving.local_caller()
        runtime.start()
        connection = _Connection(serving, pipes)
        garbage.started()
        await connection.run()
    pipes.close()


def _lenient_id(line: bytes) -> object:
    """The id in a line that only a laxer parser reads, such as one with half a surrogate pair. Its sender waits."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        request_id = json.loads(line)["id"]
        return request_id if str(request_id).isascii() else None
    return None


class _Connection:
    """Sends each line to the direct lane or to the SDK, and answers a line that neither could read."""

    def __init__(self, serving: Serving, pipes: Pipes) -> None:
        self._serving = serving
        self._pipes = pipes
        self._listeners = Listeners(serving.runtime)
        self._server = build_server(serving, self._listeners)
        self._to_sdk, self._sdk_input = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._sdk_output, self._from_sdk = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self._version: str | None = None
        self._opened = False
        self._unanswered: dict[types.RequestId, str] = {}
        self._direct_calls: dict[asyncio.Task[None], types.RequestId] = {}
        self._ended = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        serving.runtime.on_reload(self._announce_changes)

    async def run(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: self._end())
        self._pipes.read_lines(direct.MAX_MESSAGE_BYTES, self._receive, self._end)
        options = self._server.create_initialization_options(NotificationOptions(True, True, True))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._server.run(self._sdk_input, self._sdk_output, options))
            tasks.create_task(self._relay_from_sdk())
            await self._ended.wait()
            await self._wind_down()

    def _end(self) -> None:
        # A procedure or a driver that is stuck on a thread must not keep the process alive.
        last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._ended.set)

    async def _wind_down(self) -> None:
        with anyio.move_on_after(_FINISH_SECONDS):
            while self._unanswered or self._direct_calls:
                self._listeners.close()
                await asyncio.sleep(0.01)
        self._to_sdk.close()
        for task in self._direct_calls:
            task.cancel()
        await asyncio.gather(*self._direct_calls, return_exceptions=True)

    def _receive(self, line: bytes | None) -> None:
        if line is None:
            self._refuse(None, types.INVALID_REQUEST, direct.TOO_LARGE)
        elif not line.isspace() and not self._ended.is_set():
            try:
                message = pydantic_core.from_json(line)
            except ValueError as error:
                self._refuse(
                    _lenient_id(line), types.PARSE_ERROR, f"Parse error: {error}. Send one JSON object a line."
                )
            else:
                if not self._take_directly(message):
                    self._hand_to_sdk(message)

    def _take_directly(self, message: Any) -> bool:
        if self._version is None:
            return False
        origin = Origin(self._serving.local_caller(), "stdio", self._version)
        call = direct.plain_call(message, self._serving.runtime.gate, origin)
        if call is None:
            return False
        task = self._loop.create_task(self._answer(call))
        self._direct_calls[task] = call.id
        task.add_done_callback(self._direct_calls.pop)
        return True

    async def _answer(self, call: direct.PlainCall) -> None:
        self._pipes.write_line(await direct.answer(call))

    def _hand_to_sdk(self, decoded: Any) -> None:
        try:
            message = types.jsonrpc_message_adapter.validate_python(decoded, by_name=False)
        except ValidationError:
            message = None
        # The SDK's model reads a request whose id is unusable as a notification, which would go unanswered.
        if message is None or (
            isinstance(message, types.JSONRPCNotification)
            and "id" in decoded
            and not message.method.startswith("notifications/")
        ):
            request_id = decoded.get("id") if isinstance(decoded, dict) and "method" in decoded else None
            self._refuse(request_id, types.INVALID_REQUEST, "Invalid request. Send one JSON-RPC 2.0 object a line.")
            return
        if isinstance(message, types.JSONRPCRequest):
            self._note_request(message)
        elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            self._cancel((message.params or {}).get("requestId"))
        self._to_sdk.send_nowait(SessionMessage(message))

    def _note_request(self, request: types.JSONRPCRequest) -> None:
        self._unanswered[request.id] = request.method
        if not self._opened:
            # As in the SDK, the first request decides whether this connection has a handshake.
            self._opened = True
            meta = (request.params or {}).get("_meta")
            if request.method != "initialize" and isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta:
                self._version = LATEST_MODERN_VERSION

    def _cancel(self, request_id: object) -> None:
        if isinstance(request_id, str | int):
            self._unanswered.pop(request_id, None)
        for task, call_id in self._direct_calls.items():
            if call_id == request_id and not task.cancelling():
                task.cancel()

    async def _relay_from_sdk(self) -> None:
        async with self._from_sdk:
            async for item in self._from_sdk:
                message = item.message
                if isinstance(message, types.JSONRPCResponse | types.JSONRPCError) and message.id is not None:
                    method = self._unanswered.pop(message.id, None)
                    if method == "initialize" and isinstance(message, types.JSONRPCResponse):
                        self._version = message.result["protocolVersion"]
                self._pipes.write_line(message.model_dump_json(by_alias=True, exclude_unset=True).encode())

    def _announce_changes(self) -> None:
        """A client with a handshake is always listening."""
        if self._version not in (None, LATEST_MODERN_VERSION):
            for kind in ("tools", "resources", "prompts"):
                self._pipes.write_line(orjson.dumps({"jsonrpc": "2.0", "method": f"notifications/{kind}/list_changed"}))

    def _refuse(self, request_id: object, code: int, message: str) -> None:
        self._pipes.write_line(direct.error_response(request_id if direct.is_id(request_id) else None, code, message))
