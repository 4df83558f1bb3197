"""Reads the nodes that `plant.live` names, when they are asked for, over one session."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from plantgate.config.plant import Live
from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.sources import failures
from plantgate.sources.base import LiveReading, LiveSource
from plantgate.sources.opcua.security import secure
from plantgate.sources.pool import CLOSE_SECONDS, CONNECT_SECONDS, Connection, Pool
from plantgate.sources.values import shortest_single

# Controllers limit the size of a request.
_NODES_A_REQUEST = 100
_READ_SECONDS = 10.0
_SERVER_STATE = ua.NodeId.from_string("i=2259")
_QUALITY_OF_SEVERITY: tuple[Literal["good", "uncertain", "bad"], ...] = ("good", "uncertain", "bad", "bad")
_LOGIN_REFUSALS = {
    StatusCodes.BadUserAccessDenied,
    StatusCodes.BadIdentityTokenInvalid,
    StatusCodes.BadIdentityTokenRejected,
}
_NO_SUCH_NODE = {StatusCodes.BadNodeIdUnknown, StatusCodes.BadNodeIdInvalid, StatusCodes.BadAttributeIdInvalid}

# The library logs a traceback for every failure that it also raises.
logging.getLogger("asyncua").setLevel(logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class _Point:
    asset: str
    metric: str
    node: str
    entry: Live

    def reading(self, data: ua.DataValue) -> LiveReading:
        value = _number(data.Value) if data.Value else None
        quality = "bad" if value is None else _QUALITY_OF_SEVERITY[_status(data) >> 30]
        time = data.SourceTimestamp or data.ServerTimestamp
        # A server with no time to give sends zero, which is the year 1601.
        time = time if time and time.year > 1601 else None
        unit = self.entry.units.get(self.metric)
        return LiveReading(self.asset, self.metric, value, time, self.entry.max_age, unit, quality)


def _status(data: ua.DataValue) -> int:
    return int(data.StatusCode.value) if data.StatusCode else 0


def _number(variant: ua.Variant) -> float | None:
    value = variant.Value
    if not isinstance(value, int | float) or not isfinite(value):
        return None
    return shortest_single(value) if variant.VariantType == ua.VariantType.Float else float(value)


class _Session(Connection):
    def __init__(self, source: str, client: Client) -> None:
        self._source = source
        self._client = client

    async def read(self, nodes: Sequence[ua.NodeId]) -> list[ua.DataValue]:
        values: list[ua.DataValue] = []
        for start in range(0, len(nodes), _NODES_A_REQUEST):
            batch = nodes[start : start + _NODES_A_REQUEST]
            request = ua.ReadParameters(
                TimestampsToReturn=ua.TimestampsToReturn.Both,
                NodesToRead=[ua.ReadValueId(node, AttributeIds.Value) for node in batch],
            )
            try:
                values += await self._client.uaclient.read(request)
            except Exception as error:  # The library raises a bare Exception for some failures of the link.
                raise failures.ConnectionLostError(self._source, error) from None
        return values

    async def stop(self) -> None:
        """A late answer is thrown away, so the session can go on."""

    async def close(self) -> None:
        try:
            async with asyncio.timeout(CLOSE_SECONDS / 2):
                await self._client.disconnect()
        finally:
            self._client.disconnect_socket()


class OpcUaSource(LiveSource):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._points: dict[str, list[_Point]] = {}
        for entry in config.plant.live:
            if entry.source == name and entry.asset:
                points = [_Point(entry.asset, metric, node, entry) for metric, node in entry.metrics.items()]
                self._points.setdefault(entry.asset, []).extend(points)
        # A controller allows few sessions, and other systems need them.
        self._pool = Pool(name, 1, self._connect)

    async def latest(self, assets: Collection[str]) -> list[LiveReading]:
        points = [point for asset in assets for point in self._points.get(asset, ())]
        if not points:
            return []
        values = await self._read([self._node_id(point) for point in points])
        return [point.reading(data) for point, data in zip(points, values, strict=True)]

    async def assets(self) -> list[str]:
        return list(self._points)

    async def ping(self) -> None:
        """Also finds a misspelt node, which in an answer is just a reading of bad quality."""
        points = [point for points in self._points.values() for point in points]
        _, *values = await self._read([_SERVER_STATE, *map(self._node_id, points)])
        if missing := [
            point.node for point, data in zip(points, values, strict=True) if _status(data) in _NO_SUCH_NODE
        ]:
            cause = f"it has no variable {', '.join(missing[:5])}"
            raise failures.unavailable(self.name, cause, "Copy the node id from the server into `plant.live`.")

    async def close(self) -> None:
        await self._pool.close()

    def _node_id(self, point: _Point) -> ua.NodeId:
        try:
            return ua.NodeId.from_string(point.node)
        except UaError:
            cause = f"the node id of {point.metric} in `plant.live` is malformed"
            raise failures.unavailable(
                self.name, cause, "Write it like ns=2;s=Press.Pressure or ns=3;i=1001."
            ) from None

    async def _read(self, nodes: Sequence[ua.NodeId]) -> list[ua.DataValue]:
        deadline = asyncio.get_running_loop().time() + _READ_SECONDS
        try:
            return await self._pool.read(lambda session: session.read(nodes), deadline)
        except GateError as error:
            if error.code is Code.TIMEOUT:
                raise failures.unavailable(self.name, f"no answer within {_READ_SECONDS:g} seconds") from None
            raise

    async def _connect(self) -> _Session:
        address = self.settings.address
        host = address.netloc.rpartition("@")[2] + ("" if address.port else ":4840")
        client = Client(f"opc.tcp://{host}{address.path}", timeout=CONNECT_SECONDS - 1)
        client.name = client.description = "Plantgate"
        # So that a session which was cut off does not hold one of the server's few places for an hour.
        client.session_timeout = 60_000
        username, password = self.settings.login
        if username:
            client.set_user(username)
            client.set_password(password or "")
        try:
            try:
                if self.settings.tls_mode != "off":
                    await secure(self.name, self.settings, client)
                await client.connect()
            except BaseException:
                client.disconnect_socket()
                raise
        except GateError:
            raise
        except Exception as error:
            raise self._connect_failure(error) from None
        return _Session(self.name, client)

    def _connect_failure(self, error: Exception) -> GateError:
        if isinstance(error, UaStatusCodeError) and error.code in _LOGIN_REFUSALS:
            return failures.login_refused(self.name, error)
        if isinstance(error, UaError):
            hint = f"If the server demands security, set `tls_cert`, `tls_key` and `tls_ca` in `sources.{self.name}`, "
            return failures.unavailable(self.name, error, hint + "and have the server trust that certificate.")
        return failures.unavailable(self.name, error)
