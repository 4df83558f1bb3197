"""The processes that DuckDB runs in.

DuckDB's memory limit does not count single values, and `interrupt()` does not reach into a function, so one
`repeat('x', 4000000000)` would stall or end a server that embedded it. A process can be measured and killed.
"""

import asyncio
import atexit
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil

from plantgate.core.errors import Code, GateError
from plantgate.sources.duckdb.jobs import PROCESS_MEMORY, Job

Progress = Callable[[float], None]

_START = "from plantgate.sources.duckdb.child import main; main()"
_LET_GO = Job("plantgate.sources.duckdb.engine", "let_go")
_WATCH_SECONDS = 0.05
_SPARES = 2


class _Process:
    """Starting, talking and waiting all happen on the process's own thread."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "duckdb")
        self._child: subprocess.Popen[bytes] | None = None
        self._measured: psutil.Process | None = None
        self._scratch = ""
        self.ended = False

    async def run(self, job: Job, on_progress: Progress | None = None) -> Any:
        loop = asyncio.get_running_loop()
        reply = loop.run_in_executor(self._thread, self._exchange, job, on_progress)
        try:
            while not (await asyncio.wait([reply], timeout=_WATCH_SECONDS))[0]:
                if self._memory() > PROCESS_MEMORY:
                    raise GateError(
                        Code.QUERY_FAILED,
                        f"It needed more than {PROCESS_MEMORY >> 30} GB of memory, and was stopped.",
                        "Ask for smaller values, or filter and aggregate.",
                    )
            kind, content = reply.result()
        except BaseException:
            reply.cancel()
            self.end()
            raise
        if kind == "gone":
            self.end()
            raise GateError(Code.SOURCE_UNAVAILABLE, "DuckDB's process ended unexpectedly.", "Try again.")
        if kind == "error":
            raise GateError(*content)
        return content

    @property
    def usable(self) -> bool:
        return not self.ended and (self._child is None or self._child.poll() is None)

    def end(self) -> None:
        if not self.ended:
            self._kill()
            self._thread.submit(self.clean_up)
            self._thread.shutdown(wait=False)

    def clean_up(self) -> None:
        self._kill()
        if self._child:
            with suppress(OSError), self._child:
                pass
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _kill(self) -> None:
        self.ended = True
        if self._child:
            self._child.kill()

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return self._measured.memory_info().rss if self._measured else 0
        return 0

    def _exchange(self, job: Job, on_progress: Progress | None) -> tuple[str, Any]:
        try:
            if self._child is None:
                self._scratch = tempfile.mkdtemp(prefix="plantgate-")
                command = [sys.executable, "-P", "-c", _START, self._scratch]
                self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            requests, replies = self._child.stdin, self._child.stdout
            assert requests and replies
            requests.write(pickle.dumps(job, pickle.HIGHEST_PROTOCOL))
            requests.flush()
            while not self.ended:
                kind, content = pickle.load(replies)
                if kind == "started":
                    # On Windows a virtual environment's python.exe is only a launcher, so the child says who it is.
                    self._measured = psutil.Process(content)
                elif kind != "progress":
                    return kind, content
                elif on_progress:
                    on_progress(content)
        except (OSError, EOFError, pickle.UnpicklingError, psutil.Error):
            pass
        return "gone", None


# Starting a process takes far longer than a query, so a closed source leaves its own for the next config.
_spares: list[_Process] = []


@atexit.register
def _end_spares() -> None:
    while _spares:
        _spares.pop().clean_up()


class Processes:
    """Runs up to `limit` jobs at once, each in a process of its own. Cancelling a job kills its process."""

    def __init__(self, limit: int) -> None:
        self._turns = asyncio.Semaphore(limit)
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()

    async def run(self, job: Job, on_progress: Progress | None = None) -> Any:
        async with self._turns:
            process = self._take()
            self._busy.add(process)
            try:
                return await process.run(job, on_progress)
            finally:
                self._busy.discard(process)
                if not process.ended:
                    self._idle.append(process)

    async def close(self) -> None:
        for process in self._busy:
            process.end()
        while self._idle:
            process = self._idle.pop()
            with suppress(GateError):
                await process.run(_LET_GO)
            if process.usable and len(_spares) < _SPARES:
                _spares.append(process)
            else:
                process.end()

    def _take(self) -> _Process:
        while waiting := self._idle or _spares:
            process = waiting.pop()
            if process.usable:
                return process
            process.end()
        return _Process()
