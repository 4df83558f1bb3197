"""What the tools of one config are built on."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from plantgate.config.settings import Config
from plantgate.plant.plant import Plant
from plantgate.reading.reader import Databases
from plantgate.sources.registry import Sources
from plantgate.store.audit import AuditTrail

Part = TypeVar("Part")


class Services:
    def __init__(self, config: Config, sources: Sources, audit: AuditTrail) -> None:
        self.config = config
        self.sources = sources
        self.audit = audit
        self.databases = Databases(config, sources)
        self.plant = Plant(self.databases)
        self._shared: dict[object, Any] = {}
        self._closers: list[Callable[[], Awaitable[None]]] = []

    def shared(self, make: Callable[["Services"], Part]) -> Part:
        """The one `make(self)` of this config."""
        if make not in self._shared:
            self._shared[make] = make(self)
        part: Part = self._shared[make]
        return part

    def on_close(self, closer: Callable[[], Awaitable[None]]) -> None:
        self._closers.append(closer)

    async def close(self) -> None:
        while self._closers:
            await self._closers.pop()()
