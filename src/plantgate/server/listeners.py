"""Clients that listen for changes, which a reload of the config brings."""

import asyncio
from weakref import WeakValueDictionary

import mcp_types as types
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ToolsListChanged,
)

from plantgate.runtime import Runtime
from plantgate.server.context import Context, origin_of

STREAMS_PER_CALLER = 64


class Listeners:
    def __init__(self, runtime: Runtime) -> None:
        self._bus = InMemorySubscriptionBus()
        # One handler a caller, so that nobody can take all the streams.
        self._handlers: WeakValueDictionary[str, ListenHandler] = WeakValueDictionary()
        self._announcing: asyncio.Task[None] | None = None
        runtime.on_reload(self._follow_reload)

    async def listen(
        self, ctx: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        fresh = ListenHandler(self._bus, max_subscriptions=STREAMS_PER_CALLER)
        return await self._handlers.setdefault(origin_of(ctx).caller.name, fresh)(ctx, params)

    def dismiss(self, caller_name: str) -> None:
        if handler := self._handlers.pop(caller_name, None):
            handler.close()

    def close(self) -> None:
        for caller_name in list(self._handlers):
            self.dismiss(caller_name)

    def _follow_reload(self) -> None:
        self._announcing = asyncio.create_task(self._announce())

    async def _announce(self) -> None:
        for event in (ToolsListChanged(), ResourcesListChanged(), PromptsListChanged()):
            await self._bus.publish(event)
