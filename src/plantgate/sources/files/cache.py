"""Loaded tables on disk, shared by every process that uses the config.

A load is named after its files' sizes and times. It is built aside and renamed into place, so that a reader sees a
whole one or none.
"""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from plantgate.core.catalog import Column
from plantgate.core.paths import matching
from plantgate.sources.files.options import Options

# Raise this whenever the same files would load differently.
_VERSION = 6
_UNUSED_SECONDS = 30 * 86400


@dataclass(frozen=True, slots=True)
class FileState:
    path: str
    size: int
    modified_ns: int
    changed_ns: int


@dataclass(frozen=True, slots=True)
class Loaded:
    database: str
    columns: tuple[Column, ...]
    rows: int
    notes: tuple[str, ...]
    remarks: tuple[str, ...]


def find_files(pattern: Path) -> tuple[FileState, ...]:
    states = []
    for path in matching(pattern):
        with suppress(OSError):
            found = path.stat()
            states.append(FileState(str(path), found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return tuple(states)


class Cache:
    """The loads of one path with one set of options."""

    def __init__(self, folder: Path, pattern: Path, options: Options) -> None:
        self.folder = folder / "files" / _digest(str(pattern), options)

    def database(self, *version: object) -> Path:
        return self.folder / f"{_digest(_VERSION, *version)}.duckdb"


def recall(database: Path) -> Loaded | None:
    try:
        facts = orjson.loads(database.with_suffix(".json").read_bytes())
        if facts["bytes"] != database.stat().st_size:
            return None
    except (OSError, orjson.JSONDecodeError):
        return None
    with suppress(OSError):
        os.utime(database.parent)
    columns = tuple(Column(**column) for column in facts["columns"])
    return Loaded(str(database), columns, facts["rows"], tuple(facts["notes"]), tuple(facts["remarks"]))


def publish(built: Path, loaded: Loaded) -> None:
    """Call with the folder's lock held. Older loads go, unless Windows finds them still open."""
    database = Path(loaded.database)
    facts = asdict(loaded) | {"bytes": built.stat().st_size}
    built.replace(database)
    database.with_suffix(".json").write_bytes(orjson.dumps(facts))
    for older in (*database.parent.glob("*.duckdb"), *database.parent.glob("*.json")):
        if older.stem != database.stem:
            with suppress(OSError):
                older.unlink()
    # Those of paths and options that no config has named for a long time.
    for folder in database.parent.parent.iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
