"""The one step that turns any answer into JSON within a byte limit, and says what it cut."""

from bisect import bisect_left
from datetime import tzinfo
from itertools import islice
from typing import Any

import orjson

from plantgate.core.answer import Answer, Body, Reply
from plantgate.core.encoding import encode, plain
from plantgate.core.errors import Code, GateError
from plantgate.core.secrets import redact

# Cutting these would break paging or hide what was cut.
_KEPT_WHOLE = frozenset({"notice", "next_cursor", "retry_cursor", "action_id", "status", "verdict"})
# So that shortening a wide table does not also mangle its names, stamps and keys.
_SHORTEST_TEXT = 64
_FEWEST_KEYS = 32
_LONGEST_TITLE = 200


def fit(answer: Answer, limit: int, zone: tzinfo) -> Reply:
    count = answer.size
    try:
        json = encode(answer.render(count), zone, count)
    except orjson.JSONEncodeError:
        json = None  # Text with a lone surrogate, which shortening repairs.
    if json is None or len(json) > limit:
        count, json = _largest_that_fits(answer, limit, zone)
    title = answer.title
    if len(title) > _LONGEST_TITLE or not title.isascii():
        title = _Shortener(_LONGEST_TITLE).text(title)
    return Reply(title, json, count, None, answer.png)


def fit_error(error: GateError, limit: int, zone: tzinfo) -> Reply:
    # Two texts, whose every character may take six bytes in JSON.
    shorten = _Shortener(limit // 14).text
    body = {"error": error.code, "message": shorten(redact(error.message)), "hint": shorten(redact(error.hint))}
    return Reply("Error", encode(body | error.details, zone), error=error.code)


def _largest_that_fits(answer: Answer, limit: int, zone: tzinfo) -> tuple[int, bytes]:
    """Prefers fewer whole items to many mangled ones, so values shrink only until one item fits."""

    def spelled(count: int, most: int) -> bytes:
        return orjson.dumps(_shortened(plain(answer.render(count), zone), most, limit))

    most = limit // 4
    while len(spelled(min(answer.size, 1), most)) > limit:
        if most == 1:
            raise GateError(
                Code.REFUSED,
                f"Not even the start of this answer fits in {limit} bytes.",
                "Ask for less, or have the operator raise limits.bytes.",
            )
        most = max(1, most * 2 // 3)
    # No more items than `most`, so that the list which holds them is never cut behind a cursor's back.
    further = range(2, min(answer.size, most) + 1)
    count = min(answer.size, 1) + bisect_left(further, True, key=lambda count: len(spelled(count, most)) > limit)
    return count, spelled(count, most)


def _shortened(body: Body, most: int, limit: int) -> Body:
    shortener = _Shortener(most)
    body = {
        key: item if key in _KEPT_WHOLE and len(str(item)) < limit // 2 else shortener.value(item)
        for key, item in body.items()
    }
    if not shortener.cuts:
        return body
    notice = f"To fit in {limit} bytes, {' and '.join(sorted(shortener.cuts))}. Ask for fewer or smaller values."
    earlier = body.pop("notice", None)
    body.pop("truncated", None)
    return {"truncated": True, "notice": f"{earlier} {notice}" if earlier else notice, **body}


class _Shortener:
    """Cuts texts and lists to one length. A table stays square: its header and rows are cut alike."""

    def __init__(self, most: int) -> None:
        self._most = most
        self.cuts: set[str] = set()

    def value(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list() | tuple():
                if len(value) > self._most:
                    self.cuts.add(f"lists and columns stop after the first {self._most}")
                return [self.value(item) for item in value[: self._most]]
            case dict():
                most = max(self._most, _FEWEST_KEYS)
                if len(value) > most:
                    self.cuts.add(f"objects stop after {most} keys")
                return {self.text(key): self.value(item) for key, item in islice(value.items(), most)}
            case _:
                return value

    def text(self, text: str) -> str:
        most = max(self._most, _SHORTEST_TEXT)
        if len(text) > most:
            self.cuts.add(f"text is cut at {most} characters (marked …)")
            text = text[:most] + "…"
        return text.encode(errors="replace").decode()
