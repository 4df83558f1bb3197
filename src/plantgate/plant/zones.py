"""A time column with no zone, in a source with no `timezone`: a config error that only the database can reveal."""

import asyncio
from collections.abc import AsyncIterator, Iterator

from plantgate.config.plant import Timed
from plantgate.config.settings import Config, KeyPath
from plantgate.core.caller import Caller
from plantgate.core.errors import Code, GateError
from plantgate.plant.relation import MappedSelect
from plantgate.policy.access import Policy
from plantgate.reading.reader import Databases, Reader


async def faults_where_no_zone_is_set(databases: Databases) -> AsyncIterator[GateError]:
    """No other mapping is opened, so no other source connects before its first call."""
    config = databases.config
    everything = Policy(config.model_copy(update={"roles": {}})).roles[None]
    for keys, entry, times in _timed(config):
        if entry.epoch or config.stored_zone(entry.source):
            continue
        deadline = asyncio.get_running_loop().time() + config.limits.timeout.total_seconds()
        reader = Reader(databases, Caller("check"), everything, deadline)
        try:
            await MappedSelect(config, keys, entry, (), times).open(reader)
        except GateError as error:
            if error.code is Code.QUERY_FAILED:
                yield error


def _timed(config: Config) -> Iterator[tuple[KeyPath, Timed, tuple[str, ...]]]:
    plant = config.plant
    for name, entries in (("telemetry", plant.telemetry), ("events", plant.events)):
        for index, entry in enumerate(entries):
            yield ("plant", name, index), entry, ("time",)
    if plant.incidents:
        yield ("plant", "incidents"), plant.incidents, ("opened", "closed")
