"""Completes an argument by running the tool that would list its values, if the caller has that tool."""

from plantgate.core.answer import Answer, Body
from plantgate.core.errors import Code, GateError
from plantgate.plant.filters import MOST_WORDS
from plantgate.tools.built_in.paging import LONGEST_SEARCH
from plantgate.tools.library.prompts import prompt_called
from plantgate.tools.library.resources import GUIDE_TEMPLATE, guides, resources, run_tool
from plantgate.tools.tool import Call

# The protocol's limit.
_MOST_VALUES = 100

_LISTED_BY = {"asset_id": "find_assets", "incident_id": "find_incidents", "table": "list_tables"}


async def complete_prompt(call: Call, name: str, argument: str, typed: str) -> Answer:
    if argument not in prompt_called(call, name).arguments:
        raise _no_argument(name, argument)
    return await _complete(call, argument, typed)


async def complete_resource(call: Call, template: str, argument: str, typed: str) -> Answer:
    config, access = call.reader.databases.config, call.reader.access
    if not any(resource.uri == template for resource in resources(config, access, call.tools)):
        raise GateError(Code.NOT_FOUND, f"No resource template {template[:200]}.", "List them to see which exist.")
    if not template.endswith(f"{{{argument}}}"):
        raise _no_argument(template, argument)
    call.audit["resource"] = template
    if template == GUIDE_TEMPLATE:
        names = [name for name in guides(config, access) if typed.casefold() in name.casefold()]
        return _completion(names, len(names))
    return await _complete(call, argument, typed)


async def _complete(call: Call, argument: str, typed: str) -> Answer:
    tool = _LISTED_BY.get(argument)
    searchable = len(typed) <= LONGEST_SEARCH and len(typed.split()) <= MOST_WORDS
    if tool is None or tool not in call.tools or not searchable:
        return _completion([], 0)
    answer = await run_tool(call, tool, {"search": typed})
    table = answer.render(answer.size)
    several_sources = len(table.get("dialects", ())) > 1
    values = [f"{row[1]}.{row[0]}" if several_sources else str(row[0]) for row in table["rows"]]
    values.sort(key=lambda value: not value.casefold().startswith(typed.casefold()))
    return _completion(values, table["total"])


def _completion(values: list[str], total: int) -> Answer:
    def render(count: int) -> Body:
        return {"has_more": count < total, "total": total, "values": values[:count]}

    return Answer("Completion", min(len(values), _MOST_VALUES), render)


def _no_argument(owner: str, argument: str) -> GateError:
    message = f"{owner} has no argument called {argument[:80]}."
    return GateError(Code.INVALID_ARGUMENTS, message, "Complete one of the arguments that it lists.")
