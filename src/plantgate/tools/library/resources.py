"""Resources. Each but the guides is a built-in tool's answer, so it needs that tool's grant and gives no more."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import unquote

from plantgate.config.settings import Config
from plantgate.core.answer import Answer, Body
from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import did_you_mean
from plantgate.policy.access import Access
from plantgate.tools.arguments import validate
from plantgate.tools.tool import Arguments, Call, Tool

JSON = "application/json"
GUIDE_TEMPLATE = "guide://{name}"

_GUIDE = re.compile(r"guide://([^?]*)(?:\?line=([1-9][0-9]{0,8}))?")


@dataclass(frozen=True, slots=True)
class Resource:
    """A template, if `uri` ends in an {argument}."""

    uri: str
    name: str
    description: str
    mime_type: str | None = JSON

    @property
    def is_template(self) -> bool:
        return self.uri.endswith("}")

    def arguments_in(self, uri: str) -> Arguments | None:
        if not self.is_template:
            return {} if uri == self.uri else None
        prefix, _, argument = self.uri[:-1].partition("{")
        return {argument: unquote(uri.removeprefix(prefix))} if uri.startswith(prefix) else None


_OF_TOOL = {
    "list_tables": Resource("schema://tables", "tables", "The tables and views that can be queried."),
    "describe_table": Resource("schema://tables/{table}", "table", "One table's columns, types and keys."),
    "query_asset_database": Resource(
        "asset://{asset_id}", "asset", "One asset's attributes, children, metrics and thresholds."
    ),
}


def resources(config: Config, access: Access, tools: Mapping[str, Tool]) -> list[Resource]:
    """The resources and templates of one caller."""
    listed = [resource for tool, resource in _OF_TOOL.items() if tool in tools]
    if own := guides(config, access):
        listed.append(Resource(GUIDE_TEMPLATE, "guide", "One of the operator's guides.", None))
    return listed + [
        Resource(f"guide://{name}", name, f"The operator's guide: {name}.", _mime_type(file))
        for name, file in own.items()
    ]


def guides(config: Config, access: Access) -> dict[str, Path]:
    return {name: file for name, file in config.resources.items() if access.may_read_guide(name)}


async def read_resource(call: Call, uri: str) -> Answer:
    """A guide's answer has `lines` and a `mime_type`. Any other is sent as its JSON."""
    for name, resource in _OF_TOOL.items():
        if name in call.tools and (arguments := resource.arguments_in(uri)) is not None:
            call.audit["resource"] = resource.uri
            return await run_tool(call, name, arguments)
    config, access = call.reader.databases.config, call.reader.access
    guide = _GUIDE.fullmatch(uri)
    if guide and (file := guides(config, access).get(guide[1])):
        call.audit["resource"] = f"guide://{guide[1]}"
        return await _guide(guide[1], file, first_line=int(guide[2] or 1))
    known = [resource.uri for resource in resources(config, access, call.tools)]
    hint = did_you_mean(uri[:200], known, "List the resources to see which exist.")
    raise GateError(Code.NOT_FOUND, f"No resource {uri[:200]}.", hint)


async def run_tool(call: Call, name: str, arguments: Arguments) -> Answer:
    tool = call.tools[name]
    return await tool.run(call, validate(tool.parameters, arguments))


async def _guide(name: str, file: Path, first_line: int) -> Answer:
    try:
        text = await asyncio.to_thread(file.read_text, encoding="utf-8-sig")
    except OSError as error:
        message = f"The guide {name} cannot be read: {error.strerror}."
        raise GateError(Code.SOURCE_UNAVAILABLE, message, "The operator must restore its file.") from error
    except UnicodeDecodeError as error:
        message = f"The guide {name} is not UTF-8 text."
        raise GateError(Code.SOURCE_UNAVAILABLE, message, "The operator must save its file as UTF-8.") from error
    lines = text.splitlines(keepends=True)[first_line - 1 :]

    def render(count: int) -> Body:
        body: Body = {"lines": lines[:count], "mime_type": _mime_type(file)}
        if count == len(lines):
            return body
        return {"truncated": True, "notice": f"This guide goes on at guide://{name}?line={first_line + count}", **body}

    return Answer(name, len(lines), render)


def _mime_type(file: Path) -> str:
    # Python's own table has no Markdown before 3.13.
    return "text/markdown" if file.suffix.lower() == ".md" else guess_type(file.name)[0] or "text/plain"
