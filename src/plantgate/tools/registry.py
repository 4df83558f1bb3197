"""Every tool that a config supports, and each role's share of them."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec

from plantgate.config.settings import Config
from plantgate.core.errors import SetupError
from plantgate.core.suggest import did_you_mean
from plantgate.policy.access import Access, Policy
from plantgate.tools.services import Services
from plantgate.tools.tool import Tool

BUILT_IN = (
    "find_assets", "query_asset_database", "get_telemetry", "check_thresholds", "find_incidents",
    "get_incident_timeline", "list_tables", "describe_table", "execute_sql_query",
)  # fmt: skip

_MODULES = ("assets", "readings", "incidents", "discovery", "free_sql", "named", "http", "procedures", "actions")


def tools_by_role(services: Services, policy: Policy) -> dict[Access, Mapping[str, Tool]]:
    tools = _all_tools(services)
    if problems := list(_unknown_grants(services.config, tools)):
        raise SetupError("\n".join(problems))
    return {
        access: {name: tool for name, tool in tools.items() if _granted(access, tool)}
        for access in policy.roles.values()
    }


def _all_tools(services: Services) -> dict[str, Tool]:
    config = services.config
    tools: dict[str, Tool] = {}
    for name in _MODULES:
        if not find_spec(f"plantgate.tools.{name}"):
            continue
        for tool in import_module(f"plantgate.tools.{name}").tools(services):
            if tools.setdefault(tool.name, tool) is not tool:
                section = next((key for key in ("actions", "tools") if tool.name in getattr(config, key)), "modules")
                raise SetupError(f"{config.place(section, tool.name)}: Two tools are called {tool.name}. Rename one.")
    return tools


def _granted(access: Access, tool: Tool) -> bool:
    return access.may_request(tool.name) if tool.is_action else access.may_call(tool.name)


def _unknown_grants(config: Config, tools: Mapping[str, Tool]) -> Iterator[str]:
    actions = [name for name, tool in tools.items() if tool.is_action]
    reads = ["*", *BUILT_IN, *(name for name, tool in tools.items() if not tool.is_action)]
    for role_name, role in config.roles.items():
        for key, known in (("tools", reads), ("actions", actions), ("approves", actions)):
            for index, name in enumerate(getattr(role, key)):
                if name in known:
                    continue
                if name in actions:
                    problem = f"{name} is an action. Grant it under `actions`."
                elif name == "*":
                    problem = "Actions are never granted by wildcard. List them by name."
                else:
                    kind = "tool" if key == "tools" else "action"
                    problem = (
                        f"There is no {kind} called {name}. {did_you_mean(name, known, 'Remove it or declare it.')}"
                    )
                yield f"{config.place('roles', role_name, key, index)}: roles.{role_name}.{key}: {problem}"
