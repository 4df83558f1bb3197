"""The head of an HTTP request that the direct lane may take. A client repeats the same few, so each is parsed once."""

from functools import lru_cache
from typing import NamedTuple

import httptools
from mcp.server.streamable_http import check_accept_headers
from mcp_types import DEFAULT_NEGOTIATED_VERSION
from starlette.requests import Request

from plantgate.server.direct import ROUTING_HEADERS, Routing

Headers = dict[bytes, bytes]

_MAX_PLAIN_BODY_BYTES = 16 * 1024
_NEEDS_UVICORN = frozenset({b"transfer-encoding", b"expect", b"upgrade"})


class Head(NamedTuple):
    headers: Headers
    body_length: int
    version: str
    routing: Routing


class _Fields(list[tuple[bytes, bytes]]):
    def on_header(self, name: bytes, value: bytes) -> None:
        self.append((name.lower(), value.rstrip(b" \t")))


def declared_length(headers: Headers) -> int:
    """The parser has checked the number, but allows more leading zeros than `int` does."""
    return int(headers.get(b"content-length", b"").lstrip(b"0") or 0)


@lru_cache(maxsize=512)
def plain_head(head: bytes) -> Head | None:
    """None unless it is a keep-alive POST /mcp of a small JSON body, with no header given twice."""
    if not head.startswith(b"POST /mcp HTTP/1.1\r\n"):
        return None
    fields = _Fields()
    try:
        httptools.HttpRequestParser(fields).feed_data(head)
    except (httptools.HttpParserError, httptools.HttpParserUpgrade):
        return None
    headers = dict(fields)
    body_length = declared_length(headers)
    if (
        len(headers) != len(fields)
        or not 0 < body_length <= _MAX_PLAIN_BODY_BYTES
        or not _NEEDS_UVICORN.isdisjoint(headers)
        or headers.get(b"connection", b"keep-alive").lower() != b"keep-alive"
        or headers.get(b"content-type", b"").partition(b";")[0] != b"application/json"
        or not all(check_accept_headers(Request({"type": "http", "headers": fields})))
    ):
        return None
    version, method, name = (headers.get(header.encode()) for header in ROUTING_HEADERS)
    revision = DEFAULT_NEGOTIATED_VERSION if version is None else version.decode("latin-1")
    return Head(headers, body_length, revision, (version, method, name))
