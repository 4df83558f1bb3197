"""A text file, line by line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from charset_normalizer import from_bytes

from plantgate.sources.duckdb.child import report_progress
from plantgate.sources.files.options import counted, quoted, unreadable

LONGEST_LINE = 2_000_000
# The first that fits is taken. A few bytes cannot tell Windows' other code pages from cp1252.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_BLOCK_BYTES = 1 << 16


class Lines:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.remarks: list[str] = []
        self._encoding = encoding or _encoding(path)
        self.is_utf8 = self._encoding in ("utf_8", "utf-8", "utf-8-sig")
        if self._encoding == "cp1252" and not encoding:
            self.remarks.append("The text is read as Windows-1252. If letters look wrong, set `encoding`.")
        self._file = path.open(encoding="utf-8-sig" if self.is_utf8 else self._encoding, errors="replace", newline="")
        self._damaged = 0
        self._left_out: str | None = None
        self._lines = self._read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def leave_out(self, last_line: str) -> None:
        self._left_out = last_line

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._damaged:
            notes.append(
                f"Bytes that are not {self._encoding} text are shown as � in {counted(self._damaged, 'line')}."
            )
        if self._left_out:
            notes.append(f"The last line, {quoted(self._left_out)}, is unfinished and is left out.")
        return notes

    def _read(self) -> Iterator[str]:
        size, number, read = self.path.stat().st_size, 0, 0
        while line := self._file.readline(LONGEST_LINE):
            number += 1
            read += len(line)
            if len(line) == LONGEST_LINE:
                raise unreadable(f"Line {number:,} is over {LONGEST_LINE:,} characters long.", "Export one row a line.")
            if not number % 100_000:
                report_progress(min(read / size, 1))
            self._damaged += "\ufffd" in line
            # NULs pad fixed-width exports, and the files of loggers that lost power.
            if line := line.replace("\0", ""):
                yield line


def _encoding(path: Path) -> str:
    """Judged on the first block that is not plain ASCII, however late in the file that comes."""
    with path.open("rb") as file:
        while (block := file.read(_BLOCK_BYTES)) and block.isascii():
            pass
        # A block may end within a character. UTF-16, which has NULs, is cut evenly as it is.
        sample = block if b"\0" in block else block + file.readline(_BLOCK_BYTES)
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in fitting), None)
    if encoding is None or (encoding == "cp1252" and b"\0" in block):
        raise unreadable("The file is not text in a known encoding.", "Save it as UTF-8, or set `encoding`.")
    return encoding
