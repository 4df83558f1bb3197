"""The ledger's home when replicas share it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from plantgate.config.sources import SourceSettings
from plantgate.core.errors import Code, GateError
from plantgate.sources.postgres.source import PostgresDatabase

# Any number will do: "plantgat" in ASCII.
_SET_UP_LOCK = 0x706C616E74676174


class PostgresStore:
    def __init__(self, settings: SourceSettings) -> None:
        self._database = PostgresDatabase("state", settings)

    async def execute(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        with _as_the_ledger():
            run = self._database.query if sql.startswith("select") else self._database.execute
            return list(await run(sql, *values))

    async def has_table(self, name: str) -> bool:
        sql = "select 1 from pg_class where relname = $1 and pg_table_is_visible(oid)"
        return bool(await self.execute(sql, name))

    async def set_up(self, script: str) -> None:
        with _as_the_ledger():
            await self._database.script(f"select pg_advisory_xact_lock({_SET_UP_LOCK}); {script}")

    async def close(self) -> None:
        await self._database.close()


@contextmanager
def _as_the_ledger() -> Iterator[None]:
    try:
        yield
    except GateError as error:
        raise GateError(
            Code.SOURCE_UNAVAILABLE,
            f"The action ledger cannot be used. {error.message}",
            "Repeat the same call shortly. If it lasts, the operator must make `state` reachable and writable.",
        ) from error
