"""The ways out to a broker and to an HTTP API, and the actions that the config declares."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, cast

import orjson

from plantgate.actions.action import Action, Call
from plantgate.actions.templates import Values, fill_json, fill_path, fill_query, fill_text, fill_topic
from plantgate.config.actions import ActionSettings
from plantgate.config.settings import Config
from plantgate.core.answer import Body
from plantgate.core.errors import Code, GateError
from plantgate.reading.reader import Author, Reader, Statement

if TYPE_CHECKING:
    from plantgate.sources.http import HttpSource
    from plantgate.sources.mqtt import MqttSource


async def publish(reader: Reader, source: str, topic: str, payload: object, idempotency_key: str) -> None:
    broker = cast("MqttSource", reader.databases.sources[source])
    await broker.publish(topic, _message(payload), reader.deadline, idempotency_key=idempotency_key)


async def send(
    reader: Reader, source: str, method: str, path: str, query: Mapping[str, str], body: object, idempotency_key: str
) -> Body:
    api = cast("HttpSource", reader.databases.sources[source])
    content = None if body is None else _json(body)
    return await api.send(method, path, query, content, reader.deadline, idempotency_key=idempotency_key)


def _message(payload: object) -> bytes:
    if isinstance(payload, bytes):
        return payload
    if isinstance(payload, str):
        return payload.encode()
    return b"" if payload is None else _json(payload)


def _json(value: object) -> bytes:
    return orjson.dumps(value, default=str)


class ConfiguredAction(Action):
    """`for_sql(source, reader, values)` gives the values as that source's SQL takes them."""

    def __init__(
        self,
        name: str,
        settings: ActionSettings,
        config: Config,
        for_sql: Callable[[str, Reader, Values], Awaitable[Values]],
    ) -> None:
        super().__init__(name, settings, config, [settings.run.source, *(each.source for each in settings.require)])
        self._run = settings.run
        self._for_sql = for_sql
        self._require = {Statement(each.source, each.sql, Author.OPERATOR): each.message for each in settings.require}
        self.reads = tuple(self._require)

    def destination(self, values: Values) -> str:
        run = self._run
        if run.topic is not None:
            return f"Publish to {fill_topic(run.topic, values)} on {run.source}"
        if run.request is not None:
            return f"{run.request.method} {fill_path(run.request.path, values)} on {run.source}"
        return f"One SQL statement on {run.source}"

    async def check(self, call: Call, values: Values) -> None:
        for statement, message in self._require.items():
            bound = await self._for_sql(statement.source, call.reader, values)
            if not (await call.reader.read(statement, bound, rows=1)).rows:
                raise GateError(Code.REFUSED, message, f"{self.name} cannot run until that changes.")

    async def perform(self, call: Call, values: Values, action_id: str) -> object:
        run, reader = self._run, call.reader
        values = {**values, "action_id": action_id}
        if run.topic is not None:
            topic = fill_topic(run.topic, values)
            payload = fill_text(run.payload, values) if isinstance(run.payload, str) else fill_json(run.payload, values)
            await publish(reader, run.source, topic, payload, action_id)
            return {"published": topic}
        if request := run.request:
            path, query = fill_path(request.path, values), fill_query(request.query, values)
            return await send(
                reader, run.source, request.method, path, query, fill_json(request.body, values), action_id
            )
        assert run.sql is not None
        return {
            "rows_changed": await reader.write(run.source, run.sql, await self._for_sql(run.source, reader, values))
        }
