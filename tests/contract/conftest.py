import asyncio

import pytest

from plantgate.core.query import Budget, GovernedQuery


class Served:
    """One engine behind a gate, as the source `db`."""

    def __init__(self, gate):
        self.gate = gate
        self.source = gate.runtime.gate.services.sources["db"]

    async def ask(self, sql):
        return await self.gate.ask("execute_sql_query", query=sql)

    async def rows(self, sql):
        answer = await self.ask(sql)
        assert "error" not in answer, answer
        return answer["rows"]

    async def unguarded(self, sql, rows=200, seconds=30):
        """Straight to the source, as if the SQL guard had let it through."""
        deadline = asyncio.get_running_loop().time() + seconds
        return await self.source.fetch(GovernedQuery(sql, (), ""), Budget(deadline, rows, 40_000))


@pytest.fixture
def serve(engine, open_gate):
    async def serve(config="", **settings):
        return Served(await open_gate(f"sources: {{db: {engine.source(**settings)}}}\n{config}"))

    return serve
