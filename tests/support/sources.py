"""A source on its own, with no gate in front of it."""

import asyncio

import pytest

from plantgate.config.settings import Config
from plantgate.core.errors import GateError
from plantgate.core.query import Budget, GovernedQuery
from plantgate.sources.registry import Sources


def deadline(seconds=30):
    return asyncio.get_running_loop().time() + seconds


async def fetch(source, sql, *parameters, rows=200, seconds=30):
    return await source.fetch(GovernedQuery(sql, parameters, ""), Budget(deadline(seconds), rows, 40_000))


async def row(source, sql, *parameters):
    [only] = (await fetch(source, sql, *parameters)).rows
    return only


async def write(source, sql, *parameters, seconds=30):
    return await source.write(GovernedQuery(sql, parameters, ""), deadline(seconds))


async def failure(call):
    with pytest.raises(GateError) as caught:
        await call
    return caught.value


async def attempt(call):
    """The result, or None after a GateError."""
    try:
        return await call
    except GateError:
        return None


@pytest.fixture
async def make_source():
    """`make_source(url, live=[...], **settings)` gives a source named `plant`, which is closed after the test."""
    registries = []

    def make(url, live=(), **settings):
        config = {
            "sources": {"plant": {"url": url, **settings}},
            "plant": {"live": [{"source": "plant", **entry} for entry in live]},
        }
        registries.append(Sources(Config.model_validate(config)))
        return registries[-1]["plant"]

    yield make
    for registry in registries:
        await registry.close()
