"""A subscription that renews itself, and commands that are sent once."""

import asyncio
import logging
import ssl
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, suppress
from datetime import datetime

from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.sources import failures
from plantgate.sources.base import LiveReading, LiveSource, OutcomeUnknownError
from plantgate.sources.mqtt.board import Board
from plantgate.sources.mqtt.link import Link, OldBrokerError, open_link
from plantgate.sources.mqtt.payloads import Subscription
from plantgate.sources.pool import CONNECT_SECONDS
from plantgate.sources.tls import ssl_context

# A broker does not mark the end of its retained messages, so the first call waits for a lull in them.
_LULL_SECONDS = 0.2
_MOST_RETAINED_SECONDS = 3.0
_RETRY_SECONDS = (0.1, 0.25, 0.5, 1.0, 2.0)

log = logging.getLogger(__name__)


class MqttSource(LiveSource):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        zone = config.stored_zone(name)
        self._subscriptions = [Subscription(entry, zone) for entry in config.plant.live if entry.source == name]
        self._board = Board()
        self._ssl: ssl.SSLContext | None = None
        self._listener: asyncio.Task[None] | None = None
        self._state_known = asyncio.Event()
        self._failure: GateError | None = None
        self._failed_attempts = 0
        self._retained = 0

    def start(self) -> None:
        if self._listener is None and self._subscriptions:
            self._listener = asyncio.create_task(self._keep_listening())

    async def latest(self, assets: Collection[str]) -> list[LiveReading]:
        await self._subscribed()
        return self._board.latest(assets)

    async def assets(self) -> list[str]:
        await self._subscribed()
        return self._board.assets()

    async def ping(self) -> None:
        if self._subscriptions:
            await self._subscribed()
        else:
            async with await self._link(MQTTProtocolVersion.MQTTv311):
                pass

    async def publish(self, topic: str, payload: bytes, deadline: float, *, idempotency_key: str) -> None:
        """QoS 1, not retained, on a connection of its own, so that nothing is left to be sent again.

        Raises `OutcomeUnknownError` if the broker may have taken it, and `GateError` if it has not.
        """
        # Only from MQTT 5 on can a broker say that it refuses a message, or a message carry a key.
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        properties.UserProperty = ("idempotency-key", idempotency_key)
        try:
            await self._publish(MQTTProtocolVersion.MQTTv5, topic, payload, properties, deadline)
        except OldBrokerError:
            await self._publish(MQTTProtocolVersion.MQTTv311, topic, payload, None, deadline)

    async def close(self) -> None:
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener])

    async def _link(self, version: MQTTProtocolVersion) -> AbstractAsyncContextManager[Link]:
        if self._ssl is None and self.settings.tls_mode != "off":
            self._ssl = await asyncio.to_thread(ssl_context, self.name, self.settings)
        return open_link(self.name, self.settings, self._ssl, version)

    async def _publish(
        self, version: MQTTProtocolVersion, topic: str, payload: bytes, properties: Properties | None, deadline: float
    ) -> None:
        receipts: list[ReasonCode] = []
        sent = False
        try:
            async with asyncio.timeout_at(deadline), await self._link(version) as link:
                link.on_publish = lambda _client, _data, _id, reason, _properties: receipts.append(reason)
                try:
                    link.publish(topic, payload, qos=1, retain=False, properties=properties)
                except ValueError as error:
                    message = f"The message cannot be sent: {failures.sentence(error)}"
                    raise GateError(Code.INVALID_ARGUMENTS, message, "Check the action's topic.") from None
                sent = True
                await link.until(lambda: receipts)
        except OSError:
            if sent:
                raise OutcomeUnknownError(f"The broker of source {self.name} did not confirm the message.") from None
            raise failures.unavailable(self.name, "no answer before the call's deadline") from None
        if receipts[0].is_failure:
            hint = f"Let the login of source {self.name} publish to that topic."
            raise GateError(Code.REFUSED, f"The broker refused the message: {receipts[0]}.", hint)

    async def _subscribed(self) -> None:
        """What was heard before an outage is withheld during it, since it may no longer be the latest."""
        self.start()
        if self._listener:
            await self._state_known.wait()
        if failure := self._failure:
            raise GateError(failure.code, failure.message, failure.hint)

    async def _keep_listening(self) -> None:
        while True:
            try:
                await self._listen()
            except GateError as error:
                self._report(error)
            except OSError as error:
                self._report(failures.unavailable(self.name, error))
            except Exception as error:
                log.exception("The subscription to source %s failed", self.name)
                self._report(failures.unavailable(self.name, type(error).__name__))
            await asyncio.sleep(_RETRY_SECONDS[min(self._failed_attempts, len(_RETRY_SECONDS)) - 1])

    def _report(self, failure: GateError | None) -> None:
        if failure and not self._failure:
            log.warning("%s %s", failure.message, failure.hint)
        self._failure = failure
        self._failed_attempts = self._failed_attempts + 1 if failure else 0
        self._state_known.set()

    async def _listen(self) -> None:
        filters = list(dict.fromkeys(subscription.filter for subscription in self._subscriptions))
        grants: list[ReasonCode] = []
        # Every broker speaks 3.1.1, and version 5 offers a subscriber nothing more.
        async with await self._link(MQTTProtocolVersion.MQTTv311) as link:
            link.hear = self._hear
            link.on_subscribe = lambda _client, _data, _id, reasons, _properties: grants.extend(reasons)
            link.subscribe([(topic, 0) for topic in filters])
            async with asyncio.timeout(CONNECT_SECONDS):
                await link.until(lambda: grants)
            if refused := [topic for topic, grant in zip(filters, grants, strict=True) if grant.is_failure]:
                cause = f"the broker refused the subscription to {refused[0]}"
                raise failures.unavailable(self.name, cause, "Let its login read that topic.")
            await self._take_retained(link)
            self._report(None)
            await link.until(lambda: False)

    async def _take_retained(self, link: Link) -> None:
        clock = asyncio.get_running_loop().time
        give_up = clock() + _MOST_RETAINED_SECONDS
        before = None
        while before != self._retained and clock() < give_up:
            before = self._retained
            with suppress(TimeoutError):
                async with asyncio.timeout(_LULL_SECONDS):
                    await link.until(lambda: False)

    def _hear(self, topic: str, payload: bytes, arrived: datetime | None) -> None:
        self._retained += arrived is None
        for subscription in self._subscriptions:
            for reading, surely in subscription.readings(topic, payload, arrived):
                if surely or self._board.has(reading):
                    self._board.post(reading)
