"""The connections of one source: opened on demand, queued for within bounds, dropped when they break."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar

from plantgate.core.deadline import Deadline
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import OutcomeUnknownError
from plantgate.sources.failures import ConnectionLostError, ServerFullError, timed_out, unavailable

CONNECT_SECONDS = 5.0
CLOSE_SECONDS = 2.0
MOST_WAITING = 256
# How long the verdict on a dead source stands before the next call tries it again.
DOWN_SECONDS = 0.5
# How long a pool stays at its size after the server turned one more connection away.
FULL_SECONDS = 10.0


class Connection(ABC):
    usable: bool = True
    """Once false, the pool closes the connection instead of lending it again."""

    @abstractmethod
    async def stop(self) -> None:
        """Ends the engine's work for a call that was cancelled. The connection is not lent until this returns."""

    @abstractmethod
    async def close(self) -> None: ...


C = TypeVar("C", bound=Connection)
T = TypeVar("T")


class Pool(Generic[C]):
    """`connect` raises `GateError`; `work` does too, and `ConnectionLostError` if its connection broke."""

    def __init__(
        self,
        source: str,
        size: int,
        connect: Callable[[], Awaitable[C]],
        *,
        idle_seconds: float = 60.0,
        connect_seconds: float = CONNECT_SECONDS,
    ) -> None:
        self._source = source
        self._size = size
        self._connect = connect
        self._idle_seconds = idle_seconds
        self._connect_seconds = connect_seconds
        self._open = 0
        self._idle: list[C] = []
        self._fewest_idle = 0
        self._waiting: deque[asyncio.Future[C]] = deque()
        self._opener: asyncio.Task[None] | None = None
        self._opening_since = 0.0
        self._sweeper: asyncio.TimerHandle | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._failure: GateError | None = None
        self._next_attempt = 0.0
        self._closed = False

    async def read(self, work: Callable[[C], Awaitable[T]], deadline: float) -> T:
        """Runs work that is safe to repeat. The deadline covers the wait for a connection."""
        try:
            with Deadline(deadline):
                try:
                    return await self._use(self._take_idle() or await self._wait(), work)
                except ConnectionLostError:
                    return await self._use(await self._wait(), work)
        except TimeoutError:
            raise timed_out(self._source) from None

    async def write(
        self,
        work: Callable[[C], Awaitable[T]],
        deadline: float,
        prepare: Callable[[C], Awaitable[object]] | None = None,
    ) -> T:
        """Runs work once. `prepare` changes nothing, and finds out a dead connection before the write is sent."""
        sent = False

        async def prepare_and_send(connection: C) -> T:
            nonlocal sent
            if prepare:
                await prepare(connection)
            sent = True
            try:
                return await work(connection)
            except ConnectionLostError as error:
                connection.usable = False
                raise OutcomeUnknownError(error.message) from error

        try:
            return await self.read(prepare_and_send, deadline)
        except GateError as error:
            if sent and isinstance(error.__context__, TimeoutError):
                raise OutcomeUnknownError(f"Source {self._source} did not confirm the write in time.") from None
            raise

    async def close(self) -> None:
        """A call that is still running keeps its connection until it is done."""
        self._closed = True
        if self._sweeper:
            self._sweeper.cancel()
        if self._opener and not self._waiting:
            self._opener.cancel()
        self._drop_idle(len(self._idle))
        with suppress(TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                while self._chores:
                    await asyncio.gather(*self._chores, return_exceptions=True)
                    self._chores = {chore for chore in self._chores if not chore.done()}

    async def _use(self, connection: C, work: Callable[[C], Awaitable[T]]) -> T:
        try:
            result = await work(connection)
        except asyncio.CancelledError:
            self._spawn(self._stop(connection))
            raise
        except ConnectionLostError:
            # What broke one, such as a restart, has most likely broken the idle ones too.
            self._drop_idle(len(self._idle))
            self._drop(connection)
            raise
        except BaseException:
            self._release(connection)
            raise
        self._release(connection)
        return result

    def _take_idle(self) -> C | None:
        if not self._idle:
            return None
        connection = self._idle.pop()
        self._fewest_idle = min(self._fewest_idle, len(self._idle))
        return connection

    async def _wait(self) -> C:
        loop = asyncio.get_running_loop()
        slow_to_answer = self._opener and loop.time() > self._opening_since + DOWN_SECONDS
        if self._failure and (slow_to_answer or loop.time() < self._next_attempt):
            raise _anew(self._failure)
        if len(self._waiting) >= MOST_WAITING:
            raise GateError(
                Code.RATE_LIMITED,
                f"Source {self._source} is busy: {MOST_WAITING} calls are already waiting for it.",
                "Try again in a second.",
                retry_after_seconds=1,
            )
        turn: asyncio.Future[C] = loop.create_future()
        self._waiting.append(turn)
        self._grow()
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self._release(turn.result())
            with suppress(ValueError):
                self._waiting.remove(turn)
            raise

    def _release(self, connection: C) -> None:
        if not connection.usable:
            self._drop(connection)
            return
        while self._waiting:
            turn = self._waiting.popleft()
            if not turn.done():
                turn.set_result(connection)
                return
        if self._closed:
            self._drop(connection)
            return
        self._idle.append(connection)
        if self._sweeper is None:
            self._sweep()

    def _sweep(self) -> None:
        """Closes the connections that nobody has needed since the last sweep."""
        self._drop_idle(self._fewest_idle)
        self._fewest_idle = len(self._idle)
        self._sweeper = asyncio.get_running_loop().call_later(self._idle_seconds, self._sweep) if self._idle else None

    def _grow(self) -> None:
        if self._opener is None and self._wants_more():
            self._opening_since = asyncio.get_running_loop().time()
            self._opener = self._spawn(self._open_more())

    def _wants_more(self) -> bool:
        held_back = self._open > 0 and asyncio.get_running_loop().time() < self._next_attempt
        return bool(self._waiting) and self._open < self._size and not held_back

    async def _open_more(self) -> None:
        """One at a time: a burst would overshoot a login's limit, and a freed connection often comes sooner."""
        try:
            while self._wants_more():
                try:
                    connection = await self._open_one()
                except Exception as error:
                    self._turned_away(error)
                else:
                    self._failure = None
                    self._open += 1
                    self._release(connection)
        finally:
            self._opener = None

    async def _open_one(self) -> C:
        full = None
        try:
            async with asyncio.timeout(self._connect_seconds):
                while True:
                    try:
                        return await self._connect()
                    except ServerFullError as error:
                        if self._open:
                            raise
                        full = error
                        await asyncio.sleep(0.2)
        except TimeoutError:
            raise full or unavailable(self._source, f"no answer within {self._connect_seconds:g} seconds") from None

    def _turned_away(self, error: Exception) -> None:
        now = asyncio.get_running_loop().time()
        if isinstance(error, ServerFullError) and self._open:
            self._next_attempt = now + FULL_SECONDS
            return
        if isinstance(error, GateError):
            self._failure, self._next_attempt = error, now + DOWN_SECONDS
        while self._waiting:
            turn = self._waiting.popleft()
            if not turn.done():
                turn.set_exception(_anew(error) if isinstance(error, GateError) else error)

    async def _stop(self, connection: C) -> None:
        try:
            await connection.stop()
        except BaseException:
            # The link has most likely stalled, and each idle connection would cost another call its whole deadline.
            self._drop_idle(len(self._idle))
            connection.usable = False
            raise
        finally:
            self._release(connection)

    def _drop_idle(self, count: int) -> None:
        dropped, self._idle = self._idle[:count], self._idle[count:]
        self._fewest_idle = 0
        for connection in dropped:
            self._drop(connection)

    def _drop(self, connection: C) -> None:
        self._open -= 1
        self._next_attempt = 0.0
        self._spawn(connection.close())
        self._grow()

    def _spawn(self, chore: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chore_done)
        return task

    def _chore_done(self, task: asyncio.Task[None]) -> None:
        self._chores.discard(task)
        # A connection that fails to stop or to close is gone either way, and no caller is left to tell.
        if not task.cancelled():
            task.exception()


def _anew(error: GateError) -> GateError:
    """One exception object that is raised again and again would gather every traceback."""
    return GateError(error.code, error.message, error.hint, **error.details)
