"""What passes between the server and a DuckDB process."""

import os
from dataclasses import dataclass
from typing import NamedTuple

# DuckDB spills sorts and joins to disk at ENGINE_MEMORY. It does not count single values, so a process
# that grows past PROCESS_MEMORY all the same is ended.
ENGINE_MEMORY = 1 << 30
PROCESS_MEMORY = 2 << 30
# Each thread needs its share of ENGINE_MEMORY.
THREADS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True, slots=True)
class Layout:
    """What a query sees: either one `database` file, or the `loaded` file of each table name."""

    zone: str
    functions: tuple[str, ...]
    database: str | None = None
    loaded: tuple[tuple[str, str], ...] = ()


class Job(NamedTuple):
    """The function is named and not passed, so that the server never imports it."""

    module: str
    function: str
    arguments: tuple[object, ...] = ()
