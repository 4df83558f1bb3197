"""Whether a logger is in the middle of a number, for a process that has not watched the file grow."""

import re
from functools import lru_cache
from pathlib import Path

from plantgate.sources.files.cache import FileState

_TAIL_BYTES = 1 << 15
_FEWEST_LINES, _MOST_LINES = 5, 50


@lru_cache(4096)
def ends_mid_number(file: FileState) -> bool:
    """A last line with no line end, whose last number has fewer decimals, or else digits, than all those above it."""
    try:
        with Path(file.path).open("rb") as opened:
            opened.seek(max(file.size - _TAIL_BYTES, 0))
            tail = opened.read(min(file.size, _TAIL_BYTES))
    except OSError:
        return False
    # The first line is the header, or is cut by the seek.
    lines = tail.splitlines()[1:][-_MOST_LINES:]
    if len(lines) <= _FEWEST_LINES or tail.endswith((b"\r", b"\n")):
        return False
    marks = b".," if re.search(rb"[;\t|]", lines[-2]) else b"."
    backwards = re.compile(rb"(\d*[%b])?\d*" % marks)
    *above, last = (match for line in lines if (match := backwards.match(line[::-1])))
    if decimals := min(len(match[1] or b"") for match in above):
        return len(last[1] or b"") < decimals
    return len(last[0]) < min(len(match[0]) for match in above)
