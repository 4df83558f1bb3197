"""An action that the config declares: preconditions in SQL, then one publish, request or statement."""

from collections.abc import Collection

from plantgate.actions import effects
from plantgate.actions.action import Action, Call
from plantgate.actions.templates import Values, fill_json, fill_path, fill_payload, fill_query, fill_topic
from plantgate.config.actions import ActionSettings
from plantgate.config.settings import Config, KeyPath
from plantgate.core.errors import Code, GateError, SetupError
from plantgate.core.suggest import did_you_mean
from plantgate.reading.reader import Author, Statement
from plantgate.sql.dialects import engine_of
from plantgate.sql.tokens import split
from plantgate.tools.declared.binding import Binder
from plantgate.tools.declared.slots import check_slots
from plantgate.tools.services import Services


class ConfiguredAction(Action):
    def __init__(self, services: Services, name: str, settings: ActionSettings) -> None:
        sources = [settings.run.source, *(each.source for each in settings.require)]
        super().__init__(name, settings, services.config, sources)
        _check_names(services.config, name, settings)
        self._run = settings.run
        self._binders = {source: Binder(services, source, settings.plain_parameters) for source in sources}
        self._require = {
            Statement(each.source, self._binders[each.source].sql(each.sql), Author.OPERATOR): each.message
            for each in settings.require
        }
        self.reads = tuple(self._require)

    def destination(self, values: Values) -> str:
        run = self._run
        values = self._binders[run.source].with_times(values)
        if run.topic is not None:
            fill_payload(run.payload, values)
            return f"Publish to {fill_topic(run.topic, values)} on {run.source}"
        if run.request is not None:
            return f"{run.request.method} {fill_path(run.request.path, values)} on {run.source}"
        return f"One SQL statement on {run.source}"

    async def check(self, call: Call, values: Values) -> None:
        for statement, message in self._require.items():
            bound = self._binders[statement.source].with_times(values)
            if not (await call.reader.read(statement, bound, rows=1)).rows:
                raise GateError(Code.REFUSED, message, f"{self.name} cannot run until that changes.")

    async def perform(self, call: Call, values: Values, action_id: str) -> object:
        run, reader = self._run, call.reader
        binder = self._binders[run.source]
        values = binder.with_times({**values, "action_id": action_id})
        if run.topic is not None:
            topic = fill_topic(run.topic, values)
            await effects.publish(reader, run.source, topic, fill_payload(run.payload, values), action_id)
            return {"published": topic}
        if request := run.request:
            path, query = fill_path(request.path, values), fill_query(request.query, values)
            body = fill_json(request.body, values)
            return await effects.send(reader, run.source, request.method, path, query, body, action_id)
        assert run.sql is not None
        return {"rows_changed": await reader.write(run.source, binder.sql(run.sql), values)}


def _check_names(config: Config, name: str, settings: ActionSettings) -> None:
    """So that a misspelt parameter stops the config from loading, and not an approved action from running."""
    run, parameters = settings.run, settings.parameters
    check_slots(config.place("actions", name, "effect"), settings.effect, parameters)
    check_slots(config.place("actions", name, "run"), run.model_dump(exclude={"sql"}), [*parameters, "action_id"])
    if run.sql is not None:
        _check_sql(config, ("actions", name, "run"), run.source, run.sql, [*parameters, "action_id"])
    for index, precondition in enumerate(settings.require):
        _check_sql(config, ("actions", name, "require", index), precondition.source, precondition.sql, parameters)


def _check_sql(config: Config, keys: KeyPath, source: str, sql: str, parameters: Collection[str]) -> None:
    place, dialect = config.place(*keys, "sql"), config.sources[source].dialect
    assert dialect
    try:
        tokens = split(sql, engine_of(dialect)).tokens
    except GateError as error:
        raise SetupError(f"{place}: {error.message} {error.hint}") from None
    for token in tokens:
        if token.word == ";":
            raise SetupError(f"{place}: This must be one statement. Put several in a stored procedure or in Python.")
        if token.kind == "parameter" and token.text[1:] not in parameters:
            fix = did_you_mean(token.text[1:], parameters, "Declare it under `parameters`.")
            raise SetupError(f"{place}: The SQL uses {token.text}, which is not a parameter. {fix}")
        if token.kind == "string" and any(f"{{{name}}}" in token.text for name in parameters):
            raise SetupError(f"{place}: SQL takes a parameter as :name, outside quotes, and not as {{name}}.")
