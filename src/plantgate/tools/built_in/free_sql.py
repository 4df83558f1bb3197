"""`execute_sql_query`: the caller's own SQL, for when no dedicated tool fits."""

from collections.abc import Iterable

from plantgate.config.parameters import Parameter
from plantgate.core.answer import Answer
from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import did_you_mean
from plantgate.reading.reader import Author, Reader, Statement
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool


def tools(services: Services) -> Iterable[Tool]:
    if has_sql_source(services):
        yield Tool(
            name="execute_sql_query",
            title="Run a SQL query",
            description="Run one read-only SELECT when no other tool fits. list_tables gives the SQL dialect.",
            parameters={
                "query": Parameter(minLength=1),
                "source": Parameter(required=False, description="Needed if there are several"),
            },
            output_schema=TABLE_SCHEMA,
            run=_execute,
        )


def has_sql_source(services: Services) -> bool:
    return any(source.dialect and not source.writable for source in services.config.sources.values())


def sources_meant(reader: Reader, source: str | None) -> list[str]:
    """The source that the caller named, or else all that they can see."""
    visible = reader.sql_sources()
    if source is None:
        return visible
    if source in visible:
        return [source]
    otherwise = f"Use one of: {', '.join(visible)}." if visible else "Ask the operator for access to one."
    raise GateError(Code.NOT_FOUND, f"No SQL source {source}.", did_you_mean(source, visible, otherwise))


async def _execute(call: Call, arguments: Arguments) -> Answer:
    match sources_meant(call.reader, arguments["source"]):
        case [source]:
            rows = await call.reader.read(Statement(source, arguments["query"], Author.CALLER))
            return table_answer("Query result", rows, source=source)
        case []:
            raise GateError(Code.NOT_FOUND, "There is no SQL source.", "Ask the operator for access to one.")
        case several:
            raise GateError(
                Code.INVALID_ARGUMENTS, "There are several SQL sources.", f"Set source to one of: {', '.join(several)}."
            )
