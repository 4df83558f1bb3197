"""`plantgate init`"""

import asyncio
import os
import sys
from pathlib import Path
from typing import get_args

import click
from rich.text import Text
from tzlocal import get_localzone_name

from plantgate.cli.hints import command_line
from plantgate.cli.terminal import console, say
from plantgate.config.settings import Config
from plantgate.config.targets import validated
from plantgate.core.errors import SetupError
from plantgate.core.text import printable
from plantgate.onboarding.draft import Doubt, Draft, draft_for
from plantgate.onboarding.entries import Entry, Part
from plantgate.onboarding.write import config_text, stored_in_utc

_MOST_NAMES = 8


@click.command("init")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="plantgate.yaml",
    show_default=True,
    help="The file to write. It must not exist.",
)
@click.option("--timezone", metavar="ZONE", help="The zone that the data was recorded in. Default: this computer's.")
@click.option("--time-format", metavar="FORMAT", help="How dates are spelled where a file leaves it open: %d/%m/%Y.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where a file leaves it open.")
def command(
    targets: tuple[str, ...], output: Path, timezone: str | None, time_format: str | None, decimal: str | None
) -> None:
    """Write a config from your own data.

    TARGET is a database URL, a SQLite or DuckDB file, data files, or their folder.
    """
    if output.exists() or output.is_symlink():
        raise SetupError(f"{output} exists, and init never overwrites a file. Name another with --output.")
    zone = str(validated({"timezone": timezone}).zone) if timezone else _local_zone()
    folder = output.resolve().parent
    given = {option: value for option, value in {"time_format": time_format, "decimal": decimal}.items() if value}
    draft = asyncio.run(draft_for(targets, folder / Config.model_fields["state"].default, given, _Questions().ask))
    folder.mkdir(parents=True, exist_ok=True)
    with output.open("x", encoding="utf-8") as file:
        file.write(config_text(draft, zone, timezone is None, folder))
    _report(draft, output, zone, timezone is None)


def _local_zone() -> str:
    try:
        return str(validated({"timezone": get_localzone_name()}).zone)
    except (LookupError, ValueError, SetupError):
        return "UTC"


def _on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


class _Questions:
    """Asks about each kind of doubt once, since files that are set up together come from one place."""

    def __init__(self) -> None:
        self._answers: dict[tuple[str, ...], str] = {}

    def ask(self, doubt: Doubt) -> str:
        if not _on_terminal():
            flag = "--" + doubt.option.replace("_", "-")
            ways = [f'  {flag} "{value}"   ({meaning})' for meaning, value in doubt.choices.items()]
            again = f"Nothing was written. To set its `{doubt.option}`, run the command again with one of:"
            raise SetupError("\n".join([doubt.cause, again, *ways]))
        meanings = tuple(doubt.choices)
        if meanings not in self._answers:
            click.echo(printable(doubt.cause), err=True)
            question = " or ".join(f"{meaning} ({number})" for number, meaning in enumerate(meanings, 1)).capitalize()
            self._answers[meanings] = meanings[click.prompt(question, type=click.IntRange(1, 2), err=True) - 1]
        return doubt.choices[self._answers[meanings]]


def _report(draft: Draft, output: Path, zone: str, guessed_zone: bool) -> None:
    terminal = console()

    def section(title: str, lines: list[str], style: str = "") -> None:
        if lines:
            terminal.print(f"\n{title}", style="bold")
        for line in lines:
            say(terminal, line, style, indent=2)

    terminal.print(Text.assemble("Wrote ", (printable(str(output)), "bold"), "."))
    entries = sorted(draft.entries, key=lambda entry: get_args(Part).index(entry.part))
    mapped = [entry for entry in entries if not entry.united]
    width = max((len(entry.table.label) for entry in mapped), default=0)
    found = [f"{entry.part:<10}  {entry.table.label:<{width}}  {_summary(entry)}".rstrip() for entry in mapped]
    if others := [table.label for table in draft.tables if not any(entry.table is table for entry in entries)]:
        found.append(f"{'SQL only':<10}  {_some(others)}")
    section("Found", found)

    guesses = draft.guesses + [
        guess if entry.united else f"{entry.table.label}: {guess}" for entry in entries for guess in entry.guesses
    ]
    guesses += [
        f"{name}: Its times are in UTC, as their names say." for name in draft.sources if stored_in_utc(draft, name)
    ]
    if guessed_zone:
        guesses.insert(0, f"The time zone is {zone}, as on this computer. Times stored without one are read in it.")
    section("Guessed (correct the file where this is wrong)", guesses)
    section("Noticed", draft.warnings, "yellow")

    config = [] if output == Path("plantgate.yaml") else ["-c", str(output)]
    unset = [variable for variable in draft.passwords.values() if variable not in os.environ]
    section("The password was not written", [f"Set {variable} to it before you go on." for variable in unset], "yellow")
    steps = (["check"], ["call", *_first_question(entries)], ["install", "claude-desktop"])
    terminal.print("\nNext", style="bold")
    for step in steps:
        terminal.print(f"  {printable(command_line(*step, *config))}", style="cyan", soft_wrap=True)


def _summary(entry: Entry) -> str:
    rows = entry.table.table.row_estimate
    about = "" if entry.table.table.kind == "file" else "about "
    facts = [f"{about}{rows:,} row{'' if rows == 1 else 's'}"] if rows else []
    if entry.part == "telemetry":
        names = [name for name in entry.selected if name not in ("asset", "time", "unit", "quality")]
        metrics = [f"{name} ({entry.units[name]})" if name in entry.units else name for name in names]
        facts.append("one reading a row" if "metric" in names else _some(metrics, 4))
    return "; ".join(facts)


def _some(names: list[str], most: int = _MOST_NAMES) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _first_question(entries: list[Entry]) -> list[str]:
    for entry in entries:
        if entry.part == "telemetry":
            assets = entry.table.values(entry.columns["asset"]) if "asset" in entry.columns else [entry.only_asset]
            if assets:
                return ["get_telemetry", f"asset_id={assets[0]}"]
    return ["find_incidents" if any(entry.part == "incidents" for entry in entries) else "list_tables"]
