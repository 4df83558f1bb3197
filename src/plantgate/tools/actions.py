"""Each action as a tool, and the desk at which people decide on them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

from plantgate.actions.action import Action
from plantgate.actions.approvals import Approvals
from plantgate.actions.flow import Flow
from plantgate.actions.journal import Journal
from plantgate.actions.runner import RESULT_WAS_CUT
from plantgate.config.parameters import Parameter
from plantgate.core.answer import Answer, Body
from plantgate.store.ledger import Ledger, open_store
from plantgate.store.ledger.entry import Entry, Status
from plantgate.tools.declared.action import ConfiguredAction
from plantgate.tools.declared.binding import Binder
from plantgate.tools.procedures import procedure_actions
from plantgate.tools.services import Services
from plantgate.tools.tool import Arguments, Call, Tool

_KEY = Parameter(
    description="Unique to this one request. Repeat it, with the same arguments, to run it or get its outcome.",
    minLength=1,
    maxLength=200,
)
_HOW_IT_WORKS = "The first call only previews it. It runs once, when a person has approved and the call is repeated."
_TEXT = {"type": "string"}
_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "truncated": {"type": "boolean"},
        "status": {"type": "string", "enum": [status.value for status in Status if status is not Status.APPROVED]},
        "action_id": _TEXT,
        "effect": _TEXT,
        "target": {"type": "object"},
        "warning": _TEXT,
        "notice": _TEXT,
        "approval_url": _TEXT,
        "expires": _TEXT,
        "result": {"description": "What the effect returned"},
    },
    "required": ["status", "action_id", "effect"],
}
_NEXT = {
    Status.RUNNING: "It is running now. Repeat this call to get its outcome.",
    Status.DENIED: "A person denied it, and it did not run. Do not ask again unless the user tells you to.",
    Status.EXPIRED: "It did not run. To ask again, use a new idempotency_key.",
    Status.FAILED: "This key will not run it again.",
    Status.UNKNOWN: "It may or may not have happened, and will not run again. A person must check the target.",
}


class Desk:
    """The actions of one config, with their ledger. Get it with `services.shared(Desk)`."""

    def __init__(self, services: Services) -> None:
        config = services.config
        declared = [ConfiguredAction(services, name, settings) for name, settings in config.actions.items()]
        self.actions: list[Action] = [*declared, *procedure_actions(services)]
        self.ledger = Ledger(open_store(config))
        journal = Journal(self.ledger, services.audit)
        self.flow = Flow(journal, services.plant)
        self.approvals = Approvals({action.name: action for action in self.actions}, journal, services.plant)
        services.on_close(journal.close)


def tools(services: Services) -> Iterator[Tool]:
    config = services.config
    if not config.actions and not config.modules:
        return
    desk = services.shared(Desk)
    for action in desk.actions:
        terms = action.terms
        parameters = {name: _exact(parameter) for name, parameter in terms.parameters.items()}
        yield Tool(
            action.name,
            terms.title or action.name.replace("_", " ").capitalize(),
            f"{terms.description.strip()} {_HOW_IT_WORKS}",
            parameters | {"idempotency_key": _KEY},
            _SCHEMA,
            partial(_run, desk, action),
            (*action.reads, *Binder(services, None, terms.parameters).reads),
            is_action=True,
        )


def _exact(parameter: Parameter) -> Parameter:
    if parameter.type != "asset" or parameter.description:
        return parameter
    return parameter.model_copy(update={"description": "The asset's exact id"})


async def _run(desk: Desk, action: Action, call: Call, arguments: Arguments) -> Answer:
    own = {name: value for name, value in arguments.items() if name != "idempotency_key"}
    entry = await desk.flow.advance(action, call, arguments["idempotency_key"], own)
    body: Body = {"status": entry.status, "action_id": entry.id, "effect": entry.request.effect}
    if entry.request.assets:
        body["target"] = entry.request.assets
    if entry.status is Status.PENDING:
        if warning := await desk.approvals.warning(entry):
            body["warning"] = warning
        body |= _how_to_approve(action, call, entry)
    elif notice := " ".join(filter(None, [entry.notice, _NEXT.get(entry.status)])):
        body["notice"] = notice
    if entry.status is Status.DONE:
        body["result"] = entry.result
        if entry.notice == RESULT_WAS_CUT:
            body = {"truncated": True, "notice": entry.notice} | body
    return Answer.whole(f"{action.name}: {entry.status.replace('_', ' ')}", body)


def _how_to_approve(action: Action, call: Call, entry: Entry) -> Body:
    assert entry.lapses is not None
    config = call.reader.databases.config
    site = config.http.public_url or call.origin.site
    # A host starts a local server from a folder that its user's terminal is not in.
    elsewhere = call.origin.transport == "stdio" and config.file
    command = f"plantgate approve {entry.id}" + (f' -c "{config.file}"' if elsewhere else "")
    url = site and f"{site.rstrip('/')}/approvals/{entry.id}"
    who = "A person other than the caller" if action.terms.approval == "second_person" else "A person"
    where = f"at {url} or " if url else ""
    notice = (
        f"Nothing has changed yet. {who} must approve this {where}with `{command}`."
        " Tell the user, and never do that step yourself. Then repeat this call with the same idempotency_key."
    )
    body: Body = {"notice": notice, "expires": datetime.fromtimestamp(int(entry.lapses), UTC)}
    return body | {"approval_url": url} if url else body
