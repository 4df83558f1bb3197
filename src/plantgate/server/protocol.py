"""The MCP server, on the SDK's low-level one: tools differ by config and by caller."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, get_args

import mcp_types as types
from mcp.server import Server
from mcp.server.caching import CacheableMethod, CacheHint
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from plantgate.core.errors import Code, UnknownToolError
from plantgate.server import library
from plantgate.server.context import Context, Serving, gate_of, origin_of
from plantgate.server.listeners import Listeners
from plantgate.server.results import SERVER_INFO, tool_result
from plantgate.tools.definitions import definition

PROGRESS_SECONDS = 1.0
_GATED_METHODS = frozenset({"tools/call", "resources/read", "prompts/get", "completion/complete"})


def build_server(serving: Serving, listeners: Listeners) -> Server[Serving]:
    runtime = serving.runtime
    supervisor = _Supervisor()

    @asynccontextmanager
    async def lifespan(_: Server[Serving]) -> AsyncIterator[Serving]:
        try:
            yield serving
        finally:
            await supervisor.settle()

    server = Server(
        SERVER_INFO["name"],
        title=SERVER_INFO["title"],
        version=SERVER_INFO["version"],
        instructions=runtime.gate.instructions,
        lifespan=lifespan,
        cache_hints=dict.fromkeys(get_args(CacheableMethod), CacheHint(ttl_ms=0, scope="private")),
        # No tool mirrors an argument in a header. Without this the SDK lists every tool on each call to find out.
        get_tool_input_schema=lambda _: None,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_subscriptions_listen=listeners.listen,
    )
    # This drops the SDK's own tracing: spans come from the gate's events, alike on every path.
    server.middleware[:] = [supervisor]
    library.register(server)

    def follow_reload() -> None:
        server.instructions = runtime.gate.instructions

    runtime.on_reload(follow_reload)
    return server


async def _list_tools(ctx: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    tools = gate_of(ctx).tools(origin_of(ctx).caller).values()
    return types.ListToolsResult(tools=[types.Tool.model_validate(definition(tool)) for tool in tools])


async def _call_tool(
    ctx: Context, params: types.CallToolRequestParams
) -> types.CallToolResult | types.InputRequiredResult:
    gate, origin = gate_of(ctx), origin_of(ctx)
    tool = gate.tools(origin.caller).get(params.name)
    try:
        if tool is not None and tool.is_action:
            from plantgate.server.elicitation import call_action

            return await call_action(ctx, params)
        return tool_result(await gate.call(origin, params.name, params.arguments or {}))
    except UnknownToolError as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from None


class _Supervisor:
    """Runs each request that reaches the gate as a task of its own, and reports progress while it waits.

    The SDK cancels through anyio, which interrupts every later `await` too, so a driver could not tell its
    engine to stop. A plain task is cancelled once and can clean up.
    """

    def __init__(self) -> None:
        self._running: set[asyncio.Future[HandlerResult]] = set()

    async def __call__(self, ctx: ServerRequestContext[Serving, Any], call_next: CallNext) -> HandlerResult:
        if ctx.method not in _GATED_METHODS:
            return await call_next(ctx)
        task = asyncio.ensure_future(call_next(ctx))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        waited = 0.0
        try:
            while not (await asyncio.wait([task], timeout=PROGRESS_SECONDS))[0]:
                waited += PROGRESS_SECONDS
                await ctx.session.report_progress(waited, message=f"Working for {waited:g} s")
            return task.result()
        except ValidationError:
            gate_of(ctx).record(origin_of(ctx), "(malformed)", Code.INVALID_ARGUMENTS, asked_for=ctx.method)
            raise
        finally:
            task.cancel()

    async def settle(self) -> None:
        """Wait for cancelled calls to stop their queries and write their audit records."""
        await asyncio.gather(*self._running, return_exceptions=True)
