import sys
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

import click
import orjson
from click.core import ParameterSource

from plantgate.cli.grid import Grid
from plantgate.cli.options import config_option
from plantgate.cli.terminal import console
from plantgate.config.load import load_config
from plantgate.config.targets import config_of
from plantgate.core.suggest import did_you_mean
from plantgate.core.text import printable
from plantgate.plant.times import parse_range
from plantgate.store.audit import read_records

_SHOWN_BY_DEFAULT = 50
_MOST_NAMED = 12
_COLUMNS = ("time", "caller", "role", "tool", "outcome", "count", "ms", "rows", "step", "target")


@click.command("audit")
@config_option
@click.option(
    "--file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Instead of the config's trail."
)
@click.option("--caller", help="Such as key:acme-bot, or just acme-bot.")
@click.option("--tool", help="Only the calls of this tool.")
@click.option("--outcome", help="ok, or an error code.")
@click.option("--since", metavar="TIME", help="Such as -24h, yesterday or 2026-03-01.")
@click.option("--until", metavar="TIME", help="Only the calls before this.")
@click.option("--last", type=click.IntRange(1), help=f"Only the newest N. A table shows {_SHOWN_BY_DEFAULT}.")
@click.option("--json", "as_json", is_flag=True, help="Print one record a line.")
def command(
    config_file: Path,
    file: Path | None,
    caller: str | None,
    tool: str | None,
    outcome: str | None,
    since: str | None,
    until: str | None,
    last: int | None,
    as_json: bool,
) -> None:
    """Read the audit trail, oldest first."""
    zone: tzinfo = UTC
    named = click.get_current_context().get_parameter_source("config_file") is ParameterSource.COMMANDLINE
    if file is None and not named and not config_file.exists() and (shared := config_of({}).audit).exists():
        click.echo(f"There is no {config_file} here, so this is the trail of servers with no config.", err=True)
        file = shared
    if file is None:
        config = load_config(config_file)
        file, zone = config.audit, config.zone
    span = parse_range(since, until, zone, datetime.now(UTC))
    damaged: list[str] = []
    records: Iterable[dict[str, Any]] = (
        record
        for record in read_records(file, damaged)
        if tool in (None, record.get("tool"))
        and outcome in (None, record.get("outcome"))
        and (caller is None or _is(caller, str(record.get("caller"))))
        and (span is None or datetime.fromisoformat(record["time"]) in span)
    )
    if as_json:
        for record in deque(records, last) if last else records:
            sys.stdout.buffer.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    elif numbered := deque(enumerate(records, 1), last or _SHOWN_BY_DEFAULT):
        _show(numbered, zone)
    else:
        click.echo("No records match.")
        _name_unknown_values(file, caller=caller, tool=tool, outcome=outcome)
    for place in damaged:
        click.echo(f"Skipped a torn record at {place}, left by a crash or a full disk.", err=True)


def _is(typed: str, recorded: str) -> bool:
    return typed in (recorded, recorded.partition(":")[2])


def _name_unknown_values(file: Path, **filters: str | None) -> None:
    """`--outcome error` matches nothing, which must not be taken for a trail with no errors."""
    for key, value in filters.items():
        known = sorted({str(record.get(key)) for record in read_records(file)}) if value else []
        if value and known and not any(_is(value, each) for each in known):
            has = f"The trail has: {', '.join(known[:_MOST_NAMED])}{', ...' * (len(known) > _MOST_NAMED)}."
            click.echo(printable(f"No record has the {key} {value}. {did_you_mean(value, known, has)}"))


def _show(numbered: deque[tuple[int, dict[str, Any]]], zone: tzinfo) -> None:
    records = [
        record
        | {
            "time": f"{datetime.fromisoformat(record['time']).astimezone(zone):%Y-%m-%d %H:%M:%S}",
            "ms": round(record.get("duration_ms") or 0),
        }
        for _, record in numbered
    ]
    columns = [name for name in _COLUMNS if any(record.get(name) is not None for record in records)]
    terminal = console()
    terminal.print(Grid(columns, ([record.get(name) for name in columns] for record in records)))
    total = numbered[-1][0]
    part = f"The last {len(records):,} of {total:,} records. " if total > len(records) else ""
    terminal.print(f"{part}Times are in {zone}.", style="dim")
