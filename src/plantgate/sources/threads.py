"""Blocking drivers, each connection on a thread of its own, so that the event loop never waits for one."""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from plantgate.sources.pool import Connection

T = TypeVar("T")

# Until then, work that ignores its interruption keeps its place in the pool, so such threads cannot pile up.
_PATIENCE_SECONDS = 60.0


class ThreadedConnection(Connection):
    """A subclass gives the three blocking steps, and sends all other work through `run`."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = SimpleQueue()

    @abstractmethod
    def connect(self) -> None:
        """Runs on the thread. Raises `GateError`."""

    @abstractmethod
    def interrupt(self) -> None:
        """Runs on another thread, again and again until the work has ended. It may block, as on a dead link."""

    @abstractmethod
    def disconnect(self) -> None:
        """Runs on the thread, after a successful `connect`."""

    async def open(self) -> Self:
        # A daemon, because a driver that hangs on a dead link must not keep the process from exiting.
        threading.Thread(target=self._serve, name=type(self).__name__, daemon=True).start()
        try:
            await self.run(self.connect)
        except asyncio.CancelledError:
            self.run(self.disconnect).cancel()
            self._jobs.put(None)
            raise
        except BaseException:
            self._jobs.put(None)
            raise
        return self

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put((work, outcome))
        return outcome

    async def stop(self) -> None:
        drained = self.run(lambda: None)
        async with asyncio.timeout(_PATIENCE_SECONDS):
            # An interruption that comes before the driver has begun is lost, so one is not enough.
            while not drained.done():
                await _aside(self.interrupt)
                await asyncio.wait([drained], timeout=0.05)

    async def close(self) -> None:
        closed = self.run(self.disconnect)
        self._jobs.put(None)
        await closed

    def _serve(self) -> None:
        while job := self._jobs.get():
            _perform(*job)
            del job  # Or the last result would stay in memory while the thread idles.


def _aside(work: Callable[[], T]) -> asyncio.Future[T]:
    outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    threading.Thread(target=_perform, args=(work, outcome), daemon=True).start()
    return outcome


def _perform(work: Callable[[], T], outcome: asyncio.Future[T]) -> None:
    result, failure = None, None
    try:
        result = work()
    except Exception as error:
        failure = error
    with suppress(RuntimeError):  # The loop has closed.
        outcome.get_loop().call_soon_threadsafe(_settle, outcome, result, failure)


def _settle(outcome: asyncio.Future[Any], result: object, failure: Exception | None) -> None:
    if outcome.cancelled():
        return
    if failure is None:
        outcome.set_result(result)
    else:
        outcome.set_exception(failure)
