"""The ways out to a broker and to an HTTP API."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

import orjson

from plantgate.core.answer import Body
from plantgate.reading.reader import Reader

if TYPE_CHECKING:
    from plantgate.sources.http import HttpSource
    from plantgate.sources.mqtt.source import MqttSource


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
