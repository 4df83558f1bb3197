"""What is settled before HTTP is served: the socket, TLS, and who may come in."""

import errno
import secrets
import socket
import ssl
from dataclasses import dataclass
from urllib.parse import urlsplit

from plantgate.config.http import is_loopback
from plantgate.config.settings import Config
from plantgate.core.caller import Claim
from plantgate.core.errors import SetupError


@dataclass(frozen=True)
class Launch:
    """All that a worker process needs, besides the config."""

    listener: socket.socket
    host: str
    address: str
    token: str | None
    anonymous: bool
    has_roles: bool
    role: str | None
    claims: dict[str, Claim]

    def vet(self, config: Config) -> None:
        if self.anonymous:
            _refuse_a_public_url(config)

    def announcement(self, config: Config) -> str:
        lines = [f"Serving MCP at {self.address}/mcp"]
        if self.token:
            lines.append(f"Send this header, which is good until the server stops:\nAuthorization: Bearer {self.token}")
        elif self.anonymous:
            lines.append("No sign-in: every program on this machine can call.")
        else:
            lines.append("Callers sign in as `auth` in the config says.")
        if not (_on_loopback(self.listener) or config.http.tls or (config.http.public_url or "").startswith("https")):
            lines.append("Tokens cross the network unencrypted. Set http.tls, or http.public_url behind a TLS proxy.")
        return "\n".join(lines)


def prepare(config: Config, host: str, port: int, no_auth: bool, role: str | None, claims: dict[str, Claim]) -> Launch:
    signs_in = config.auth.signs_in and not no_auth
    if signs_in and (role or claims):
        raise SetupError("With auth.keys or auth.oidc, each token says who is calling. Leave out --role and --claim.")
    if no_auth:
        _refuse_a_public_url(config)
    if config.http.tls:
        _check_tls(config)
    listener = _listen(host, port, signs_in, no_auth)
    scheme = "https" if config.http.tls else "http"
    address = f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    token = None if signs_in or no_auth else secrets.token_urlsafe(32)
    return Launch(listener, host, address, token, no_auth, bool(config.roles), role, claims)


def _refuse_a_public_url(config: Config) -> None:
    if config.http.public_url and not is_loopback(urlsplit(config.http.public_url).hostname):
        raise SetupError("--no-auth is for loopback only, and http.public_url says that others reach this server.")


def _on_loopback(listener: socket.socket) -> bool:
    return is_loopback(listener.getsockname()[0])


def _listen(host: str, port: int, signs_in: bool, no_auth: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if not signs_in and not is_loopback(str(address[0])):
            if no_auth:
                raise SetupError(f"--no-auth is for loopback only, and {host} is not. Leave out one of the two.")
            raise SetupError(
                f"Will not listen on {host} without sign-in. Add auth.oidc, or auth.keys with `plantgate key`."
            )
        listener = socket.create_server(address, family=family, backlog=2048)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise SetupError(f"Port {port} is in use. Stop what uses it, or choose another with --port.") from None
        raise SetupError(f"Cannot listen on {host}:{port}: {error}. Check --host and --port.") from None


def _check_tls(config: Config) -> None:
    assert config.http.tls is not None
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(config.http.tls.certificate, config.http.tls.key, "")
    except OSError as error:
        raise SetupError(
            f"{config.place('http', 'tls')}: Cannot load the certificate and key: {error}. "
            "Both must be readable PEM files that belong together, and the key must not be encrypted."
        ) from None
