"""Turns the validated arguments of an operator's tool into the values that its query is given."""

from collections.abc import Mapping
from datetime import UTC, date, datetime

from plantgate.config.parameters import Parameter
from plantgate.plant.times import parse_time
from plantgate.reading.reader import Reader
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

    async def values(self, reader: Reader, arguments: Arguments) -> Arguments:
        values = dict(arguments)
        now = datetime.now(UTC)
        for name, kind in self._formats.items():
            if values[name] is not None:
                values[name] = self._time(parse_time(name, values[name], self._zone, now), kind)
        for name in self._asset_names:
            if values[name] is not None:
                values[name] = await self._asset(reader, str(values[name]))
        return values

    def _time(self, moment: datetime, kind: str) -> date:
        if kind == "date":
            return moment.astimezone(self._zone).date()
        stored = moment.astimezone(self._stored_zone)
        # An offset would sort the text after an equal stamp that has none.
        return stored.replace(tzinfo=None) if self._times_are_text else stored

    async def _asset(self, reader: Reader, typed: str) -> object:
        """In the assets' own source the id keeps its column's type. Elsewhere it is text, which engines convert."""
        id = (await self._assets.resolve(reader, typed)).id
        mapping = self._assets.mapping
        if mapping is None or mapping.source != self._source:
            return id
        return (await mapping.open(reader)).keys("id", [id])[0]
