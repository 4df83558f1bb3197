"""Asks the host's own user to approve an action, where the host can ask and that user may approve."""

from hmac import compare_digest

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp_types.version import is_version_at_least
from pydantic import ValidationError

from plantgate.actions.approvals import Review
from plantgate.approver import Approver
from plantgate.core.errors import Code, GateError
from plantgate.server.context import Context, gate_of, origin_of
from plantgate.server.results import tool_result
from plantgate.store.ledger.entry import Status

_FIRST_WITH_INPUT_REQUIRED = "2026-07-28"
_QUESTION = "approval"
# A field that must be set, because some hosts accept a form that has none without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Approve", "description": "Run it once, exactly as shown."}},
    "required": ["approve"],
}


async def call_action(
    ctx: Context, params: types.CallToolRequestParams
) -> types.CallToolResult | types.InputRequiredResult:
    async def call() -> types.CallToolResult:
        return tool_result(await gate_of(ctx).call(origin_of(ctx), params.name, params.arguments or {}))

    result = await call()
    body = result.structured_content or {}
    if body.get("status") != Status.PENDING or not _can_ask(ctx, params.name):
        return result
    try:
        review = await Approver(gate_of(ctx), origin_of(ctx)).review(body["action_id"])
    except GateError:
        return result
    if review.obstacle:
        return result

    answer = _answer_in(ctx, params, review) if _retries(ctx) else await _ask_and_wait(ctx, review)
    if answer is None and _retries(ctx):
        form = types.ElicitRequestFormParams(message=_message(review), requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={_QUESTION: types.ElicitRequest(params=form)}, request_state=review.entry.request.challenge
        )

    approved = _verdict(answer)
    if approved is None:
        return result
    # The gate is read again: the config may have changed while the person was thinking.
    approver = Approver(gate_of(ctx), origin_of(ctx))
    try:
        await (approver.approve if approved else approver.deny)(review.entry.id)
    except GateError as error:
        # Someone else decided first, or it has lapsed: the call below says which.
        if error.code is not Code.CONFLICT:
            return tool_result(approver.failure(error))
    return await call()


def _retries(ctx: Context) -> bool:
    return is_version_at_least(ctx.protocol_version, _FIRST_WITH_INPUT_REQUIRED)


def _can_ask(ctx: Context, action: str) -> bool:
    capabilities = ctx.session.client_capabilities
    offered = capabilities.elicitation if capabilities else None
    # From before there were modes, a capability that names none means forms.
    has_forms = offered is not None and (offered.form is not None or offered.url is None)
    may_approve = gate_of(ctx).access(origin_of(ctx).caller).may_approve(action)
    return has_forms and may_approve and (_retries(ctx) or ctx.session.can_send_request)


def _answer_in(ctx: Context, params: types.CallToolRequestParams, review: Review) -> object:
    """An answer counts only with the state that its question was sent with."""
    if params.request_state is None:
        return None
    if not compare_digest(params.request_state.encode(errors="replace"), review.entry.request.challenge.encode()):
        gate_of(ctx).record(origin_of(ctx), "approvals/approve", Code.REFUSED, action_id=review.entry.id)
        raise MCPError(types.INVALID_PARAMS, "This requestState is not that of this request. Call again without it.")
    return (params.input_responses or {}).get(_QUESTION)


async def _ask_and_wait(ctx: Context, review: Review) -> object:
    try:
        return await ctx.session.elicit_form(_message(review), _FORM, ctx.request_id)
    except (MCPError, ValidationError):
        return None


def _message(review: Review) -> str:
    facts = "\n".join(f"{label}: {text}" for label, text in review.facts)
    return "\n\n".join(filter(None, [review.entry.request.effect, review.warning, facts]))


def _verdict(answer: object) -> bool | None:
    """None for a dismissed form or a malformed answer, which leave the request pending."""
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return None
    approve = (answer.content or {}).get("approve") if answer.action == "accept" else False
    return approve if isinstance(approve, bool) else None
