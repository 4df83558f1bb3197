"""Each caller's share of the server: a rate of calls, and a number at once."""

import asyncio
from collections import deque
from math import ceil

from plantgate.config.roles import Limits
from plantgate.core.errors import Code, GateError

MOST_WAITING = 64
_FORGET_IDLE_FROM = 10_000


class Share:
    """A token bucket that holds a minute's calls, and a first-come queue for the running slots."""

    __slots__ = ("_running", "_spent", "_updated", "_waiting")

    def __init__(self) -> None:
        self._spent = 0.0
        self._updated = 0.0
        self._running = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self, limits: Limits, now: float) -> None:
        self._spend(limits.calls_per_minute, now)
        if self._running < limits.concurrent_calls:
            self._running += 1
            return
        if len(self._waiting) >= MOST_WAITING:
            raise _rate_limited(f"{MOST_WAITING} of your calls are already waiting their turn.", 1)
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            elif turn in self._waiting:
                self._waiting.remove(turn)
            raise

    def leave(self) -> None:
        while self._waiting:
            turn = self._waiting.popleft()
            if not turn.done():
                turn.set_result(None)
                return
        self._running -= 1

    def is_idle(self, now: float) -> bool:
        return not self._running and now - self._updated > 60

    def _spend(self, per_minute: int, now: float) -> None:
        self._spent = max(0.0, min(self._spent, per_minute) - (now - self._updated) * per_minute / 60)
        self._updated = now
        excess = self._spent + 1 - per_minute
        if excess > 0:
            raise _rate_limited(f"You are over your limit of {per_minute} calls a minute.", excess * 60 / per_minute)
        self._spent += 1


class Throttle:
    def __init__(self) -> None:
        self._shares: dict[str, Share] = {}
        self._forget_at = _FORGET_IDLE_FROM

    def share(self, caller: str, now: float) -> Share:
        share = self._shares.get(caller)
        if share is None:
            if len(self._shares) >= self._forget_at:
                self._shares = {name: kept for name, kept in self._shares.items() if not kept.is_idle(now)}
                self._forget_at = max(_FORGET_IDLE_FROM, 2 * len(self._shares))
            share = self._shares[caller] = Share()
        return share


def _rate_limited(message: str, seconds: float) -> GateError:
    wait = ceil(seconds)
    return GateError(Code.RATE_LIMITED, message, f"Try again in {wait} s.", retry_after_seconds=wait)
