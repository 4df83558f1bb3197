"""The gate inside a user's own program, with the same policy, caps and audit as over MCP."""

from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any, Self

from plantgate.config.load import load_config
from plantgate.core.caller import Caller, Claim, Origin
from plantgate.core.errors import GateError
from plantgate.runtime import Runtime
from plantgate.tools.definitions import Format, definitions


class Plantgate:
    """Use it with `async with`. Calls run as the config's local caller unless `role` says otherwise."""

    def __init__(
        self,
        config: str | Path = "plantgate.yaml",
        *,
        role: str | None = None,
        claims: Mapping[str, Claim] | None = None,
    ) -> None:
        self._runtime = Runtime(load_config(config))
        self._name: str | None = None
        self._role = role
        self._claims = claims

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self._runtime.__aexit__(*details)

    def as_caller(self, name: str, *, role: str | None = None, claims: Mapping[str, Claim] | None = None) -> Self:
        """The same open gate, for a user whom your program has signed in. Audited as `app:<name>`."""
        other = copy(self)
        other._name, other._role, other._claims = name, role, claims
        return other

    def tools(self, format: Format = "mcp") -> list[dict[str, Any]]:
        return definitions(self._runtime.gate.tools(self._caller()).values(), format)

    async def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The answer as the model gets it. Raises `GateError`, which has the code, message and hint."""
        reply = await self._runtime.gate.call(Origin(self._caller(), "python"), tool, arguments)
        body = reply.body
        if reply.error:
            del body["error"]
            raise GateError(reply.error, **body)
        return body

    def _caller(self) -> Caller:
        if self._name is None:
            return self._runtime.local_caller(self._role, self._claims)
        # Nothing is inherited from the local caller: a user with no role must not get the operator's.
        return Caller(f"app:{self._name}", self._role, dict(self._claims or {}))
