"""What `plantgate init` finds out about its targets."""

import asyncio
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from plantgate.config.targets import config_of, sources_for
from plantgate.core.catalog import Table
from plantgate.core.errors import GateError, SetupError
from plantgate.core.secrets import remember_secret
from plantgate.onboarding import columns, telemetry
from plantgate.onboarding.entries import Entry
from plantgate.onboarding.recognise import recognise
from plantgate.onboarding.survey import Surveyed, key_of
from plantgate.sources.base import SqlSource
from plantgate.sources.files.names import names_a_time
from plantgate.sources.registry import Sources

_MOST_SAMPLED = 150
_SECRET_PARAMETERS = ("password", "pwd", "secret", "token")


@dataclass(frozen=True, slots=True)
class Doubt:
    """A file that can be read in two ways. `choices` gives the value of `option` for each."""

    cause: str
    option: str
    choices: Mapping[str, str]


@dataclass(slots=True)
class Draft:
    """`sources` holds no password. `passwords` names the environment variable that stands for each."""

    sources: dict[str, dict[str, Any]]
    passwords: dict[str, str] = field(default_factory=dict)
    tables: list[Surveyed] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


async def draft_for(
    targets: Sequence[str], state: Path, given: Mapping[str, str], ask: Callable[[Doubt], str]
) -> Draft:
    """`given` are file options from the command line. A table gets one only if it needs it."""
    draft = Draft(sources_for(targets))
    config_of(draft.sources)  # Refuses a malformed URL before anything is taken from it.
    secrets = _take_out_passwords(draft)
    if "files" in draft.sources:
        await _settle_files(draft, state, given, ask)
    opened = Sources(config_of({name: source | secrets.get(name, {}) for name, source in draft.sources.items()}, state))
    try:
        for name in draft.sources:
            await _survey(draft, opened[name])
        if not draft.tables:
            raise SetupError("\n".join(["No table can be read, so nothing was written.", *draft.warnings]))
        draft.entries = recognise([table for table in draft.tables if table.sample])
        for entry in draft.entries:
            if entry.part == "telemetry":
                await _refine(draft, entry)
    finally:
        await opened.close()
    return draft


async def _refine(draft: Draft, readings: Entry) -> None:
    await telemetry.leave_out_marks(readings)
    table = readings.table.table
    if table.kind == "file" and "*" in draft.sources["files"]["files"][table.name]["path"]:
        await telemetry.leave_out_repeats(readings)
    for limits in draft.entries:
        if limits.part == "thresholds":
            telemetry.take_names_from_limits(readings, limits)
            await telemetry.take_units_from_limits(readings, limits)


def _take_out_passwords(draft: Draft) -> dict[str, dict[str, str]]:
    secrets = {}
    for name, source in draft.sources.items():
        address = urlsplit(source.get("url", ""))
        if not address.netloc:
            continue
        parameters = parse_qsl(address.query, keep_blank_values=True)
        hidden = {key: value for key, value in parameters if any(word in key.lower() for word in _SECRET_PARAMETERS)}
        variable = _password_variable(name)
        password = unquote(address.password or "") or next(iter(hidden.values()), None) or os.environ.get(variable)
        if password:
            remember_secret(password)
            secrets[name], draft.passwords[name] = {"password": password}, variable
        user = f"{address.username}@" if address.username else ""
        query = urlencode([pair for pair in parameters if pair[0] not in hidden]) if hidden else address.query
        source["url"] = address._replace(netloc=user + address.netloc.rpartition("@")[2], query=query).geturl()
    return secrets


async def _settle_files(draft: Draft, state: Path, given: Mapping[str, str], ask: Callable[[Doubt], str]) -> None:
    """Gives each table the options that it needs, and leaves out those that cannot be read at all."""
    tables = draft.sources["files"]["files"]
    for name, settings in list(tables.items()):
        while True:
            problem, table = await _try_table(name, settings, state)
            notes = table.notes if table else ()
            wanted = [option for option in given if any(f"`{option}" in note for note in notes)]
            if problem and "option" in problem.details:
                wanted.append(str(problem.details["option"]))
            option = next((option for option in wanted if option not in settings), None)
            if option is None and table and "time_format" not in settings and _has_only_day_numbers(table):
                settings["time_format"] = "excel"
                draft.guesses.append(f"{name}: Its times are a spreadsheet's day numbers.")
                continue
            if option is None:
                break
            choices: Any = problem and problem.details.get("choices")
            settings[option] = given.get(option) or ask(Doubt(problem.message if problem else "", option, choices))
        if problem:
            draft.warnings.append(f"{problem.message} {problem.hint} It is left out.")
            del tables[name]
    if not tables:
        del draft.sources["files"]


def _has_only_day_numbers(table: Table) -> bool:
    """Beside a real time, a column such as `run time` more likely counts hours."""
    timed = any(column.type in ("timestamp", "timestamptz", "date") for column in table.columns)
    return not timed and any("`time_format: excel`" in note for note in table.notes)


async def _try_table(name: str, settings: dict[str, Any], state: Path) -> tuple[GateError | None, Table | None]:
    opened = Sources(config_of({"files": {"files": {name: settings}}}, state))
    source = opened["files"]
    assert isinstance(source, SqlSource)
    try:
        await source.ping()
        return None, (await source.catalog()).tables[0]
    except GateError as error:
        return error, None
    finally:
        await opened.close()


async def _survey(draft: Draft, source: object) -> None:
    assert isinstance(source, SqlSource)
    try:
        catalog = await source.catalog()
    except GateError as error:
        raise SetupError(_without_a_config(error, source.name)) from None
    if not catalog.tables:
        draft.warnings.append(f"The login sees no tables in {source.name}. Check the database's name and the grants.")
    homes = {
        table.name: schema for schema in catalog.search_path[::-1] for table in catalog.tables if table.schema == schema
    }
    tables = [Surveyed(source, table, homes.get(table.name) == table.schema) for table in catalog.tables]
    draft.tables += tables
    draft.warnings += [f"{table.label}: {note}" for table in tables for note in table.table.notes]
    likely = sorted(filter(_may_be_mapped, tables), key=lambda table: not table.find(columns.ASSET))
    if len(likely) > _MOST_SAMPLED:
        draft.warnings.append(f"Of {len(likely):,} likely tables in {source.name}, {_MOST_SAMPLED} were looked at.")
    turns = asyncio.Semaphore(2)

    async def sample(table: Surveyed) -> None:
        async with turns:
            try:
                await table.take_sample()
            except GateError as error:
                draft.warnings.append(f"{table.label} is not mapped. {error.message}")

    await asyncio.gather(*map(sample, likely[:_MOST_SAMPLED]))


def _without_a_config(error: GateError, source: str) -> str:
    """A source's errors name keys of the config, and there is none yet."""
    lines = [f"{error.message} {error.hint}"]
    if "`password`" in error.hint:
        lines.append(f"For init, name the user in the URL, and set {_password_variable(source)} to the password.")
    if "tls" in error.hint:
        lines.append("For init, a TLS key goes at the end of the URL, as in ?tls_ca=plant-ca.pem.")
    return "\n".join(lines)


def _password_variable(source: str) -> str:
    return f"{source.upper()}_PASSWORD"


def _may_be_mapped(table: Surveyed) -> bool:
    timed = any(
        table.is_stamp(column) or names_a_time(column.name) or key_of(column.name) in ("t", "epoch", *columns.TIME)
        for column in table.table.columns
    )
    return (
        timed
        or table.named(*columns.THINGS)
        or any(column.references for column in table.table.columns)
        or bool(table.find(columns.ASSET))
    )
