"""How a protocol handler finds the live gate and its caller."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from mcp.server.context import ServerRequestContext
from starlette.requests import Request

from plantgate.core.caller import Caller, Claim, Origin
from plantgate.core.errors import SetupError
from plantgate.gate import Gate
from plantgate.runtime import Runtime

ORIGIN = "plantgate.origin"
"""The key in an ASGI scope that holds where a signed-in request came from."""

log = logging.getLogger(__name__)


class Serving:
    """The runtime, with the `--role` and `--claim` of this run."""

    def __init__(self, runtime: Runtime, role: str | None = None, claims: Mapping[str, Claim] | None = None) -> None:
        self.runtime = runtime
        self._role = role
        self._claims = claims
        self._local: Caller | None = None
        self._local_gate: Gate | None = None

    def local_caller(self) -> Caller:
        """Raises if there never was one. One whose role a reload has taken away is denied everything."""
        if self._local is None or self._local_gate is not self.runtime.gate:
            try:
                self._local = self.runtime.local_caller(self._role, self._claims)
            except SetupError as error:
                if self._local is None:
                    raise
                log.error("The local caller is now denied everything. %s", error)
                self._local = Caller(self._local.name, "(no role)")
            self._local_gate = self.runtime.gate
        return self._local


Context = ServerRequestContext[Serving, Request]


def gate_of(ctx: Context) -> Gate:
    return ctx.lifespan_context.runtime.gate


def origin_of(ctx: Context) -> Origin:
    origin: Origin = ctx.request.scope[ORIGIN] if ctx.request else Origin(ctx.lifespan_context.local_caller(), "stdio")
    traceparent = (ctx.meta or {}).get("traceparent")
    return replace(
        origin,
        protocol_version=ctx.protocol_version,
        traceparent=traceparent if isinstance(traceparent, str) else origin.traceparent,
    )
