"""Who may see and decide a request. Elicitation, the command line and the page all come through here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from time import time

from plantgate.actions.action import Action, Call
from plantgate.actions.journal import Journal
from plantgate.actions.scope import claims_in_rules, deciding_claims
from plantgate.actions.templates import shown
from plantgate.core.errors import Code, GateError
from plantgate.core.text import printable
from plantgate.plant.plant import Plant
from plantgate.reading.reader import Reader
from plantgate.store.ledger.entry import Entry, Status

RECENT_SECONDS = 3600
# Recording an expiry is a write to disk, and a list must not wait for a weekend's worth.
_MOST_SETTLED_AT_ONCE = 20


@dataclass(frozen=True, slots=True)
class Review:
    """A request as one person sees it. `obstacle` says why they cannot approve it, if they cannot."""

    entry: Entry
    obstacle: str | None
    warning: str | None

    @property
    def facts(self) -> list[tuple[str, str]]:
        """All that an approval is bound to, for every route to show beside the effect."""
        entry, request = self.entry, self.entry.request
        role = f" ({request.role})" if request.role else ""
        facts = [("Action", entry.action)]
        for name, value in request.arguments.items():
            if asset := request.assets.get(name):
                named = f" ({asset['name']})" if asset["name"] not in (None, asset["id"]) else ""
                facts.append((name, shown(asset["id"]) + named))
            elif value is not None:
                facts.append((name, shown(value)))
        facts += [("Sent as", request.destination), ("Asked by", entry.caller + role)]
        return [(label, printable(text)) for label, text in facts]


class Approvals:
    def __init__(self, actions: Mapping[str, Action], journal: Journal, plant: Plant) -> None:
        self._actions = actions
        self._journal = journal
        self._plant = plant

    async def waiting(self, call: Call) -> list[Review]:
        """The requests that can still be stopped, oldest first."""
        await self._journal.catch_up()
        entries, now = await self._journal.ledger.waiting(), time()
        for entry in entries[:_MOST_SETTLED_AT_ONCE]:
            await self._journal.settled(entry)
        live = [entry for entry in entries if entry.is_open and (entry.lapses or 0) > now]
        seen = [await self.as_seen(call.reader, entry) for entry in sorted(live, key=lambda entry: entry.created)]
        return [await self._review(call.reader, entry) for entry in seen if entry]

    async def review(self, call: Call, action_id: str) -> Review:
        entry = await self._journal.ledger.get(action_id) if action_id.isalnum() else None
        entry = entry and await self.as_seen(call.reader, await self._journal.settled(entry))
        if entry is None:
            raise GateError(
                Code.NOT_FOUND,
                f"There is no request {printable(action_id[:40])}.",
                "Check the id, and that your role `approves` this action and can see its target.",
            )
        call.audit["action_id"] = entry.id
        return await self._review(call.reader, entry)

    async def approve(self, call: Call, action_id: str) -> Entry:
        review = await self.review(call, action_id)
        if review.entry.status is not Status.PENDING:
            raise _already_decided(review.entry)
        if review.obstacle:
            raise GateError(Code.REFUSED, review.obstacle, "The request is unchanged.")
        lapses = time() + self._actions[review.entry.action].terms.expires.total_seconds()
        return await self._decide(call, review.entry, Status.APPROVED, lapses)

    async def deny(self, call: Call, action_id: str) -> Entry:
        """Also takes back an approval that has not been used. Callers may withdraw their own requests."""
        entry = (await self.review(call, action_id)).entry
        if not entry.is_open:
            raise _already_decided(entry)
        return await self._decide(call, entry, Status.DENIED, None)

    async def as_seen(self, reader: Reader, entry: Entry) -> Entry | None:
        """The entry as this person may see it, or None if it is not theirs to see."""
        request, caller, access = entry.request, reader.caller, reader.access
        if (entry.caller, request.role, request.claims) == (caller.name, caller.role, deciding_claims(reader)):
            return entry
        if not access.may_approve(entry.action):
            return None
        return await self._within_rules(reader, entry) if access.restricted else entry

    async def warning(self, entry: Entry) -> str | None:
        """Set if the same action was just run on the same target, or is about to be."""
        now, target = time(), "on this target" if entry.request.assets else "with these arguments"
        for earlier in await self._journal.ledger.runs_since(entry.action, entry.target, now - RECENT_SECONDS):
            if earlier.id != entry.id and earlier.started is not None:
                ran = "already ran" if earlier.status is Status.DONE else "may already have run"
                return f"{entry.action} {ran} {target} {span(now - earlier.started)} ago."
        if await self._journal.ledger.has_twin(entry, now):
            return f"Another request for {entry.action} {target} is waiting too."
        return None

    async def _within_rules(self, reader: Reader, entry: Entry) -> Entry | None:
        request, own = entry.request, deciding_claims(reader)
        for name in claims_in_rules(reader.databases, reader.access):
            # A caller with no tenant asks on nobody's behalf: then only a visible target places the request.
            if name not in request.claims and not request.assets:
                return None
            if not set(request.claims.get(name, ())) <= set(own.get(name, ())):
                return None
        ids = {asset["id"] for asset in request.assets.values()}
        try:
            names = {each.id: each.name for each in await self._plant.assets.with_ids(reader, [*ids])} if ids else {}
        except GateError as error:
            if error.code in (Code.NOT_FOUND, Code.REFUSED):
                return None
            raise
        if not ids <= names.keys():
            return None
        # The names may be masked for this person, though they were not for the caller.
        assets = {parameter: asset | {"name": names[asset["id"]]} for parameter, asset in request.assets.items()}
        return replace(entry, request=replace(request, assets=assets))

    async def _review(self, reader: Reader, entry: Entry) -> Review:
        return Review(entry, self._obstacle(reader, entry), await self.warning(entry) if entry.is_open else None)

    def _obstacle(self, reader: Reader, entry: Entry) -> str | None:
        action = self._actions.get(entry.action)
        if action is None or action.definition != entry.request.definition:
            return f"The definition of {entry.action} has changed since this request. It must be asked for again."
        if not reader.access.may_approve(entry.action):
            return f"Your role does not approve {entry.action}. Someone whose role does must decide."
        if action.terms.approval == "second_person" and entry.caller == reader.caller.name:
            return f"{entry.action} needs a second person: someone other than its caller must approve it."
        return None

    async def _decide(self, call: Call, entry: Entry, status: Status, lapses: float | None) -> Entry:
        decided = await self._journal.move(entry, status, call.origin, lapses, decided_by=call.origin.caller.name)
        if decided is None:
            raise _already_decided(await self._journal.current(entry.id))
        return decided


def span(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 0):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.0f} h"


def _already_decided(entry: Entry) -> GateError:
    state = "has just been changed" if entry.status is Status.PENDING else f"is already {entry.status}"
    return GateError(Code.CONFLICT, f"Request {entry.id} {state}.", "Your decision changed nothing.")
