"""The `http` section."""

from plantgate.config.base import Section


class HttpSettings(Section):
    public_url: str | None = None
    """Where clients and browsers reach this server, when that is not its own address."""
