"""The direct lane: a plain call of a read tool, answered without the SDK's per-request machinery.

It decides nothing. A message that it takes goes to the same gate, and whatever is unusual in any way
(an action, an unknown tool, progress, tracing, any malformation) is left to the SDK.
"""

from functools import lru_cache
from typing import Any, NamedTuple, TypeGuard

import mcp_types as types
import orjson
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from plantgate.core.caller import Origin
from plantgate.gate import Gate
from plantgate.server.results import SERVER_INFO, result_fields

MAX_MESSAGE_BYTES = 1024 * 1024
TOO_LARGE = f"The message is larger than {MAX_MESSAGE_BYTES:,} bytes. Send less."

Routing = tuple[bytes | None, bytes | None, bytes | None]
"""The values of these headers, over HTTP."""
ROUTING_HEADERS = ("mcp-protocol-version", "mcp-method", "mcp-name")

_PLAIN_PARAMS = frozenset({"name", "arguments", "_meta"})
_NEEDS_THE_SDK = frozenset({"progressToken", "traceparent"})
_MAX_META_BYTES = 4096


class PlainCall(NamedTuple):
    gate: Gate
    origin: Origin
    id: str | int
    name: str
    arguments: dict[str, Any]


def is_id(value: object) -> TypeGuard[str | int]:
    return type(value) is str or (type(value) is int and value.bit_length() < 64)


def plain_call(message: Any, gate: Gate, origin: Origin, routing: Routing | None = None) -> PlainCall | None:
    """The call in a decoded message, if this lane may take it."""
    if type(message) is not dict or len(message) != 4 or message.get("method") != "tools/call":
        return None
    request_id, params = message.get("id"), message.get("params")
    if message.get("jsonrpc") != "2.0" or type(params) is not dict or not params.keys() <= _PLAIN_PARAMS:
        return None
    name, arguments = params.get("name"), params.get("arguments", {})
    if not is_id(request_id) or type(name) is not str or type(arguments) is not dict:
        return None
    tool = gate.tools(origin.caller).get(name)
    if tool is None or tool.is_action:
        return None
    try:
        meta = orjson.dumps(params.get("_meta", {}))
    except orjson.JSONEncodeError:
        return None
    if len(meta) > _MAX_META_BYTES or not _well_formed(name, meta, origin.protocol_version, routing):
        return None
    return PlainCall(gate, origin, request_id, name, arguments)


@lru_cache(maxsize=512)
def _well_formed(name: str, meta_json: bytes, version: str | None, routing: Routing | None) -> bool:
    """The SDK's verdict on all but the arguments, which is the same for each call by one client of one tool."""
    meta = orjson.loads(meta_json)
    if version is None or not isinstance(meta, dict) or not _NEEDS_THE_SDK.isdisjoint(meta):
        return False
    params = {"name": name, "_meta": meta}
    if version in HANDSHAKE_PROTOCOL_VERSIONS:
        if types.PROTOCOL_VERSION_META_KEY in meta:
            return False
    else:
        headers = routing and {
            header: value.decode("latin-1") for header, value in zip(ROUTING_HEADERS, routing, strict=True) if value
        }
        route = classify_inbound_request({"method": "tools/call", "params": params}, headers=headers)
        if not isinstance(route, InboundModernRoute) or route.protocol_version != version:
            return False
    try:
        validate_client_request("tools/call", version, params)
        types.CallToolRequestParams.model_validate(params, by_name=False)
    except ValidationError:
        return False
    return True


async def answer(call: PlainCall) -> bytes:
    reply = await call.gate.call(call.origin, call.name, call.arguments)
    result = result_fields(reply, orjson.Fragment(reply.json))
    if call.origin.protocol_version in MODERN_PROTOCOL_VERSIONS:
        result["resultType"] = "complete"
        result["_meta"][types.SERVER_INFO_META_KEY] = SERVER_INFO
    return orjson.dumps({"jsonrpc": "2.0", "id": call.id, "result": result})


def error_response(request_id: str | int | None, code: int, message: str) -> bytes:
    return orjson.dumps({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}})
