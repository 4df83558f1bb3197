"""How a protocol handler finds the live gate and its caller."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from mcp.server.context import ServerRequestContext
from starlette.requests import Request

from plantgate.core.caller import Caller, Claim, Origin
from plantgate.gate import Gate
from plantgate.runtime import Runtime

ORIGIN = "plantgate.origin"
"""The key in an ASGI scope that holds where a signed-in request came from."""


@dataclass(frozen=True)
class Serving:
    """The runtime, with the `--role` and `--claim` of this run."""

    runtime: Runtime
    role: str | None = None
    claims: Mapping[str, Claim] | None = None

    def local_caller(self) -> Caller:
        return self.runtime.local_caller(self.role, self.claims)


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
