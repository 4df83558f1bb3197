"""Named read tools over an HTTP API."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from plantgate.actions.templates import fill_path, fill_query
from plantgate.config.requests import ReadRequest
from plantgate.config.tools import NamedTool
from plantgate.core.answer import Answer
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Rows
from plantgate.tools.declared.binding import Binder
from plantgate.tools.declared.slots import check_slots
from plantgate.tools.records import as_rows
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool

if TYPE_CHECKING:
    from plantgate.sources.http import Document, HttpSource

_ABSENT = object()


def tools(services: Services) -> Iterator[Tool]:
    for name, settings in services.config.tools.items():
        if request := settings.request:
            place = services.config.place("tools", name, "request")
            check_slots(place, [request.path, request.query], settings.parameters)
            yield _tool(services, name, settings, request)


def _tool(services: Services, name: str, settings: NamedTool, request: ReadRequest) -> Tool:
    title = settings.title or name.replace("_", " ").capitalize()
    binder = Binder(services, None, settings.parameters)

    async def run(call: Call, arguments: Arguments) -> Answer:
        values = await binder.values(call.reader, arguments)
        source = cast("HttpSource", services.sources[settings.source])
        path, query = fill_path(request.path, values), fill_query(request.query, values)
        document = await source.get(path, query, call.reader.deadline)
        rows = _rows(document, request, call.reader.access.limits.rows)
        return table_answer(title, rows, source=settings.source, advice="Narrow the arguments.")

    return Tool(name, title, settings.description, settings.parameters, TABLE_SCHEMA, run, binder.reads)


def _rows(document: "Document", request: ReadRequest, most: int) -> Rows:
    content = document.content
    if isinstance(content, str) and content.strip():
        raise GateError(Code.QUERY_FAILED, "The response is not JSON.", "The operator must check the tool's `path`.")
    found = [] if isinstance(content, str) else _at(content, request.rows, _ABSENT)
    if found is _ABSENT:
        fields = f" It has: {', '.join(list(content)[:20])}." if isinstance(content, dict) else ""
        message = f"The response has no {request.rows}.{fields}"
        raise GateError(Code.QUERY_FAILED, message, "The operator must mend the tool's `rows`.")
    items = found if isinstance(found, list) else [] if found is None else [found]
    records = [item if isinstance(item, dict) else {"value": item} for item in items[:most]]
    if request.columns:
        records = [{column: _at(record, column) for column in request.columns} for record in records]
    more = len(items) > most or document.more or bool(request.next and _at(content, request.next))
    return as_rows(records, request.columns, more=more)


def _at(content: Any, path: str | None, otherwise: object = None) -> Any:
    """A key that itself holds dots, such as @odata.nextLink, is found too."""
    if not path:
        return content
    if not isinstance(content, dict):
        return otherwise
    if path in content:
        return content[path]
    first, _, rest = path.partition(".")
    return _at(content[first], rest, otherwise) if first in content else otherwise
