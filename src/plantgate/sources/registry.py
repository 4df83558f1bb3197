"""The sources of one config, each made on first use so that an unused driver is never imported."""

import asyncio
from importlib import import_module

from plantgate.config.settings import Config
from plantgate.core.errors import Code, GateError
from plantgate.sources.base import Source

_CLASS_OF_ENGINE = {
    "postgres": "PostgresSource",
    "sqlite": "SqliteSource",
    "duckdb": "DuckDbSource",
    "files": "FilesSource",
    "mysql": "MySqlSource",
    "sqlserver": "SqlServerSource",
    "clickhouse": "ClickHouseSource",
    "trino": "TrinoSource",
    "mqtt": "MqttSource",
    "opcua": "OpcUaSource",
    "http": "HttpSource",
}


class Sources:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._open: dict[str, Source] = {}

    def __getitem__(self, name: str) -> Source:
        if name not in self._open:
            self._open[name] = _source_class(name, self._config.sources[name].engine)(name, self._config)
        return self._open[name]

    async def close(self) -> None:
        sources, self._open = self._open, {}
        await asyncio.gather(*(source.close() for source in sources.values()))


def _source_class(name: str, engine: str) -> type[Source]:
    try:
        module = import_module(f"plantgate.sources.{engine}")
    except ImportError as error:
        raise GateError(
            Code.SOURCE_UNAVAILABLE,
            f"The driver for source {name} cannot be loaded: {error}.",
            f'In the Plantgate checkout, run: pip install ".[{engine}]"',
        ) from error
    source_class: type[Source] = getattr(module, _CLASS_OF_ENGINE[engine])
    return source_class
