"""A gate's reply in the protocol's shape."""

from base64 import b64encode
from importlib.metadata import version
from typing import Any

import mcp_types as types

from plantgate.core.answer import Reply

SERVER_INFO = {"name": "plantgate", "title": "Plantgate", "version": version("plantgate")}


def result_fields(reply: Reply, structured: object) -> dict[str, Any]:
    """Some hosts show the model only the text and others only the structure, so each is complete."""
    content = [{"type": "text", "text": reply.json.decode()}]
    if reply.png is not None:
        content.append({"type": "image", "data": b64encode(reply.png).decode(), "mimeType": "image/png"})
    return {
        "content": content,
        "structuredContent": structured,
        "isError": reply.error is not None,
        "_meta": {"title": reply.title},
    }


def tool_result(reply: Reply) -> types.CallToolResult:
    return types.CallToolResult.model_validate(result_fields(reply, reply.body))
