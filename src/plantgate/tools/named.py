"""The operator's own SQL, as tools with bound, typed parameters."""

from collections.abc import Iterable

from plantgate.config.tools import NamedTool
from plantgate.core.answer import Answer
from plantgate.reading.reader import Author, Statement
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool


def tools(services: Services) -> Iterable[Tool]:
    for name, settings in services.config.tools.items():
        if settings.sql is not None:
            yield _tool(name, settings, Statement(settings.source, settings.sql, Author.OPERATOR))


def _tool(name: str, settings: NamedTool, statement: Statement) -> Tool:
    title = settings.title or name.replace("_", " ").capitalize()

    async def run(call: Call, arguments: Arguments) -> Answer:
        rows = await call.reader.read(statement, arguments)
        return table_answer(title, rows, source=statement.source, advice="Narrow the arguments.")

    return Tool(name, title, settings.description, settings.parameters, TABLE_SCHEMA, run, reads=(statement,))
