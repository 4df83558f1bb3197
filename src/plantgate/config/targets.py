"""The config for what was named on the command line: a config file, or the data itself."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from platformdirs import user_state_path
from pydantic import ValidationError

from plantgate.config.load import load_config
from plantgate.config.settings import Config
from plantgate.config.sources import DIALECT_OF_ENGINE, ENGINE_OF_SCHEME
from plantgate.core.errors import SetupError
from plantgate.core.paths import matching

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
DATA_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".jsonl", ".ndjson", *WORKBOOK_ENDINGS)
TLS_KEYS = ("tls", "tls_ca", "tls_cert", "tls_key")
_CONFIG_ENDINGS = (".yaml", ".yml")
_URL = re.compile(r"([A-Za-z][\w.+-]+)://")
# What differs between the exports of one table: a date, or a year and more.
_DATE_IN_NAME = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|\d\d[-_.]\d\d[-_.]\d\d)(?:[-_.T ]?\d+)*")


def config_for(targets: Sequence[str]) -> Config:
    """With no config file, the ledger, the audit trail and the cache go to the user's state folder."""
    targets = targets or ["plantgate.yaml"]
    if any(target.lower().endswith(_CONFIG_ENDINGS) for target in targets):
        if len(targets) > 1:
            raise SetupError("A config file is served alone. Add the other targets to its `sources`.")
        return load_config(Path(targets[0]))
    return config_of(sources_for(targets))


def config_of(sources: dict[str, dict[str, Any]], state: Path | None = None) -> Config:
    state = state or user_state_path("plantgate", appauthor=False)
    return validated({"sources": sources, "state": state, "audit": state / "audit.jsonl"})


def validated(document: dict[str, Any]) -> Config:
    """For settings that come from the command line, and so have no file and line to name."""
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise SetupError(" ".join(each["msg"].removeprefix("Value error, ") for each in error.errors())) from None


def sources_for(targets: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A `sources` section with absolute paths: one source for each database, and `files` for all data files."""
    sources: dict[str, dict[str, Any]] = {}
    data_files: list[Path] = []
    for target in targets:
        if url := _URL.match(target):
            sources[unused_name(_database_name(target, url[1]), {*sources, "files"})] = _source_at(target)
            continue
        for path in _expand(target):
            if scheme := _database_scheme(path):
                name = unused_name(path.stem, {*sources, "files"})
                sources[name] = {"url": f"{scheme}:///{quote(path.as_posix(), safe='/: ')}"}
            elif path not in data_files:
                data_files.append(path)
    if data_files:
        sources["files"] = {"files": _tables(data_files)}
    return sources


def unused_name(text: str, taken: Collection[str]) -> str:
    """`text` as a name that SQL needs no quotes for."""
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:50]
    if not name:
        name = f"data_{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:4]}" if text else "data"
    if name[0].isdigit():
        name = f"data_{name}"
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 2))) if each not in taken)


def _source_at(url: str) -> dict[str, Any]:
    """With no config to hold them, a source's TLS keys are given as options of its URL."""
    address, _, query = url.rpartition("?")
    options = [option.partition("=") for option in query.split("&")] if address else []
    keys = {key: unquote(value) for key, _, value in options if key in TLS_KEYS}
    if not keys:
        return {"url": url}
    rest = "&".join("".join(option) for option in options if option[0] not in keys)
    return {"url": f"{address}?{rest}" if rest else address, **keys}


def _database_name(url: str, scheme: str) -> str:
    if scheme in ENGINE_OF_SCHEME and ENGINE_OF_SCHEME[scheme] not in DIALECT_OF_ENGINE:
        raise SetupError(f"A {scheme}:// source needs a config file that says what to read from it.")
    # Only a plain last segment is trusted, because a malformed URL may hold its password anywhere.
    last = re.search(r"[^/]/([\w-]+)(?:\.\w+)?(?:\?[^@]*)?$|:///([\w-]+)(?:\.\w+)?$", url)
    return last[1] or last[2] if last else scheme


def _expand(target: str) -> list[Path]:
    path = Path(target).expanduser().absolute()
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in matching(path / "*") if file.suffix.lower() in DATA_ENDINGS or _database_scheme(file)]
        found = [file for file in found if not re.match(r"(?i)(readme|licen[sc]e|notice)\b", file.name)]
        problem = f"The folder {target} holds no data files ({', '.join(DATA_ENDINGS)})."
        if not found and any(inner.is_dir() for inner in path.iterdir()):
            raise SetupError(f'{problem} For the folders in it, name a pattern: "{Path(target) / "**" / "*.csv"}".')
    else:
        # Windows shells pass a pattern on as it was typed.
        found = matching(path)
        # It is not quoted back if it could be a connection string, with a password in it.
        is_path = not re.search("@|=|://", target)
        problem = f"No file matches {target}." if is_path else "A target is neither a file nor a URL."
    if found:
        return found
    raise SetupError(f"{problem} Name data files, their folder, a database file, or a URL: postgresql://user@host/db.")


def _database_scheme(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError:
        return None
    return "sqlite" if start == b"SQLite format 3\0" else "duckdb" if start[8:12] == b"DUCK" else None


def _tables(files: Sequence[Path]) -> dict[str, dict[str, Any]]:
    """One table a file, except that files whose names differ only in a date are one table, which later ones join."""
    series: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in files:
        series[file.with_name(_DATE_IN_NAME.sub("*", file.stem) + file.suffix)].append(file)
    tables: dict[str, dict[str, Any]] = {}
    for pattern, members in series.items():
        whole = len(members) > 1 and set(matching(pattern)) == set(members)
        for path in [pattern] if whole else members:
            sheets = _sheets(members[0] if whole else path)
            if len(sheets) > 1:
                for sheet in sheets:
                    tables[unused_name(sheet, tables)] = {"path": str(path), "sheet": sheet}
            else:
                tables[unused_name(path.stem.strip("*") or path.parent.name, tables)] = {"path": str(path)}
    return tables


def _sheets(path: Path) -> list[str]:
    if path.suffix.lower() not in WORKBOOK_ENDINGS:
        return []
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            return workbook.sheet_names
    except (CalamineError, OSError):
        # Loading it says what is wrong, and leaves the other tables working.
        return []
