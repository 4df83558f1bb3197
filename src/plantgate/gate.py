"""The one path that every call takes, whichever transport it came by."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from time import perf_counter
from typing import Any

from plantgate.core.answer import Answer, Reply
from plantgate.core.caller import Caller, Origin
from plantgate.core.capping import fit, fit_error
from plantgate.core.deadline import Deadline
from plantgate.core.errors import Code, GateError, UnknownToolError
from plantgate.observe.events import CallEnded, publish
from plantgate.policy.access import Access, Policy
from plantgate.reading.reader import Reader
from plantgate.throttle import Throttle
from plantgate.tools.arguments import validate
from plantgate.tools.library.instructions import instructions
from plantgate.tools.registry import tools_by_role
from plantgate.tools.services import Services
from plantgate.tools.tool import Call, Tool

Operation = Callable[[Call], Awaitable[Answer]]

log = logging.getLogger(__name__)


class Gate:
    def __init__(self, services: Services, throttle: Throttle) -> None:
        self.services = services
        self.instructions = instructions(services.config)
        self.policy = Policy(services.config)
        self.calls_in_flight = 0
        self._tools = tools_by_role(services, self.policy)
        self._throttle = throttle
        self._zone = services.config.zone

    def access(self, caller: Caller) -> Access:
        return self.policy.access(caller)

    def tools(self, caller: Caller) -> Mapping[str, Tool]:
        return self._tools.get(self.policy.access(caller), {})

    async def call(self, origin: Origin, name: str, arguments: Mapping[str, Any]) -> Reply:
        tool = self.tools(origin.caller).get(name)
        if tool is None:
            shown = ascii(name[:80])[1:-1]
            self.record(origin, "(unknown)", Code.NOT_FOUND, asked_for=shown)
            raise UnknownToolError(f"There is no tool called {shown}.")
        return await self.perform(origin, name, lambda call: tool.run(call, validate(tool.parameters, arguments)))

    async def perform(self, origin: Origin, name: str, operation: Operation) -> Reply:
        """Runs `operation` as the caller, within their limits, and audits it before the reply leaves."""
        started, now = perf_counter(), asyncio.get_running_loop().time()
        access = self.policy.access(origin.caller)
        limits = access.limits
        reader = Reader(self.services.databases, origin.caller, access, now + limits.timeout.total_seconds())
        call = Call(origin, reader, self._tools.get(access, {}))
        share = self._throttle.share(origin.caller.name, now)
        self.calls_in_flight += 1
        try:
            with Deadline(reader.deadline):
                await share.enter(limits, now)
                try:
                    answer = await operation(call)
                finally:
                    share.leave()
            reply = fit(answer, limits.bytes, self._zone)
        except asyncio.CancelledError:
            self._audit(call, name, started, "cancelled", 0)
            raise
        except Exception as error:
            reply = fit_error(_explained(error, name, access), limits.bytes, self._zone)
        finally:
            self.calls_in_flight -= 1
        return self._audit(call, name, started, reply.error or "ok", reply.rows) or reply

    def record(self, origin: Origin, name: str, outcome: str, **fields: object) -> None:
        """Audits a refusal that comes before any work, such as a failed sign-in."""
        self._write(CallEnded(origin, name, outcome, 0.0, 0, fields))

    def _audit(self, call: Call, name: str, started: float, outcome: str, rows: int) -> Reply | None:
        if call.reader.fingerprints:
            call.audit["sql"] = list(dict.fromkeys(call.reader.fingerprints))
        return self._write(CallEnded(call.origin, name, outcome, perf_counter() - started, rows, call.audit))

    def _write(self, event: CallEnded) -> Reply | None:
        """Gives the error that takes the answer's place if the record could not be written."""
        try:
            self.services.audit.write(event.as_record())
        except GateError as error:
            log.error("Cannot write the audit trail %s: %s", self.services.audit.path, error.__cause__)
            publish(event._replace(outcome=error.code))
            return fit_error(error, self.services.config.limits.bytes, self._zone)
        publish(event)
        return None


def _explained(error: Exception, name: str, access: Access) -> GateError:
    if isinstance(error, GateError):
        return error
    if isinstance(error, TimeoutError):
        return GateError(
            Code.TIMEOUT,
            f"The call was stopped at its limit of {access.limits.timeout.total_seconds():g} s.",
            "Ask for less: a shorter range, a narrower filter, or fewer tables.",
        )
    log.error("%s failed", name, exc_info=error)
    return GateError(Code.INTERNAL, f"{name} failed inside the server.", "The operator can find the cause in the log.")
