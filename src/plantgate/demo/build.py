"""Writes the sample plant into a folder."""

import csv
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from plantgate.core.errors import SetupError
from plantgate.demo import story

_SEED = 2041
_REPLAYED_DAYS = 3650
_COPIED = ("procedures.py", "troubleshooting.md", "plantgate.yaml")
_MADE = ("plant.db", "deployments.csv")


def build_plant(folder: Path, now: datetime | None = None) -> Path:
    """Gives the config's path. A sample plant that is already there is kept, edits and all."""
    present = [name for name in (*_MADE, *_COPIED) if (folder / name).exists()]
    if 0 < len(present) < len(_MADE + _COPIED):
        raise SetupError(f"{folder} already holds {present[0]}, which the demo would overwrite. Name a new folder.")
    if not present:
        folder.mkdir(parents=True, exist_ok=True)
        # Built aside, so that an interrupted run leaves no half plant behind.
        with TemporaryDirectory(dir=folder) as aside:
            _write(Path(aside), (now or datetime.now(UTC)).replace(tzinfo=None, second=0, microsecond=0))
            for name in (*_MADE, *_COPIED):
                (Path(aside) / name).rename(folder / name)
    return folder / "plantgate.yaml"


def _write(folder: Path, now: datetime) -> None:
    now -= timedelta(minutes=now.minute) % story.STEP
    shipped = files("plantgate.demo") / "files"
    random = Random(_SEED)
    tables: dict[str, Iterable[story.Row]] = {
        "equipment": story.equipment(),
        "alarm_limits": story.alarm_limits(),
        "calibration": story.calibration(random),
        "users": story.users(now, random),
        "incidents": story.incidents(now),
        "incident_events": story.incident_events(now, random),
        "recorded_readings": story.readings(now, random),
        "replay_days": ((day, now - timedelta(days=1)) for day in range(1, _REPLAYED_DAYS)),
    }
    with closing(sqlite3.connect(folder / "plant.db")) as database, database:
        database.executescript((shipped / "schema.sql").read_text("utf-8"))
        for table, rows in tables.items():
            stored = [[str(value) if isinstance(value, datetime) else value for value in row] for row in rows]
            database.executemany(f"insert into {table} values ({', '.join('?' * len(stored[0]))})", stored)
        database.execute("analyze")
    with (folder / "deployments.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "tag", "deployed_at", "kind", "summary"), *story.deployments(now)])
    for name in _COPIED:
        (folder / name).write_bytes((shipped / name).read_bytes())
