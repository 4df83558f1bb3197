"""One person's dealings with requested actions. Each is a call through the gate, limited and audited."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from plantgate.actions.approvals import Review
from plantgate.core.answer import Answer, Reply
from plantgate.core.caller import Origin
from plantgate.core.capping import fit_error
from plantgate.core.errors import GateError
from plantgate.gate import Gate
from plantgate.store.ledger.entry import Entry
from plantgate.tools.actions import Desk
from plantgate.tools.tool import Call

Result = TypeVar("Result")


class Approver:
    """No tool leads here: only elicitation, the command line and the page do. Methods raise `GateError`."""

    def __init__(self, gate: Gate, origin: Origin) -> None:
        self._gate = gate
        self._origin = origin
        self.approvals = gate.services.shared(Desk).approvals

    async def waiting(self) -> list[Review]:
        return await self.perform("approvals/list", self.approvals.waiting)

    async def review(self, action_id: str) -> Review:
        return await self.perform("approvals/read", lambda call: self.approvals.review(call, action_id))

    async def approve(self, action_id: str) -> Entry:
        return await self.perform("approvals/approve", lambda call: self.approvals.approve(call, action_id))

    async def deny(self, action_id: str) -> Entry:
        return await self.perform("approvals/deny", lambda call: self.approvals.deny(call, action_id))

    async def perform(self, name: str, work: Callable[[Call], Awaitable[Result]]) -> Result:
        """The result goes round the capping step: a person must see all of what they decide on."""
        results: list[Result] = []

        async def operation(call: Call) -> Answer:
            results.append(await work(call))
            return Answer.whole(name, {})

        reply = await self._gate.perform(self._origin, name, operation)
        if reply.error:
            raise GateError(reply.error, reply.body["message"], reply.body["hint"])
        return results[0]

    def failure(self, error: GateError) -> Reply:
        config = self._gate.services.config
        return fit_error(error, config.limits.bytes, config.zone)
