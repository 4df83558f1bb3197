"""Who is asking, and by which route."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Scalar = str | int | float | bool
Claim = Scalar | tuple[Scalar, ...]


@dataclass(frozen=True, slots=True)
class Caller:
    """A verified identity. `name` is unique across sign-in methods: `local:ana`, `key:bot`, `oidc:<sub>`."""

    name: str
    role: str | None = None
    claims: Mapping[str, Claim] = field(default_factory=dict)


@dataclass(slots=True)
class Origin:
    """Where one call came from. `transport` is stdio, http, web, cli or python.

    `site` is the server's own address over HTTP, for links. `traceparent` is the client's W3C trace context.
    """

    caller: Caller
    transport: str
    protocol_version: str | None = None
    site: str | None = None
    traceparent: str | None = None
