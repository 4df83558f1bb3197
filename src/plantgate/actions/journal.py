"""Each step of an action goes to the ledger and then to the audit trail, whatever becomes of the call."""

import asyncio
from collections.abc import Coroutine
from time import time
from typing import Any, TypeVar

from plantgate.core.caller import Origin
from plantgate.store.audit import AuditTrail
from plantgate.store.ledger import Ledger
from plantgate.store.ledger.entry import Entry, Status

# A stdio server must exit within three seconds of its input closing.
_GRACE_SECONDS = 1.5

Result = TypeVar("Result")


class Journal:
    def __init__(self, ledger: Ledger, audit: AuditTrail) -> None:
        self.ledger = ledger
        self._audit = audit
        self._tasks: set[asyncio.Task[Any]] = set()

    def detach(self, work: Coroutine[Any, Any, Result]) -> asyncio.Future[Result]:
        """`work` goes on if whoever awaits it is cancelled."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return asyncio.shield(task)

    async def add(self, entry: Entry, origin: Origin) -> Entry:
        """The entry that holds the caller's key: this one, unless another call was quicker."""

        async def step() -> Entry:
            if await self.ledger.add(entry):
                self.record(entry, origin)
                return entry
            earlier = await self.ledger.find(entry.caller, entry.key)
            assert earlier is not None
            return earlier

        return await self.detach(step())

    async def move(
        self, entry: Entry, status: Status, origin: Origin | None, lapses: float | None = None, **changes: Any
    ) -> Entry | None:
        """None if someone else moved it first."""

        async def step() -> Entry | None:
            moved = await self.ledger.move(entry, status, lapses, **changes)
            if moved:
                self.record(moved, origin)
            return moved

        return await self.detach(step())

    async def current(self, action_id: str) -> Entry:
        entry = await self.ledger.get(action_id)
        assert entry is not None
        return await self.settled(entry)

    async def settled(self, entry: Entry) -> Entry:
        """Applies what the passing of time has done to it."""
        if entry.lapses is None or time() < entry.lapses:
            return entry
        if entry.status is Status.RUNNING:
            status, notice = Status.UNKNOWN, "The server stopped while it was running the action."
        elif entry.status is Status.APPROVED:
            status, notice = Status.EXPIRED, "The approval was not used in time."
        else:
            status, notice = Status.EXPIRED, "Nobody decided in time."
        return await self.move(entry, status, None, notice=notice) or await self.current(entry.id)

    def record(self, entry: Entry, origin: Origin | None) -> None:
        """Each record retells the steps before it, since a kill can fall between the ledger and the trail."""
        self._audit.write(
            {
                "caller": origin.caller.name if origin else entry.caller,
                "role": origin.caller.role if origin else entry.request.role,
                "tool": entry.action,
                "outcome": "ok",
                "duration_ms": 0.0,
                "rows": 0,
                "transport": origin and origin.transport,
                "protocol_version": origin and origin.protocol_version,
                "step": entry.status,
                "action_id": entry.id,
                "target": [asset["id"] for asset in entry.request.assets.values()],
                "requested_by": entry.caller,
                "decided_by": entry.decided_by,
            }
        )

    async def close(self) -> None:
        """An effect that is cut short here is stored as unknown."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_GRACE_SECONDS)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.ledger.close()
