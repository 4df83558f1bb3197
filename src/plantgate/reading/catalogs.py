"""Keeps a source's catalog at hand, and reads it again when it may have changed."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from plantgate.core.catalog import Catalog
from plantgate.policy.access import Access
from plantgate.policy.view import View
from plantgate.sources.base import SqlSource
from plantgate.sql.plan import AssetQueries

if TYPE_CHECKING:
    from plantgate.sql.compiler import Compiler

_AGE_FACTOR, _LEAST_AGE, _MOST_AGE = 1000, 1.0, 30.0
_REST_FACTOR = 4
_LONGEST_REST = 1.0
_REST_THAT_MAY_BE_OWED = 3.0


@dataclass(eq=False)
class Snapshot:
    """One state of a catalog, with what each role makes of it."""

    catalog: Catalog
    number: int
    views: dict[Access, View] = field(default_factory=dict)
    compilers: dict[Access, "Compiler"] = field(default_factory=dict)
    asset_queries: dict[Access, AssetQueries] = field(default_factory=dict)


class CatalogKeeper:
    def __init__(self, source: SqlSource) -> None:
        self._source = source
        self._snapshot: Snapshot | None = None
        self._lock = asyncio.Lock()
        self._began = self._rested = self._expires = float("-inf")

    async def current(self) -> Snapshot:
        """While one call renews an old snapshot, the others go on with it."""
        if self._snapshot and (time.monotonic() < self._expires or self._lock.locked()):
            return self._snapshot
        return await self.fresh()

    async def fresh(self) -> Snapshot:
        """Read after this call began. Calls that wait together share one reading.

        Each reading earns a rest, so that a stream of unknown names cannot keep the engine busy. A few in a row need
        not wait for it.
        """
        asked = time.monotonic()
        async with self._lock:
            if self._snapshot:
                if self._began > asked:
                    return self._snapshot
                rest = self._rested - _REST_THAT_MAY_BE_OWED - time.monotonic()
                await asyncio.sleep(min(max(rest, 0), _LONGEST_REST))
            began = time.monotonic()
            catalog = await self._source.catalog()
            took = time.monotonic() - began
            self._began = began
            owed = min(max(self._rested - began, 0), _REST_THAT_MAY_BE_OWED)
            self._rested = began + took + owed + min(_REST_FACTOR * took, _LONGEST_REST)
            # The cheaper a catalog is to read, the sooner a change to it is noticed.
            self._expires = began + took + min(max(_AGE_FACTOR * took, _LEAST_AGE), _MOST_AGE)
            if not self._snapshot or catalog != self._snapshot.catalog:
                self._snapshot = Snapshot(catalog, self._snapshot.number + 1 if self._snapshot else 0)
            return self._snapshot
