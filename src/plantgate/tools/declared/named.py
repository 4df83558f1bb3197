"""The operator's own SQL, as tools with bound, typed parameters."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from plantgate.config.settings import Config
from plantgate.config.tools import NamedTool
from plantgate.core.answer import Answer
from plantgate.core.errors import GateError, SetupError
from plantgate.core.suggest import did_you_mean
from plantgate.plant.times import parse_time
from plantgate.reading.reader import Author, Statement
from plantgate.sql.dialects import engine_of
from plantgate.sql.tokens import split
from plantgate.tools.declared.binding import Binder
from plantgate.tools.services import Services
from plantgate.tools.table import TABLE_SCHEMA, table_answer
from plantgate.tools.tool import Arguments, Call, Tool


def tools(services: Services) -> Iterable[Tool]:
    config = services.config
    declared = {name: (tool, tool.sql) for name, tool in config.tools.items() if tool.sql is not None}
    problems = [
        f"{config.place('tools', name, *keys)}: tools.{name}: {problem}"
        for name, (tool, sql) in declared.items()
        for keys, problem in _problems(config, tool, sql)
    ]
    if problems:
        raise SetupError("\n".join(problems))
    return [_tool(services, name, tool, sql) for name, (tool, sql) in declared.items()]


def _tool(services: Services, name: str, settings: NamedTool, sql: str) -> Tool:
    source, parameters = settings.source, settings.parameters
    binder = Binder(services, source, parameters)
    statement = Statement(source, binder.sql(sql), Author.OPERATOR)
    title = settings.title or name.replace("_", " ").capitalize()
    advice = "Narrow the arguments." if parameters else "This tool cannot show the rest."

    async def run(call: Call, arguments: Arguments) -> Answer:
        values = await binder.values(call.reader, arguments) if binder.changes_values else arguments
        return table_answer(title, await call.reader.read(statement, values), source=source, advice=advice)

    return Tool(name, title, settings.description, parameters, TABLE_SCHEMA, run, reads=(statement, *binder.reads))


def _problems(config: Config, tool: NamedTool, sql: str) -> Iterator[tuple[tuple[str, ...], str]]:
    plant, dialect = config.plant, config.sources[tool.source].dialect
    assert dialect
    try:
        used = [token.text[1:] for token in split(sql, engine_of(dialect)).tokens if token.kind == "parameter"]
    except GateError as error:
        yield ("sql",), f"{error.message} {error.hint}"
        return
    undeclared = [name for name in dict.fromkeys(used) if name not in tool.parameters]
    for name in undeclared:
        fix = did_you_mean(name, tool.parameters, "Declare it under `parameters`.")
        yield ("sql",), f"The SQL uses :{name}, which is not a parameter. {fix}"
    for name, parameter in tool.parameters.items():
        keys = ("parameters", name)
        # The model would take the answer for one that was filtered by it. An asset still decides who may call.
        if name not in used and not undeclared and parameter.type != "asset":
            yield keys, f"The SQL never uses the parameter {name}. Write :{name} in it, outside quotes, or remove it."
        if parameter.format and parameter.default is not None:
            try:
                parse_time(name, str(parameter.default), config.zone, datetime.now(UTC))
            except GateError as error:
                yield keys, f"Its default is no time. {error.hint}"
        if parameter.type == "asset" and not (plant.assets or plant.telemetry or plant.thresholds or plant.live):
            yield keys, f"{name} is an asset, but the config has none. Add `plant.assets`, or use `type: string`."
