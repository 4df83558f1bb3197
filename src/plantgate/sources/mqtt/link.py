"""One connection to a broker, never reopened: paho speaks the protocol and asyncio moves the bytes.

On a thread of its own, paho would have to win the interpreter's lock several times a message, and would fall
behind whenever the server is busy. Its own reconnection would also send a command a second time.
"""

import asyncio
import secrets
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import GateError
from plantgate.sources import failures, tls
from plantgate.sources.pool import CONNECT_SECONDS

MOST_MESSAGE_BYTES = 256 * 1024
_KEEPALIVE_SECONDS = 10
# About a hundred short messages, so that a flood never holds the event loop for long.
_BYTES_A_TURN = 4096
_PUBLISH, _PUBLISH_RETAINED = 0x30, 0x31
_UNSUPPORTED_VERSION = 0x84
_LOGIN_REFUSALS = (0x86, 0x87)


class OldBrokerError(GateError):
    """The broker does not speak this version of MQTT."""


class _Socket:
    """What paho takes for its socket."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self.hold(b"")

    def hold(self, packet: bytes) -> None:
        self.recv = BytesIO(packet).read

    def send(self, data: bytes) -> int:
        self._writer.write(data)
        return len(data)

    def setblocking(self, _blocking: bool) -> None: ...

    def close(self) -> None:
        """Left to `open_link`: on early Python 3.11, a TLS transport that was closed twice cannot be aborted."""


class Link(Client):
    """Callbacks run only inside `until`."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, version: MQTTProtocolVersion
    ) -> None:
        # Unique, or two servers with one config would push each other off. Every broker takes 23 letters and digits.
        client_id = f"plantgate{secrets.token_hex(7)}"
        super().__init__(CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False)
        self._reader = reader
        self._wire = _Socket(writer)
        self._unread = b""
        self._to_skip = 0
        self.hear: Callable[[str, bytes, datetime | None], None] = lambda *_: None
        """Takes each message's topic, payload and time of arrival, which a retained message does not have."""

    def _create_socket(self) -> Any:
        return self._wire

    async def until(self, done: Callable[[], object]) -> None:
        """Handles packets until `done()` is true. Raises `OSError` when the connection ends first."""
        while not done():
            if self.loop_misc():
                raise ConnectionError("the broker stopped answering, or broke the protocol")
            try:
                async with asyncio.timeout(1):
                    data = await self._reader.read(_BYTES_A_TURN)
            except TimeoutError:
                if self._reader.exception():
                    raise
                continue
            if not data:
                raise ConnectionError("the broker closed the connection")
            self._receive(data)
            if not done():
                # After a short read, a pause lets messages gather: waking for each costs more than handling it.
                await asyncio.sleep(0 if len(data) == _BYTES_A_TURN else 0.005)

    def _receive(self, data: bytes) -> None:
        """Cuts the stream into packets, and skips the huge ones without gathering them in memory."""
        skipped = min(self._to_skip, len(data))
        self._to_skip -= skipped
        data, start = self._unread + data[skipped:], 0
        now = datetime.now(UTC)
        while True:
            body, end = _packet_bounds(data, start)
            if end - body > MOST_MESSAGE_BYTES:
                self._to_skip, self._unread = end - len(data), b""
                return
            if end > len(data):
                self._unread = data[start:]
                return
            # A message at QoS 0 needs no reply, and paho would take longer over it than all that follows.
            if data[start] in (_PUBLISH, _PUBLISH_RETAINED):
                payload = body + 2 + int.from_bytes(data[body : body + 2])
                topic = data[body + 2 : payload].decode(errors="replace")
                self.hear(topic, data[payload:end], now if data[start] == _PUBLISH else None)
            else:
                self._wire.hold(data[start:end])
                self.loop_read()
            start = end


def _packet_bounds(data: bytes, start: int) -> tuple[int, int]:
    """Where the body of the packet at `start` begins and ends. Past the data, if its header is not all there."""
    length, body = 0, start + 1
    for byte in data[body : body + 4]:
        length |= (byte & 0x7F) << 7 * (body - start - 1)
        body += 1
        if byte < 0x80 or body == start + 5:
            return body, body + length
    return len(data) + 1, len(data) + 1


@asynccontextmanager
async def open_link(
    source: str, settings: SourceSettings, context: ssl.SSLContext | None, version: MQTTProtocolVersion
) -> AsyncIterator[Link]:
    """Signed in, or else a `GateError`."""
    host, port = settings.address.hostname or "localhost", settings.address.port or (8883 if context else 1883)
    writer = None
    verdicts: list[ReasonCode] = []
    try:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                reader, writer = await asyncio.open_connection(host, port, ssl=context)
                link = Link(reader, writer, version)
                link.username_pw_set(*settings.login)
                link.on_connect = lambda _client, _data, _flags, reason, _properties: verdicts.append(reason)
                link.connect(host, port, _KEEPALIVE_SECONDS)
                await link.until(lambda: verdicts)
        except TimeoutError:
            raise failures.unavailable(source, f"no answer within {CONNECT_SECONDS:g} seconds") from None
        except (OSError, UnicodeError) as error:
            if writer or tls.was_reset(error):
                raise tls.hung_up(source, encrypted=bool(context)) from None
            raise tls.connect_failure(source, error) from None
        if verdicts[0].is_failure:
            raise _refusal(source, verdicts[0])
        try:
            yield link
        finally:
            if not writer.is_closing():
                link.disconnect()
    finally:
        if writer:
            writer.transport.abort()


def _refusal(source: str, reason: ReasonCode) -> GateError:
    cause = f"the broker turned the connection away: {reason}"
    if reason.value in _LOGIN_REFUSALS:
        return failures.login_refused(source, cause)
    error = failures.unavailable(source, cause)
    return OldBrokerError(error.code, error.message, error.hint) if reason.value == _UNSUPPORTED_VERSION else error
