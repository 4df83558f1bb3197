"""Where a page ended, as text that any replica can resume from.

A cursor holds a position and nothing else. The query and the caller's policy are applied afresh to
every page, so a forged cursor only moves within what its sender could read anyway. The digest needs
no secret: it is there to catch a cursor that is mangled, or sent with other arguments.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import cached_property
from hashlib import blake2b
from typing import Generic, TypeVar

import orjson
from pydantic import TypeAdapter

from plantgate.core.caller import Caller
from plantgate.core.errors import Code, GateError

Position = TypeVar("Position")

_VERSION = 1
_DIGEST_BYTES = 6


class Cursors(Generic[Position]):
    """The cursors of one query: a tool's name and the arguments that choose its rows."""

    def __init__(self, shape: TypeAdapter[Position], caller: Caller, *query: object) -> None:
        self._shape = shape
        self._caller = caller
        self._query = query

    def write(self, position: Position) -> str:
        payload = self._shape.dump_json(position)
        return urlsafe_b64encode(self._digest(payload) + payload).decode().rstrip("=")

    def read(self, cursor: str | None) -> Position | None:
        """Models send an empty cursor for the first page."""
        if not cursor:
            return None
        try:
            packed = urlsafe_b64decode(cursor + "==")
            digest, payload = packed[:_DIGEST_BYTES], packed[_DIGEST_BYTES:]
            if digest == self._digest(payload):
                return self._shape.validate_json(payload, strict=True)
        except ValueError:
            pass
        raise GateError(
            Code.INVALID_ARGUMENTS,
            "The cursor does not belong to this query.",
            "Send next_cursor unchanged with the same other arguments, or leave cursor out to start again.",
        )

    @cached_property
    def _scope(self) -> bytes:
        # Not the claims, which may change when a token is renewed between two pages.
        return orjson.dumps([_VERSION, self._caller.name, self._caller.role, self._query])

    def _digest(self, payload: bytes) -> bytes:
        return blake2b(self._scope + payload, digest_size=_DIGEST_BYTES).digest()
