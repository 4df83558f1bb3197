"""The Host and Origin checks, which keep other sites' pages from using this server through a browser."""

from functools import lru_cache
from urllib.parse import urlsplit

from plantgate.config.http import HttpSettings, is_loopback


@lru_cache(maxsize=64)
def _host_name(authority: bytes) -> str | None:
    try:
        parts = urlsplit("//" + authority.decode("ascii"))
        well_formed = parts.netloc.encode() == authority and b"@" not in authority and parts.port != 0
    except ValueError:
        return None
    name = parts.hostname if well_formed else None
    return "localhost" if is_loopback(name) else name


class HostRules:
    def __init__(self, settings: HttpSettings, bind_host: str) -> None:
        public = [settings.public_url] if settings.public_url else []
        self._names = {"localhost", bind_host.lower(), *settings.allowed_hosts, *(urlsplit(u).hostname for u in public)}
        self._origins = {origin.encode() for origin in (*public, *settings.allowed_origins)}

    def allows_host(self, host: bytes, arrived_at: str) -> bool:
        """DNS rebinding needs a name, so the very address that the request came to is safe."""
        name = _host_name(host)
        return name in self._names or name == arrived_at

    def allows_origin(self, origin: bytes, host: bytes, scheme: str) -> bool:
        return origin.lower() in self._origins or origin.lower() == b"%b://%b" % (scheme.encode(), host.lower())
