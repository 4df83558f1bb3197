"""The sources of one config, each made on first use so that an unused driver is never imported."""

import asyncio
import logging
from dataclasses import dataclass, field
from pkgutil import resolve_name

from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import Source

_CLASS_OF_ENGINE = {
    "postgres": "postgres.source:PostgresSource",
    "sqlite": "sqlite.source:SqliteSource",
    "duckdb": "duckdb.source:DuckDbSource",
    "files": "files.source:FilesSource",
    "mysql": "mysql.source:MySqlSource",
    "sqlserver": "sqlserver.source:SqlServerSource",
    "clickhouse": "clickhouse.source:ClickHouseSource",
    "trino": "trino.source:TrinoSource",
    "mqtt": "mqtt.source:MqttSource",
    "opcua": "opcua.source:OpcUaSource",
    "http": "http:HttpSource",
}


# These subscribe or load ahead of the first call.
_STARTED_EARLY = ("files", "mqtt", "opcua")

log = logging.getLogger(__name__)


@dataclass
class _Shared:
    """A source, and the registries that have asked for it. The last one to close closes it."""

    source: Source
    users: set["Sources"] = field(default_factory=set)
    started: bool = False


class Sources:
    def __init__(self, config: Config, earlier: "Sources | None" = None) -> None:
        """Sources that a reload leaves unchanged are kept, with their connections and live values."""
        self._config = config
        self._open: dict[str, _Shared] = {}
        if earlier:
            self._open = {
                name: shared
                for name, shared in earlier._open.copy().items()
                if name in config.sources and _footprint(name, config) == _footprint(name, earlier._config)
            }

    def __getitem__(self, name: str) -> Source:
        shared = self._open.get(name)
        if shared is None:
            source = _source_class(name, self._config.sources[name].engine)(name, self._config)
            shared = self._open[name] = _Shared(source, {self})
        return shared.source

    def start(self) -> None:
        for shared in self._open.values():
            shared.users.add(self)
        for name, settings in self._config.sources.items():
            if settings.engine in _STARTED_EARLY:
                self._start(name)

    async def close(self) -> None:
        sources, self._open = self._open.values(), {}
        for shared in sources:
            shared.users.discard(self)
        await asyncio.gather(*(shared.source.close() for shared in sources if not shared.users))

    def _start(self, name: str) -> None:
        try:
            source = self[name]
            if not self._open[name].started:
                source.start()
                self._open[name].started = True
        except GateError as error:
            log.warning("%s %s", error.message, error.hint)


def _footprint(name: str, config: Config) -> object:
    """Everything in a config that a source reads."""
    limits = [config.limits, *(role.limits for role in config.roles.values())]
    live = [entry for entry in config.plant.live if entry.source == name]
    return config.sources[name], config.timezone, config.cache_folder, live, set(limits) - {None}


def _source_class(name: str, engine: str) -> type[Source]:
    try:
        source_class: type[Source] = resolve_name(f"plantgate.sources.{_CLASS_OF_ENGINE[engine]}")
    except ImportError as error:
        raise GateError(
            Code.SOURCE_UNAVAILABLE,
            f"The driver for source {name} cannot be loaded: {error}.",
            f'In the Plantgate checkout, run: pip install ".[{engine}]"',
        ) from error
    return source_class
