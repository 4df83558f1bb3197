"""The ledger's default home: one SQLite file, shared by the processes of one machine."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from plantgate.core.errors import Code, GateError

_LOCK_WAIT_SECONDS = 10

Result = TypeVar("Result")


class SqliteStore:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ledger")
        self._connection: sqlite3.Connection | None = None

    async def execute(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        return await self._run(lambda connection: connection.execute(sql.replace("$", "?"), values).fetchall())

    async def has_table(self, name: str) -> bool:
        return bool(await self.execute("select 1 from sqlite_master where name = $1", name))

    async def set_up(self, script: str) -> None:
        await self._run(lambda connection: connection.executescript(f"begin immediate; {script} commit;"))

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    async def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        return await asyncio.wrap_future(self._thread.submit(self._attempt, work))

    def _attempt(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            return work(self._connection or self._connect())
        except (sqlite3.Error, OSError) as error:
            # A connection that opened read-only stays so: start afresh, in case the folder has been mended.
            self._disconnect()
            cause = error.strerror if isinstance(error, OSError) else error
            raise GateError(
                Code.SOURCE_UNAVAILABLE,
                f"The action ledger cannot be used: {cause}.",
                "The operator must make the `state` folder writable, with free space. Then repeat the same call.",
            ) from error

    def _connect(self) -> sqlite3.Connection:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        # Only when it is missing: closing any descriptor of the file drops this whole process's locks on it.
        if not self._file.exists():
            self._file.touch(mode=0o600)
        self._connection = sqlite3.connect(self._file, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
        # A rollback journal, unlike WAL, can still be read in a full or read-only folder. EXTRA also syncs
        # the journal's removal, which is the commit. Without fullfsync, macOS syncs only to the drive's cache.
        self._connection.executescript("pragma synchronous = extra; pragma fullfsync = on;")
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
