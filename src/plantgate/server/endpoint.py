"""POST /mcp, once the caller is known: the direct lane if it will take the message, or else the SDK."""

import asyncio
from functools import lru_cache

import pydantic_core
from mcp.server import Server
from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from plantgate.core.answer import Reply
from plantgate.core.caller import Caller, Origin
from plantgate.gate import Gate
from plantgate.runtime import Runtime
from plantgate.server import direct
from plantgate.server.context import ORIGIN, Serving

Headers = dict[bytes, bytes]

_WATCH_AFTER_SECONDS = 0.1
_JSON = (b"content-type", b"application/json")


class Endpoint:
    def __init__(self, runtime: Runtime, server: Server[Serving]) -> None:
        self._runtime = runtime
        self._server_info = server.server_info_stamp
        self.sdk = StreamableHTTPSessionManager(server, stateless=True)

    async def serve(
        self, caller: Caller, site: str, headers: Headers, body: bytes, scope: Scope, receive: Receive, send: Send
    ) -> None:
        gate = self._runtime.gate
        named = headers.get(b"mcp-protocol-version")
        version = DEFAULT_NEGOTIATED_VERSION if named is None else named.decode("latin-1")
        trace = headers.get(b"traceparent")
        origin = Origin(caller, "http", version, site=site, traceparent=trace.decode("latin-1") if trace else None)
        call = None
        if (
            scope["method"] == "POST"
            and len(headers) == len(scope["headers"])
            and _speaks_json(headers.get(b"content-type"), headers.get(b"accept"))
        ):
            routing = (named, headers.get(b"mcp-method"), headers.get(b"mcp-name"))
            call = direct.plain_call(_decoded(body), version, routing, gate, caller)
        if call is None:
            scope[ORIGIN] = origin
            await self.sdk.handle_request(scope, replaying(body, receive), send)
        elif reply := await _call_until_hang_up(gate, origin, call, receive):
            await send_json(send, 200, direct.response(call, reply, version, self._server_info))


async def send_json(send: Send, status: int, body: bytes, *headers: tuple[bytes, bytes]) -> None:
    length = (b"content-length", b"%d" % len(body))
    await send({"type": "http.response.start", "status": status, "headers": [_JSON, length, *headers]})
    await send({"type": "http.response.body", "body": body})


def replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _decoded(body: bytes) -> object:
    try:
        return pydantic_core.from_json(body)
    except ValueError:
        return None


@lru_cache(maxsize=32)
def _speaks_json(content_type: bytes | None, accept: bytes | None) -> bool:
    request = Request({"type": "http", "headers": [(b"accept", accept or b"")]})
    return (content_type or b"").partition(b";")[0] == b"application/json" and all(check_accept_headers(request))


async def _call_until_hang_up(gate: Gate, origin: Origin, call: direct.PlainCall, receive: Receive) -> Reply | None:
    """Most calls end before a watch for the hang-up would have paid for its task, so it starts late."""
    serving = asyncio.current_task()
    assert serving is not None
    watch: asyncio.Task[None] | None = None

    async def cancel_on_hang_up() -> None:
        await receive()
        serving.cancel()

    def start_watch() -> None:
        nonlocal watch
        watch = asyncio.create_task(cancel_on_hang_up())

    timer = serving.get_loop().call_later(_WATCH_AFTER_SECONDS, start_watch)
    try:
        return await gate.call(origin, call.name, call.arguments)
    except asyncio.CancelledError:
        if watch is None or not watch.done() or serving.uncancel():
            raise
        return None
    finally:
        timer.cancel()
        if watch is not None:
            watch.cancel()
