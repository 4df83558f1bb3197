"""One table of a `files` source, kept in step with its files."""

import asyncio
import os
import time
from datetime import UTC, datetime
from pathlib import Path

from plantgate.config.files import FileTable
from plantgate.core.errors import Code, GateError
from plantgate.sources.files.cache import Cache, FileState, Loaded, find_files, recall
from plantgate.sources.files.ending import ends_mid_number
from plantgate.sources.files.loader import Loader
from plantgate.sources.files.options import Options

# How long a call waits for a changed file before it is answered from the load before, and told so.
RELOAD_PATIENCE_SECONDS = 5
# Waiting is no use for files of this size whose last load took longer than that.
_LARGE_BYTES = 20_000_000
# A file that grew this recently may end in the middle of a value: loggers write when their buffer is full.
_GROWING_SECONDS = 600
# Listing thousands of files, or a slow share, takes at most this part of the time.
_LISTING_SHARE = 0.05
_QUICK_LISTING_SECONDS = 0.05

Version = tuple[tuple[FileState, ...], tuple[str, ...]]


class LoadedTable:
    """Has neither `loaded` nor `problem` before its first load, and while a load that was removed is made again."""

    def __init__(self, name: str, settings: FileTable, cache_folder: Path, loader: Loader) -> None:
        self.name = name
        self.loaded: Loaded | None = None
        self.problem: GateError | None = None
        self.closed = False
        self._pattern = Path(os.path.normpath(settings.path.absolute()))
        self._options = Options(**settings.model_dump(exclude={"path"}))
        self._cache = Cache(cache_folder.absolute(), self._pattern, self._options)
        self._loader = loader
        self._loading: asyncio.Task[None] | None = None
        self._seen: Version | None = None
        self._settled: Version | None = None
        self._settled_at = datetime.now(UTC)
        self._next_listing = 0.0
        self._slow = False

    @property
    def notes(self) -> tuple[str, ...]:
        notes = self.loaded.notes if self.loaded else ()
        if self._loading and self._seen != self._settled:
            since = self._settled_at.isoformat(timespec="seconds")
            return (f"Its files have changed and are being loaded again. These rows are as of {since}.", *notes)
        return notes

    async def refresh(self) -> None:
        """Cancelling this leaves the load running, for the next call to find done."""
        wanted = await self._look()
        give_up = time.monotonic() + (
            0 if self._slow and sum(file.size for file in wanted[0]) > _LARGE_BYTES else RELOAD_PATIENCE_SECONDS
        )
        # A load that was already running may be of older files. The one after it cannot be.
        for _ in range(2 if self._loading else 1):
            if self.closed or self._settled in (wanted, self._seen):
                return
            loading = self._loading = self._loading or asyncio.create_task(self._load())
            await asyncio.wait([loading], timeout=max(give_up - time.monotonic(), 0) if self.loaded else None)
            if loading.done() and not loading.cancelled():
                loading.result()

    async def close(self) -> None:
        self.closed = True
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])

    async def _look(self) -> Version:
        if self._seen is None or time.monotonic() >= self._next_listing:
            loaded = self.loaded
            version, cached = await asyncio.to_thread(self._list, loaded)
            if not cached and loaded is self.loaded:
                self.loaded = self._settled = None
            self._seen = version
        return self._seen

    def _list(self, loaded: Loaded | None) -> tuple[Version, bool]:
        started = time.monotonic()
        files = find_files(self._pattern)
        if len(files) > 1 and (took := time.monotonic() - started) > _QUICK_LISTING_SECONDS:
            self._next_listing = started + took / _LISTING_SHARE
        # Another process removes a load when it has made a newer one, and a person may empty the cache.
        return (files, self._growing(files)), loaded is None or Path(loaded.database).exists()

    def _growing(self, files: tuple[FileState, ...]) -> tuple[str, ...]:
        before, growing = self._seen or ((), ())
        sizes = {file.path: file.size for file in before}
        recent = (file for file in files if 0 <= time.time() - file.modified_ns / 1e9 < _GROWING_SECONDS)
        return tuple(
            file.path
            for file in recent
            if file.path in growing or file.size > sizes.get(file.path, file.size) or ends_mid_number(file)
        )

    async def _load(self) -> None:
        assert self._seen
        version, started = self._seen, datetime.now(UTC)
        try:
            self.loaded, self.problem = await self._recall_or_load(*version), None
            self._settled, self._settled_at = version, started
        except GateError as error:
            message = f"Table {self.name} cannot be read. {error.message}"
            self.loaded, self.problem = None, GateError(Code.SOURCE_UNAVAILABLE, message, error.hint, **error.details)
            # A full disk or a locked file may mend itself, so the next call tries again.
            self._settled = None if error.code == Code.SOURCE_UNAVAILABLE else version
        finally:
            self._loading = None

    async def _recall_or_load(self, files: tuple[FileState, ...], growing: tuple[str, ...]) -> Loaded:
        if not files:
            raise GateError(Code.NOT_FOUND, f"No file matches {self._pattern}.", "Correct the table's `path`.")
        database = self._cache.database(files, growing)
        loaded = await asyncio.to_thread(recall, database)
        if loaded is None:
            paths = [Path(file.path) for file in files]
            started = time.monotonic()
            loaded = await self._loader.load(self.name, paths, growing, self._options, database)
            self._slow = time.monotonic() - started > RELOAD_PATIENCE_SECONDS
        return loaded
