"""Each step of an action goes to the ledger and then to the audit trail, whatever becomes of the call."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from time import time
from typing import Any, TypeVar

from plantgate.core.caller import Origin
from plantgate.core.errors import GateError
from plantgate.store.audit import AuditTrail
from plantgate.store.ledger import Ledger
from plantgate.store.ledger.entry import Entry, Status

# A stdio server must exit within three seconds of its input closing.
_GRACE_SECONDS = 1.5
# By then whoever took a step has audited it, or never will.
_OVERDUE_SECONDS = 5.0

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, ledger: Ledger, audit: AuditTrail) -> None:
        self.ledger = ledger
        self._audit = audit
        self._tasks: set[asyncio.Task[Any]] = set()

    async def detach(self, work: Coroutine[Any, Any, Result]) -> Result:
        """`work` goes on if whoever awaits it is cancelled."""
        task = self._spawn(work)
        # Not `shield`, which from Python 3.14 on logs every error that comes after the cancellation.
        await asyncio.wait([task])
        return task.result()

    def _spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        """An outage that outlasts the call is no fault, but asyncio would log it as one if nobody looked."""
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, GateError):
            log.error("A step of an action failed", exc_info=error)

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

    async def catch_up(self) -> None:
        """Audits the steps that a kill, a full disk or a lost reply kept from the trail."""
        with suppress(GateError):
            for entry in await self.ledger.claim_unaudited(time() - _OVERDUE_SECONDS):
                self.record(entry, None, late=True)

    def record(self, entry: Entry, origin: Origin | None, **fields: object) -> None:
        if origin:
            caller, role = origin.caller.name, origin.caller.role
        elif entry.status in (Status.APPROVED, Status.DENIED):
            caller, role = str(entry.decided_by), None
        else:
            caller, role = entry.caller, entry.request.role
        self._audit.write(
            {
                "caller": caller,
                "role": role,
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
                **fields,
            }
        )
        self._spawn(self._mark_audited(entry))

    async def _mark_audited(self, entry: Entry) -> None:
        # If this is lost, the step is audited a second time.
        with suppress(GateError):
            await self.ledger.mark_audited(entry)

    async def close(self) -> None:
        """An effect that is cut short here is stored as unknown."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await self._idle()
        for task in self._tasks:
            task.cancel()
        await self._idle()
        await self.ledger.close()

    async def _idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)
