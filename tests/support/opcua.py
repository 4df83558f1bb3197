"""asyncua's own server, as a controller with a few variables."""

from datetime import UTC, datetime

from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole

from tests.support.processes import free_port


class _OneLogin:
    def __init__(self, login):
        self._login = login

    def get_user(self, _server, username=None, password=None, certificate=None):
        return User(role=UserRole.User) if self._login in (None, (username, password)) else None


class OpcUaServer:
    """With an `identity` it offers only encrypted endpoints, and with a `login` it demands it."""

    def __init__(self, identity=None, login=None):
        self._identity = identity
        self._server = Server(user_manager=_OneLogin(login))
        self._nodes = {}
        self.port = free_port()
        self.url = f"opc.tcp://127.0.0.1:{self.port}"

    async def __aenter__(self):
        await self._server.init()
        self._server.set_endpoint(self.url)
        await self._server.register_namespace("urn:plantgate:test")
        if self._identity:
            await self._server.load_certificate(self._identity.cert)
            await self._server.load_private_key(self._identity.key, format="pem")
        policies = ua.SecurityPolicyType
        self._server.set_security_policy(
            [policies.Basic256Sha256_SignAndEncrypt if self._identity else policies.NoSecurity]
        )
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._server.stop()

    async def set(self, name, value, status="Good", time=None, kind=None):
        """Makes or updates the variable `ns=2;s=<name>`."""
        variant = ua.Variant(value, kind and ua.VariantType[kind])
        if name not in self._nodes:
            self._nodes[name] = await self._server.nodes.objects.add_variable(ua.NodeId(name, 2), name, variant)
        data = ua.DataValue(
            variant, ua.StatusCode(getattr(ua.StatusCodes, status)), SourceTimestamp=time or datetime.now(UTC)
        )
        await self._server.write_attribute_value(self._nodes[name].nodeid, data)
