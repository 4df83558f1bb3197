"""What one viewer may know of recent activity and of the sources' health."""

import asyncio
from dataclasses import dataclass
from itertools import islice
from typing import Any

from plantgate.config.settings import Config
from plantgate.core.errors import GateError
from plantgate.core.secrets import redact
from plantgate.policy.access import Access
from plantgate.store.audit import recent_records
from plantgate.tools.actions import Desk
from plantgate.tools.services import Services
from plantgate.tools.tool import Call

MOST_RECORDS = 100
_WINDOW_BYTES = 2_000_000
_PING_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Health:
    name: str
    engine: str
    up: bool
    milliseconds: float
    problem: str | None


def sees_everything(access: Access) -> bool:
    return not access.restricted and "*" in access.role.tables and "*" in access.role.tools


async def recent_activity(services: Services, call: Call) -> list[dict[str, Any]]:
    """The viewer's own calls, and the steps of requests that they may see. With every right, everyone's."""
    caller, access, desk = call.origin.caller, call.reader.access, services.shared(Desk)
    everything = sees_everything(access)

    def might_show(record: dict[str, Any]) -> bool:
        # Looking at the page is no news, and an action's steps say more than the calls that took them.
        routine = str(record.get("tool")).startswith(("approvals/", "page/")) or "action_id" in record
        if routine and record.get("outcome") == "ok" and "step" not in record:
            return False
        own = (record.get("caller"), record.get("role")) == (caller.name, caller.role)
        return everything or own or ("step" in record and access.may_approve(record["tool"]))

    tail = filter(might_show, recent_records(services.config.audit, _WINDOW_BYTES))
    candidates = await asyncio.to_thread(lambda: list(islice(tail, None if access.restricted else MOST_RECORDS * 5)))
    visible: dict[str | None, bool] = {None: True}
    shown = []
    for record in candidates:
        action_id = None if everything else record.get("action_id")
        if action_id not in visible:
            entry = await desk.ledger.get(str(action_id))
            visible[action_id] = bool(entry and await desk.approvals.as_seen(call.reader, entry))
        if visible[action_id]:
            shown.append(record)
        if len(shown) == MOST_RECORDS:
            break
    return shown


async def health(services: Services, call: Call) -> list[Health]:
    access = call.reader.access

    async def probe(name: str) -> Health:
        clock = asyncio.get_running_loop().time
        started, problem = clock(), None
        try:
            async with asyncio.timeout(min(_PING_SECONDS, (call.reader.deadline - started) / 2)):
                await services.sources[name].ping()
        except GateError as error:
            problem = redact(f"{error.message} {error.hint}")
        except TimeoutError:
            problem = "It did not answer in time."
        # The cause names hosts and files, which are the operator's business.
        told = problem if sees_everything(access) else None
        return Health(name, services.config.sources[name].engine, not problem, (clock() - started) * 1000, told)

    return list(await asyncio.gather(*map(probe, _sources_of(services.config, call))))


def _sources_of(config: Config, call: Call) -> list[str]:
    access = call.reader.access
    used = {tool.source for name, tool in config.tools.items() if name in call.tools}
    used |= {each.run.source for name, each in config.actions.items() if name in call.tools or access.may_approve(name)}
    if call.tools.keys() & {"get_telemetry", "check_thresholds"}:
        used |= {live.source for live in config.plant.live}
    return [
        name
        for name, source in config.sources.items()
        if sees_everything(access)
        or name in used
        or (source.dialect and not source.writable and access.sees_any_of(name))
    ]
