"""Plantgate: the one gate between AI assistants and plant data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plantgate.api import Plantgate
    from plantgate.core.errors import GateError, SetupError, UnknownToolError
    from plantgate.tools.procedures.context import ActionContext, Context
    from plantgate.tools.procedures.declare import AssetId, ProcedureError, action, tool

__all__ = [
    "ActionContext",
    "AssetId",
    "Context",
    "GateError",
    "Plantgate",
    "ProcedureError",
    "SetupError",
    "UnknownToolError",
    "action",
    "tool",
]

# Imported on first use, so that `plantgate --help` starts at once.
_HOMES = ("core.errors", "tools.procedures.declare", "tools.procedures.context", "api")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"plantgate.{home}"), name, None):
                return found
    raise AttributeError(f"module 'plantgate' has no attribute {name!r}")
