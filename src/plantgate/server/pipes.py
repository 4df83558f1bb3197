"""The process's own standard input and output, kept for the protocol alone."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

_BACKLOG = 256


class Pipes:
    """Takes over descriptors 0 and 1 for good. Whatever else reads gets nothing, and whatever prints goes to stderr.

    Threads move the bytes, because they work on pipes, files and terminals of every platform.
    """

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb", closefd=False)
        self._output = os.fdopen(os.dup(1), "wb", closefd=False)
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._outgoing: SimpleQueue[bytes | None] = SimpleQueue()
        self._written = threading.Event()
        self._writer = threading.Thread(target=self._write_lines, name="stdout", daemon=True)
        self._writer.start()

    def read_lines(self, limit: int, on_line: Callable[[bytes | None], None], on_end: Callable[[], None]) -> None:
        """Calls `on_line` on this loop for each line, with None for one over `limit`. `on_end` runs on a thread."""
        loop = asyncio.get_running_loop()
        room = threading.Semaphore(_BACKLOG)

        def deliver(line: bytes | None) -> None:
            on_line(line)
            room.release()

        def read() -> None:
            with suppress(OSError):
                while line := self._input.readline(limit + 1):
                    too_long = len(line) > limit and not line.endswith(b"\n")
                    while too_long and line and not line.endswith(b"\n"):
                        line = self._input.readline(limit)
                    loop.call_soon_threadsafe(deliver, None if too_long else line)
                    room.acquire()
                    self._wait_for_the_client()
            on_end()

        threading.Thread(target=read, name="stdin", daemon=True).start()

    def write_line(self, line: bytes) -> None:
        self._outgoing.put(line + b"\n")

    def close(self) -> None:
        self._outgoing.put(None)
        self._writer.join()

    def _wait_for_the_client(self) -> None:
        """A client that does not read its answers is not read either, so that they cannot pile up."""
        while self._outgoing.qsize() > _BACKLOG:
            self._written.clear()
            self._written.wait(0.1)

    def _write_lines(self) -> None:
        while (line := self._outgoing.get()) is not None:
            with suppress(OSError):
                self._output.write(line)
                self._output.flush()
            self._written.set()
