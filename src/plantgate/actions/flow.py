"""What one call of an action does: preview it, run it once approved, or repeat what came of it."""

import asyncio
import secrets
from contextlib import suppress
from time import time

import orjson

from plantgate.actions.action import Action, Call, digest
from plantgate.actions.journal import Journal
from plantgate.actions.runner import Run
from plantgate.actions.scope import deciding_claims, resolve_exactly
from plantgate.actions.templates import Values, fill_sentence
from plantgate.core.errors import Code, GateError
from plantgate.plant.plant import Plant
from plantgate.store.ledger.entry import Entry, Request, Status

MOST_WAITING = 50
MOST_ARGUMENT_BYTES = 8_000
_POLL_SECONDS = 0.05
# With these, a recheck says no. With any other it could not tell, and the approval is kept.
_NO_LONGER_HOLDS = (Code.REFUSED, Code.NOT_FOUND, Code.INVALID_ARGUMENTS)


class Flow:
    def __init__(self, journal: Journal, plant: Plant) -> None:
        self._journal = journal
        self._plant = plant

    async def advance(self, action: Action, call: Call, key: str, arguments: Values) -> Entry:
        """Takes the request under this key as far as it can go."""
        # The effect's own time ends early enough to store an unknown outcome and still say so.
        margin = min(1.0, call.reader.access.limits.timeout.total_seconds() / 4)
        call.reader.deadline -= margin
        await self._journal.catch_up()
        entry = await self._journal.ledger.find(call.origin.caller.name, key)
        entry = entry or await self._preview(action, call, key, arguments)
        call.audit["action_id"] = entry.id
        _refuse_another_request(entry, action, call, arguments)
        entry = await self._journal.settled(entry)
        while (entry.is_open and entry.request.definition != action.definition) or entry.status is Status.APPROVED:
            entry = await self._carry_out(action, call, entry, margin) or await self._journal.current(entry.id)
        while entry.status is Status.RUNNING and asyncio.get_running_loop().time() < call.reader.deadline:
            await asyncio.sleep(_POLL_SECONDS)
            entry = await self._journal.current(entry.id)
        call.audit |= {"status": entry.status, "decided_by": entry.decided_by}
        return entry

    async def _preview(self, action: Action, call: Call, key: str, arguments: Values) -> Entry:
        caller = call.origin.caller
        if len(orjson.dumps(arguments)) > MOST_ARGUMENT_BYTES:
            raise GateError(
                Code.INVALID_ARGUMENTS,
                f"An action's arguments hold at most {MOST_ARGUMENT_BYTES} bytes, since a person must read them.",
                "Shorten them.",
            )
        if await self._journal.ledger.count_waiting(caller.name, time()) >= MOST_WAITING:
            raise GateError(
                Code.RATE_LIMITED,
                f"{MOST_WAITING} of your requests are already waiting.",
                "Ask again once some have been decided or have expired.",
            )
        assets = await resolve_exactly(self._plant, call.reader, action.terms.parameters, arguments)
        action_id = secrets.token_hex(8)
        destination = action.destination({**arguments, "action_id": action_id})
        await action.check(call, arguments)
        claims, now = deciding_claims(call.reader), time()
        request = Request(
            role=caller.role,
            claims=claims,
            definition=action.definition,
            arguments=dict(arguments),
            assets=assets,
            effect=fill_sentence(action.terms.effect, arguments),
            destination=destination,
            challenge=secrets.token_urlsafe(24),
        )
        # With no asset, the same arguments from two tenants are two targets.
        target = digest([asset["id"] for asset in assets.values()] or [arguments, claims])
        lapses = now + action.terms.expires.total_seconds()
        entry = Entry(action_id, caller.name, key, action.name, target, Status.PENDING, now, lapses, request)
        return await self._journal.add(entry, call.origin)

    async def _carry_out(self, action: Action, call: Call, entry: Entry, margin: float) -> Entry | None:
        """None if another call got there first."""
        journal, reader = self._journal, call.reader
        if entry.request.definition != action.definition:
            notice = "The action's definition changed after the preview."
            return await journal.move(entry, Status.EXPIRED, call.origin, notice=notice)
        try:
            await resolve_exactly(self._plant, reader, action.terms.parameters, entry.request.arguments)
            await action.check(call, entry.request.arguments)
        except GateError as error:
            if error.code not in _NO_LONGER_HOLDS:
                raise
            return await journal.move(entry, Status.FAILED, call.origin, notice=f"It was not run. {error.message}")
        if (settled := await journal.settled(entry)) is not entry:
            return settled
        if reader.deadline - asyncio.get_running_loop().time() < margin:
            raise GateError(Code.TIMEOUT, "Too little time was left to start the action.", "Repeat the same call.")
        run = Run(journal, action, call, reader.deadline + margin / 10)
        with suppress(TimeoutError):
            async with asyncio.timeout_at(reader.deadline + margin * 0.75):
                return await journal.detach(run.once(entry))
        return None


def _refuse_another_request(entry: Entry, action: Action, call: Call, arguments: Values) -> None:
    request = entry.request
    if (request.role, request.claims) != (call.origin.caller.role, deciding_claims(call.reader)):
        used = "under another role or other claims"
    elif entry.action != action.name:
        used = "for another action"
    elif _given(request.arguments) != _given(arguments):
        used = "with other arguments"
    else:
        return
    raise GateError(
        Code.CONFLICT,
        f"This idempotency_key was already used {used}.",
        "Repeat the first call exactly to get its outcome, or use a new key for a new request.",
    )


def _given(arguments: Values) -> Values:
    return {name: value for name, value in arguments.items() if value is not None}
