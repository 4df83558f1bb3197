"""What every source offers.

A source connects on first use and recovers unaided. It raises only `GateError`: a driver's errors are
translated here, at the edge. Cancelling a call stops its work in the engine.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from plantgate.config.settings import Config
from plantgate.core.catalog import Catalog
from plantgate.core.query import Budget, GovernedQuery, Rows


class Source(ABC):
    def __init__(self, name: str, config: Config) -> None:
        """Does no I/O."""
        self.name = name
        self.settings = config.sources[name]

    def start(self) -> None:  # noqa: B027 - most sources have nothing to do ahead of the first call
        """Begins background work in a server, such as subscribing or loading files. Never waits."""

    @abstractmethod
    async def ping(self) -> None:
        """Raises `source_unavailable`, with the cause and the fix, unless the source answers."""

    @abstractmethod
    async def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Privileges:
    """`grant_script` makes a login that can only read."""

    can_write: bool
    grant_script: str = ""


class SqlSource(Source):
    @abstractmethod
    async def fetch(self, query: GovernedQuery, budget: Budget) -> Rows:
        """Runs one read, read-only in the engine, and stops it one row past the budget."""

    @abstractmethod
    async def catalog(self) -> Catalog:
        """Reads the engine's catalog afresh."""

    async def privileges(self) -> Privileges:
        return Privileges(can_write=False)

    async def admit_free_sql(self) -> None:
        """Raises `refused` where the engine cannot be trusted with a caller's own SQL."""

    async def write(self, query: GovernedQuery, deadline: float) -> int:
        """Commits one statement on a writable source, with no retry, and gives the rows changed.

        Raises `OutcomeUnknownError` if the statement may have been committed.
        """
        raise NotImplementedError


class OutcomeUnknownError(Exception):
    """A write was sent and no answer came. A `GateError` from a write means that it did not happen."""


@dataclass(frozen=True, slots=True)
class LiveReading:
    """`time` is None when the age is unknown. `value` is None when the payload held no number."""

    asset: str
    metric: str
    value: float | None
    time: datetime | None
    max_age: timedelta
    unit: str | None = None
    quality: Literal["good", "uncertain", "bad"] = "good"


class LiveSource(Source):
    """Serves the entries of `plant.live` that name it."""

    @abstractmethod
    async def latest(self, assets: Collection[str]) -> list[LiveReading]:
        """The newest reading of each metric of these assets."""

    @abstractmethod
    async def assets(self) -> list[str]:
        """The ids of the assets heard from so far."""
