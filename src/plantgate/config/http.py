"""The `http` section."""

from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, IPvAnyNetwork

from plantgate.config.base import ConfigPath, Duration, Section


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _site(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or not url.isascii():
        raise ValueError("This is not a web address. Write it like https://plant.example.")
    if parts.query or parts.fragment or parts.path.strip("/"):
        raise ValueError("Give only the scheme, the host and any port, like https://plant.example. /mcp is added.")
    return f"{parts.scheme}://{parts.netloc.lower()}".removesuffix(":443" if parts.scheme == "https" else ":80")


def _host_name(name: str) -> str:
    if not name or any(mark in name for mark in "/*@ ") or name.count(":") == 1:
        raise ValueError(f"{name!r} is not a host name. Write it like plant.example, with no scheme, port or wildcard.")
    return name.lower().strip("[]")


def _origin(origin: str) -> str:
    parts = urlsplit(origin)
    if not parts.scheme or not parts.netloc or parts.path or "*" in origin:
        raise ValueError(f"{origin!r} is not an origin. Write it like https://app.example, with no path or wildcard.")
    return origin.lower()


class Tls(Section):
    certificate: ConfigPath
    """A PEM file with the server's certificate, then any intermediate ones."""
    key: ConfigPath
    """A PEM file with its private key, not encrypted."""


class HttpSettings(Section):
    public_url: Annotated[str, AfterValidator(_site)] | None = None
    """Where clients and browsers reach this server, when that is not its own address."""
    allowed_hosts: tuple[Annotated[str, AfterValidator(_host_name)], ...] = ()
    """Further names by which this server may be addressed."""
    allowed_origins: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()
    """Origins, other than the server's own, that a request may name."""
    trusted_proxies: tuple[IPvAnyNetwork, ...] = ()
    """Addresses or networks whose X-Forwarded-For and X-Forwarded-Proto are believed."""
    metrics_roles: tuple[str, ...] = ()
    """The roles that may read /metrics, in a config that has roles."""
    shutdown_delay: Duration | None = None
    """How long to go on serving after a signal to stop, while /readyz tells a load balancer to turn away."""
    tls: Tls | None = None
