"""A draft as the text of a config file."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from textwrap import indent
from typing import Any, get_args
from urllib.parse import quote, unquote

from plantgate.config.targets import TLS_KEYS
from plantgate.core.text import printable
from plantgate.onboarding.draft import Draft
from plantgate.onboarding.entries import Entry, Part
from plantgate.sources.files.names import words

_WIDTH = 116
_LISTS = ("telemetry", "events")
_YIELDS = {
    "assets": "id; optional name, parent, alias",
    "thresholds": "asset, metric; low and/or high; optional unit",
    "telemetry": "asset, time, then metric and value, or one column for each metric",
    "incidents": "id, opened; optional title, asset, closed",
    "events": "id, time, message, and incident or asset",
}


def config_text(draft: Draft, zone: str, guessed_zone: bool, folder: Path) -> str:
    lines = ["# Written by `plantgate init`. After a change, run `plantgate check`.", ""]
    lines += ["# The zone of answers, and of times that are stored without one."]
    lines += ["# Guessed: it is this computer's. A source can have its own `timezone`."] * guessed_zone
    lines += [f"timezone: {_scalar(zone)}", "", "sources:"]
    for name, source in draft.sources.items():
        lines += [f"  {_scalar(name)}:", *(f"    {line}" for line in _source(draft, name, source, folder))]
    if not draft.entries:
        lines += [
            "",
            "# No readings, assets or incidents were recognised. The tables can be listed and queried as they are.",
        ]
        return "\n".join([*lines, ""])

    lines += ["", "# Each entry is one SELECT that gives your columns the agreed names.", "plant:"]
    if not any(entry.part == "assets" for entry in draft.entries):
        lines += ["  # No table lists the assets, so they are the ones that the other entries mention."]
    for part in get_args(Part):
        entries = [entry for entry in draft.entries if entry.part == part]
        lines += [f"  {part}:   # {_YIELDS[part]}"] * bool(entries)
        for entry in entries:
            lines += [f"    # {printable(guess)}" for guess in entry.guesses]
            text = "\n".join(_entry(entry))
            lines += ["    - " + indent(text, " " * 6).lstrip() if part in _LISTS else indent(text, " " * 4)]
    return "\n".join([*lines, ""])


def stored_in_utc(draft: Draft, source: str) -> bool:
    """Whether the names of all the source's mapped times say so."""
    entries = (entry for entry in draft.entries if entry.table.source.name == source)
    times = [entry.columns[name] for entry in entries for name in ("time", "opened") if name in entry.columns]
    return bool(times) and all("utc" in words(column.name) for column in times)


def _source(draft: Draft, name: str, source: Mapping[str, Any], folder: Path) -> Iterator[str]:
    if url := source.get("url"):
        if file := re.fullmatch(r"(sqlite|duckdb):///([^?]*)", url):
            url = f"{file[1]}:///{quote(_relative(unquote(file[2]), folder), safe='/: ')}"
        yield f"url: {_scalar(_unexpanded(url))}"
    if variable := draft.passwords.get(name):
        yield f"password: ${{{variable}}}   # or ${{keyring:{name}}}, after: plantgate secret {name}"
    for key in filter(source.__contains__, TLS_KEYS):
        yield f"{key}: {_scalar(source[key] if key == 'tls' else _unexpanded(_relative(source[key], folder)))}"
    if stored_in_utc(draft, name):
        yield "timezone: UTC   # as its columns' names say"
    if tables := source.get("files"):
        yield "files:"
        for table, settings in tables.items():
            written = {
                key: _unexpanded(value)
                for key, value in (settings | {"path": _relative(settings["path"], folder)}).items()
            }
            yield f"  {_scalar(table)}: {_scalar(written['path']) if len(written) == 1 else _flow(written)}"


def _entry(entry: Entry) -> Iterator[str]:
    yield f"source: {_scalar(entry.table.source.name)}"
    sql = entry.sql
    if not sql.isprintable():
        yield f"sql: {json.dumps(sql)}"
    elif len(sql) < _WIDTH - 12 and not re.search(r": | #|:$", sql):
        yield f"sql: {sql}"
    else:
        yield "sql: >-"
        yield from (f"  {line}" for line in _folded(sql))
    yield from (f"{key}: {value}" for key, value in entry.settings.items())
    if entry.units:
        yield from _folded(f"units: {_flow(entry.units)}", "  ")


def _folded(text: str, hang: str = "") -> Iterator[str]:
    """Breaks only at a single space, which YAML reads back as that space."""
    line, *pieces = re.split(r"(?<=,) (?! )|(?<! ) (?=(?:union|from) )", text)
    for piece in pieces:
        if len(line) + len(piece) > _WIDTH - 10:
            yield line
            line = hang + piece
        else:
            line += f" {piece}"
    yield line


def _relative(path: str, folder: Path) -> str:
    """Relative where the data is near the config, so that the two can move together."""
    absolute = Path(os.path.normpath(Path(path).absolute()))
    near = absolute.is_relative_to(folder.parent) and folder.parent != Path(folder.anchor)
    return Path(os.path.relpath(absolute, folder) if near or absolute.is_relative_to(folder) else absolute).as_posix()


def _unexpanded(text: str) -> str:
    return text.replace("${", "$${")


def _flow(values: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{_scalar(key)}: {_scalar(value)}" for key, value in values.items()) + "}"


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"([^\W\d]|/|°|\.\./)[\w./*°-]*", text) and text.lower() not in ("true", "false", "null")
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
