"""What a tool returns, before and after it is encoded and capped."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from plantgate.core.errors import Code

Body = dict[str, Any]


@dataclass(slots=True)
class Answer:
    """A result of `size` items (rows, events, checks, series) that can be told in fewer.

    `render(n)` gives the body with the first `n` of them, as plain Python values. When that is not
    everything, the body starts with `truncated` and a `notice`, and any cursor resumes after item `n`.
    The capping step picks the largest `n` that fits.
    """

    title: str
    size: int
    render: Callable[[int], Body]
    png: bytes | None = None

    @classmethod
    def whole(cls, title: str, body: Body) -> "Answer":
        return cls(title, 0, lambda _: body)


@dataclass(slots=True)
class Reply:
    """An answer or an error as it leaves the gate: one JSON object, serialised once."""

    title: str
    json: bytes
    rows: int = 0
    error: Code | None = None
    png: bytes | None = None

    @property
    def body(self) -> Body:
        body: Body = orjson.loads(self.json)
        return body
