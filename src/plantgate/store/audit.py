"""The audit trail: one JSON record a line, appended by any number of processes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from glob import escape
from pathlib import Path
from time import monotonic
from typing import Any

import orjson

from plantgate.core.errors import Code, GateError

FORMAT_VERSION = 1
ROTATE_AT_BYTES = 100_000_000

_RECORD_START = b'{"v":'
_APPEND = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class AuditTrail:
    """Each record is one `write` to a file in append mode, so it is whole without a lock.

    Writing is synchronous on purpose: no cancellation can come between a call and its record.
    """

    def __init__(self, path: Path, rotate_at: int = ROTATE_AT_BYTES, look_every: float = 0.01) -> None:
        self.path = path
        self._rotate_at = rotate_at
        self._descriptor: int | None = None
        self._inode = 0
        self._look_every = look_every
        self._look_again = 0.0

    def write(self, record: Mapping[str, object]) -> None:
        """Raises `internal` if the record is not on file, so that the call fails rather than go unrecorded."""
        line = orjson.dumps(
            {"v": FORMAT_VERSION, "time": datetime.now(UTC), **record}, option=orjson.OPT_APPEND_NEWLINE
        )
        try:
            if os.write(self._current_file(), line) != len(line):
                raise OSError(0, "No space left on device")
        except OSError as error:
            self._release()
            raise _unwritable(error) from error

    def ensure_writable(self) -> None:
        try:
            self._open()
        except OSError as error:
            raise _unwritable(error) from error

    def close(self) -> None:
        self._release()

    def _release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _current_file(self) -> int:
        """Follows the path, which another process or logrotate may have moved on to a new file."""
        now = monotonic()
        if self._descriptor is not None and now < self._look_again:
            return self._descriptor
        self._look_again = now + self._look_every
        with suppress(FileNotFoundError):
            status = self.path.stat()
            if status.st_size >= self._rotate_at:
                self._rotate()
            elif self._descriptor is not None and status.st_ino == self._inode:
                return self._descriptor
        return self._open()

    def _rotate(self) -> None:
        # A process that has not noticed yet appends to the renamed file, which is kept.
        self._release()
        stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{os.getpid()}"
        # Windows cannot rename a file that another process has open. The last one to close it succeeds.
        with suppress(PermissionError):
            self.path.rename(self.path.with_stem(f"{self.path.stem}-{stamp}"))

    def _open(self) -> int:
        self._release()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._descriptor = descriptor = os.open(self.path, _APPEND, 0o600)
        status = os.fstat(descriptor)
        self._inode = status.st_ino
        if status.st_size:
            os.lseek(descriptor, -1, os.SEEK_END)
            if os.read(descriptor, 1) != b"\n":
                os.write(descriptor, b"\n")
        return descriptor


def _unwritable(error: OSError) -> GateError:
    return GateError(
        Code.INTERNAL,
        f"The audit trail cannot be written ({error.strerror}), so no call can be answered.",
        "The operator must free disk space, or make the `audit` path writable.",
    )


def read_records(path: Path, damaged: list[str] | None = None) -> Iterator[dict[str, Any]]:
    """Every whole record, rotated files first. The places of torn lines are added to `damaged`."""
    for file in _files(path):
        with file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                record = _parsed(line)
                if record is None and line.strip():
                    if damaged is not None:
                        damaged.append(f"{file.name}:{number}")
                    record = _salvaged(line)
                if record is not None:
                    yield record


def recent_records(path: Path, window_bytes: int) -> Iterator[dict[str, Any]]:
    """The records in the last `window_bytes` of the trail, newest first."""
    for file in reversed(_files(path)):
        with file.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - window_bytes))
            tail = stream.read(window_bytes)
        yield from filter(None, (_parsed(line) or _salvaged(line) for line in reversed(tail.splitlines())))
        window_bytes -= len(tail)
        if window_bytes <= 0:
            return


def _files(path: Path) -> list[Path]:
    rotated = sorted(path.parent.glob(f"{escape(path.stem)}-[0-9]*T[0-9]*{escape(path.suffix)}"))
    return [*rotated, path] if path.exists() else rotated


def _salvaged(line: bytes) -> dict[str, Any] | None:
    """One process's torn write can run straight into another's whole record."""
    return _parsed(line[line.rfind(_RECORD_START) :])


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    if not isinstance(record, dict):
        return None
    if (found := record.get("v", FORMAT_VERSION)) != FORMAT_VERSION:
        raise GateError(
            Code.REFUSED,
            f"The audit trail has a record of format {found}, and this version of Plantgate reads {FORMAT_VERSION}.",
            "Read it with the version that wrote it, or a later one.",
        )
    return record if "time" in record else None
