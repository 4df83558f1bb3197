"""`asyncio.timeout_at` for the path that every call takes.

Nearly every call ends long before its deadline, so making and cancelling a timer for each is waste.
One timer serves them all, set for the earliest deadline.
"""

import asyncio
import threading
from math import inf
from types import TracebackType


class Deadline:
    """`with Deadline(when):` raises TimeoutError if the block is still running then, on the event loop's clock."""

    __slots__ = ("_cancelling", "_expired", "_task", "_watch", "when")

    def __init__(self, when: float) -> None:
        self.when = when
        self._expired = False

    def __enter__(self) -> None:
        loop = asyncio.get_running_loop()
        task = asyncio.current_task(loop)
        assert task is not None
        self._task, self._cancelling = task, task.cancelling()
        watch = _this_thread.watch
        if watch is None or watch.loop is not loop:
            watch = _this_thread.watch = _Watch(loop)
        self._watch = watch
        watch.open[self] = None
        if self.when < watch.due:
            watch.ring_at(self.when)

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        self._watch.open.pop(self, None)
        if self._expired and self._task.uncancel() <= self._cancelling and kind is asyncio.CancelledError:
            raise TimeoutError

    def expire(self) -> None:
        self._expired = True
        self._task.cancel()


class _Watch:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.open: dict[Deadline, None] = {}
        self.due = inf
        self._timer: asyncio.TimerHandle | None = None

    def ring_at(self, when: float) -> None:
        if self._timer:
            self._timer.cancel()
        self.due, self._timer = when, self.loop.call_at(when, self._ring)

    def _ring(self) -> None:
        # A timer may ring a tick early.
        now, self.due = max(self.loop.time(), self.due), inf
        for deadline in [deadline for deadline in self.open if deadline.when <= now]:
            del self.open[deadline]
            deadline.expire()
        if self.open:
            self.ring_at(min(deadline.when for deadline in self.open))


class _ThisThread(threading.local):
    watch: _Watch | None = None


_this_thread = _ThisThread()
