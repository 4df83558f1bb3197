"""A source reached with the guard out of the way, to test what the engine and the driver do by themselves."""

import asyncio
import json

from plantgate.core.query import Budget
from plantgate.sql.dialects import engine_of
from plantgate.sql.template import as_written
from plantgate.sql.tokens import split


class Unguarded:
    def __init__(self, source):
        self.source = source

    @classmethod
    async def open(cls, open_gate, settings, **more):
        gate = await open_gate(f"sources: {{db: {json.dumps(settings | more, default=str)}}}")
        return cls(gate.runtime.gate.services.sources["db"])

    async def fetch(self, sql, *, seconds=30, rows=200, size=None, **values):
        return await self.source.fetch(self._bound(sql, values), Budget(_in(seconds), rows, size))

    async def rows(self, sql, **values):
        return list((await self.fetch(sql, **values)).rows)

    async def write(self, sql, *, seconds=30, **values):
        return await self.source.write(self._bound(sql, values), _in(seconds))

    def _bound(self, sql, values):
        return as_written(split(sql, engine_of(self.source.settings.dialect))).bind(values)


def _in(seconds):
    return asyncio.get_running_loop().time() + seconds


async def until(condition, seconds=30):
    """Polls a blocking condition while the event loop goes on."""
    async with asyncio.timeout(seconds):
        while not await asyncio.to_thread(condition):
            await asyncio.sleep(0.02)
