"""Every tool that a config supports, and each role's share of them."""

from collections.abc import Iterator, Mapping

from plantgate.config.settings import Config
from plantgate.core.errors import SetupError
from plantgate.core.suggest import did_you_mean
from plantgate.policy.access import Access, Policy
from plantgate.reading import grants
from plantgate.tools import actions, procedures
from plantgate.tools.built_in import assets, discovery, free_sql, incidents, readings
from plantgate.tools.declared import http, named
from plantgate.tools.services import Services
from plantgate.tools.tool import Tool

BUILT_IN = (
    "find_assets", "query_asset_database", "get_telemetry", "check_thresholds", "find_incidents",
    "get_incident_timeline", "list_tables", "describe_table", "execute_sql_query",
)  # fmt: skip


def tools_by_role(services: Services, policy: Policy) -> dict[Access, Mapping[str, Tool]]:
    tools = _every_tool(services)
    shares: dict[Access, Mapping[str, Tool]] = {
        access: {name: tool for name, tool in tools.items() if _granted(access, tool)}
        for access in policy.roles.values()
    }
    reads = {access.role_name: {name: tool.reads for name, tool in share.items()} for access, share in shares.items()}
    problems = [
        *_unknown_grants(services.config, tools),
        *grants.problems(services.config, policy, reads),
        *_blind_approvers(services, policy, tools),
    ]
    if problems:
        raise SetupError("\n".join(problems))
    return shares


def _every_tool(services: Services) -> dict[str, Tool]:
    config = services.config
    tools: dict[str, Tool] = {}
    for module in (assets, readings, incidents, discovery, free_sql, named, http, procedures, actions):
        for tool in module.tools(services):
            if tools.setdefault(tool.name, tool) is not tool:
                section = next((key for key in ("actions", "tools") if tool.name in getattr(config, key)), "modules")
                raise SetupError(f"{config.place(section, tool.name)}: Two tools are called {tool.name}. Rename one.")
    return tools


def _granted(access: Access, tool: Tool) -> bool:
    return access.may_request(tool.name) if tool.is_action else access.may_call(tool.name)


def _blind_approvers(services: Services, policy: Policy, tools: Mapping[str, Tool]) -> Iterator[str]:
    """A restricted role is shown only the requests whose assets it can see."""
    config = services.config
    for role_name, access in policy.roles.items():
        for index, name in enumerate(access.role.approves if access.restricted else ()):
            aimed = name in tools and any(each.type == "asset" for each in tools[name].parameters.values())
            if aimed and (lacking := grants.tables_lacking(config, access, services.plant.assets.reads)):
                yield (
                    f"{config.place('roles', str(role_name), 'approves', index)}: Role {role_name} approves {name}, "
                    f"but cannot see its targets, so it would be shown no request. Add {', '.join(lacking)} to the "
                    "role's `tables`."
                )


def _unknown_grants(config: Config, tools: Mapping[str, Tool]) -> Iterator[str]:
    changes = [name for name, tool in tools.items() if tool.is_action]
    reads = ["*", *BUILT_IN, *(name for name, tool in tools.items() if not tool.is_action)]
    for role_name, role in config.roles.items():
        for key, known in (("tools", reads), ("actions", changes), ("approves", changes)):
            for index, name in enumerate(getattr(role, key)):
                if name in known:
                    continue
                if name in changes:
                    problem = f"{name} is an action. Grant it under `actions`."
                elif name == "*":
                    problem = "Actions are never granted by wildcard. List them by name."
                else:
                    kind = "tool" if key == "tools" else "action"
                    problem = (
                        f"There is no {kind} called {name}. {did_you_mean(name, known, 'Remove it or declare it.')}"
                    )
                yield f"{config.place('roles', role_name, key, index)}: roles.{role_name}.{key}: {problem}"
