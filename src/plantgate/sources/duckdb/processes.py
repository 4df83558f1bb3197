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

from plantgate.core.errors import GateError
from plantgate.sources.duckdb.jobs import PROCESS_MEMORY, Job
from plantgate.sources.failures import ConnectionLostError, too_large
from plantgate.sources.pool import Connection, Pool

Progress = Callable[[float], None]

_START = "from plantgate.sources.duckdb.child import main; main()"
_LET_GO = Job("plantgate.sources.duckdb.engine", "let_go")
_WATCH_SECONDS = 0.05
_START_SECONDS = 30
_LONGEST_JOB_SECONDS = 6 * 3600
_SPARES = 2


class _Process(Connection):
    """Starting, talking and waiting all happen on the process's own thread."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "duckdb")
        self._child: subprocess.Popen[bytes] | None = None
        self._measured: psutil.Process | None = None
        self._scratch = ""

    async def run(self, job: Job, on_progress: Progress | None = None) -> Any:
        loop = asyncio.get_running_loop()
        reply = loop.run_in_executor(self._thread, self._exchange, job, on_progress)
        try:
            while not (await asyncio.wait([reply], timeout=_WATCH_SECONDS))[0]:
                if self._memory() > PROCESS_MEMORY:
                    raise too_large(f"it was stopped at {PROCESS_MEMORY >> 30} GB")
            kind, content = reply.result()
        except BaseException:
            reply.cancel()
            self.end()
            raise
        if kind == "gone":
            self.end()
            raise ConnectionLostError("DuckDB", "its process ended")
        if kind == "error":
            code, message, hint, details = content
            raise GateError(code, message, hint, **details)
        return content

    @property
    def running(self) -> bool:
        return self.usable and self._child is not None and self._child.poll() is None

    async def stop(self) -> None:
        self.end()

    async def close(self) -> None:
        if self.running and len(_spares) < _SPARES:
            with suppress(GateError):
                await self.run(_LET_GO)
                _spares.append(self)
                return
        self.end()

    def end(self) -> None:
        if self.usable:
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
        self.usable = False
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
            while self.usable:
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


async def _connect() -> _Process:
    while _spares:
        process = _spares.pop()
        if process.running:
            return process
        process.end()
    process = _Process()
    await process.run(_LET_GO)
    return process


class Processes:
    """Runs up to `size` jobs at once, each in a process of its own. Cancelling a job kills its process."""

    def __init__(self, source: str, size: int) -> None:
        self._pool = Pool(source, size, _connect, connect_seconds=_START_SECONDS)

    async def run(self, job: Job, deadline: float | None = None, on_progress: Progress | None = None) -> Any:
        deadline = deadline or asyncio.get_running_loop().time() + _LONGEST_JOB_SECONDS
        return await self._pool.read(lambda process: process.run(job, on_progress), deadline)

    async def close(self) -> None:
        await self._pool.close()
