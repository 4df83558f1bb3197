"""Turns the validated arguments of an operator's tool into the values that its query is given."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from plantgate.config.parameters import Parameter
from plantgate.plant.times import parse_time
from plantgate.reading.reader import Reader
from plantgate.sql.text_times import compared_by_time, time_values
from plantgate.tools.services import Services
from plantgate.tools.tool import Arguments


class Binder:
    """Assets are resolved among those that the caller sees, and times parsed. `source` is where the values go."""

    def __init__(self, services: Services, source: str | None, parameters: Mapping[str, Parameter]) -> None:
        config = services.config
        self._assets = services.plant.assets
        self._source = source
        self._zone = config.zone
        self._stored_zone = (source and config.stored_zone(source)) or config.zone
        self._times_are_text = source is not None and config.sources[source].engine == "sqlite"
        self._asset_names = [name for name, parameter in parameters.items() if parameter.type == "asset"]
        self._formats = {name: one.format for name, one in parameters.items() if one.type == "string" and one.format}
        self.reads = self._assets.reads if self._asset_names else ()
        self.changes_values = bool(self._asset_names or self._formats)

    def sql(self, written: str) -> str:
        """The operator's SQL, as it must be to take these values."""
        stamps = [name for name, kind in self._formats.items() if kind == "date-time"]
        return compared_by_time(written, stamps) if stamps and self._times_are_text else written

    async def values(self, reader: Reader, arguments: Arguments) -> Arguments:
        values = self.with_times(arguments)
        for name in self._asset_names:
            if values[name] is not None:
                values[name] = await self._asset(reader, str(values[name]))
        return values

    def with_times(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        values = dict(arguments)
        now = datetime.now(UTC)
        for name, kind in self._formats.items():
            moment = None if values[name] is None else parse_time(name, values[name], self._zone, now)
            values |= self._time(name, kind, moment)
        return values

    def _time(self, name: str, kind: str, moment: datetime | None) -> dict[str, object]:
        if kind == "date":
            return {name: moment and moment.astimezone(self._zone).date()}
        stored = moment and moment.astimezone(self._stored_zone)
        return time_values(name, stored) if self._times_are_text else {name: stored}

    async def _asset(self, reader: Reader, typed: str) -> object:
        """In the assets' own source the id keeps its column's type. Elsewhere it is text, which engines convert."""
        id = (await self._assets.resolve(reader, typed)).id
        mapping = self._assets.mapping
        if mapping is None or mapping.source != self._source:
            return id
        return (await mapping.open(reader)).keys("id", [id])[0]
