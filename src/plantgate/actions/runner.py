"""Runs an approved action once: claim it in the ledger, cause the effect, store what came of it."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from time import time
from typing import Any

from plantgate.actions.action import Action, Call
from plantgate.actions.journal import Journal
from plantgate.core.answer import Answer
from plantgate.core.capping import fit
from plantgate.core.errors import Code, GateError
from plantgate.core.secrets import redact
from plantgate.sources.base import OutcomeUnknownError
from plantgate.store.ledger.entry import Entry, Status

# A runner renews its claim several times within this. One that has not is taken for dead.
LEASE_SECONDS = 5.0
_RENEW_EVERY_SECONDS = 1.0
_TRIES_TO_STORE = 10
RESULT_WAS_CUT = "The result was cut to fit."

log = logging.getLogger(__name__)


class Run:
    """`cutoff` is when to stop waiting for the effect, on the event loop's clock."""

    def __init__(self, journal: Journal, action: Action, call: Call, cutoff: float) -> None:
        self._journal = journal
        self._action = action
        self._call = call
        self._cutoff = cutoff
        self._crashed = False

    async def once(self, approved: Entry) -> Entry | None:
        """The final entry, or None if another call claimed the approval first."""
        now = time()
        entry = await self._journal.ledger.move(approved, Status.RUNNING, now + LEASE_SECONDS, started=now)
        if entry is None:
            return None
        renewing = asyncio.create_task(self._keep_claim(entry))
        outcome: dict[str, Any] = {"status": Status.UNKNOWN, "notice": "The server stopped while running the action."}
        try:
            outcome = await self._attempt(entry)
        finally:
            renewing.cancel()
            entry = await self._store(entry, outcome)
        if self._crashed:
            raise GateError(
                Code.INTERNAL,
                f"{entry.action} failed inside the server, and may have had part of its effect.",
                "It will not run again. A person must check the target; the operator can find the cause in the log.",
                status=entry.status,
                action_id=entry.id,
            )
        return entry

    async def _attempt(self, entry: Entry) -> dict[str, Any]:
        try:
            self._journal.record(entry, self._call.origin)
            async with asyncio.timeout_at(self._cutoff):
                result = await self._action.perform(self._call, entry.request.arguments, entry.id)
        except GateError as error:
            return {"status": Status.FAILED, "notice": redact(f"{error.message} {error.hint}")}
        except OutcomeUnknownError as error:
            return {"status": Status.UNKNOWN, "notice": redact(str(error))}
        except TimeoutError:
            return {"status": Status.UNKNOWN, "notice": "The time limit passed while the action was running."}
        except Exception:
            log.exception("%s failed", entry.action)
            self._crashed = True
            return {"status": Status.UNKNOWN, "notice": "The action failed inside the server, part of the way through."}
        return {"status": Status.DONE, **self._capped(result)}

    def _capped(self, result: object) -> dict[str, Any]:
        """Half of an answer's bytes, so that the rest of the answer still fits around it."""
        reader = self._call.reader
        try:
            body = fit(
                Answer.whole("", {"result": result}), reader.access.limits.bytes // 2, reader.databases.config.zone
            ).body
        except Exception:
            # The effect has happened, so no fault in its result may keep that from being stored.
            log.exception("The result of %s cannot be encoded", self._action.name)
            return {"notice": "The action's result could not be encoded."}
        return {"result": body["result"], "notice": RESULT_WAS_CUT if "truncated" in body else None}

    async def _keep_claim(self, entry: Entry) -> None:
        while True:
            await asyncio.sleep(_RENEW_EVERY_SECONDS)
            with suppress(GateError):
                await self._journal.ledger.renew(entry, time() + LEASE_SECONDS)

    async def _store(self, entry: Entry, outcome: dict[str, Any]) -> Entry:
        ledger, stored = self._journal.ledger, None
        for _ in range(_TRIES_TO_STORE):
            try:
                entry = await ledger.get(entry.id) or entry
                # An earlier try may have been committed although its answer was lost.
                final = entry.status in (Status.DONE, Status.FAILED)
                if stored := entry if final else await ledger.move(entry, **outcome):
                    break
            except GateError:
                await asyncio.sleep(_RENEW_EVERY_SECONDS / 4)
        if stored is None:
            log.error("Action %s ended as %s, but the ledger could not store that.", entry.id, outcome["status"])
            lost = "The ledger could not store this outcome, so later calls will say unknown."
            stored = replace(entry, **outcome)
            stored = replace(stored, notice=f"{stored.notice} {lost}" if stored.notice else lost)
        self._journal.record(stored, self._call.origin)
        return stored
