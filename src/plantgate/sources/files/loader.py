"""The server's side of a load: a few at a time, with a bar for each on a terminal."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from plantgate.core.text import printable
from plantgate.sources.duckdb.jobs import Job
from plantgate.sources.duckdb.processes import Processes, Progress
from plantgate.sources.files.cache import Loaded

if TYPE_CHECKING:
    import rich.progress

# Two, so that one long load does not hold up the short ones.
_LOADS_AT_ONCE = 2
_QUIET_SECONDS = 0.5


class Loader:
    def __init__(self, source: str) -> None:
        self._processes = Processes(source, _LOADS_AT_ONCE)
        # The pool's own queue is bounded, and a source may have more tables than that.
        self._turns = asyncio.Semaphore(_LOADS_AT_ONCE)

    async def load(self, table: str, *arguments: object) -> Loaded:
        async with self._turns:
            with showing_progress(f"Loading {printable(table)}") as advance:
                job = Job("plantgate.sources.files.load", "load", arguments)
                loaded: Loaded = await self._processes.run(job, on_progress=advance)
                return loaded

    async def close(self) -> None:
        await self._processes.close()


@contextmanager
def showing_progress(label: str) -> Iterator[Progress | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    bars, loop = _bars(), asyncio.get_running_loop()
    task = bars.add_task(label, total=1, visible=False)
    show_from = time.monotonic() + _QUIET_SECONDS

    def show(fraction: float) -> None:
        if task in bars.task_ids and time.monotonic() > show_from:
            bars.update(task, completed=fraction, visible=True)
            bars.start()

    def advance(fraction: float) -> None:
        loop.call_soon_threadsafe(show, fraction)

    try:
        yield advance
    finally:
        bars.remove_task(task)
        if bars.live.is_started and not bars.task_ids:
            bars.stop()


@cache
def _bars() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
