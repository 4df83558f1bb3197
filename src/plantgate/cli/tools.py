import json
import sys
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import click

from plantgate.api import Plantgate
from plantgate.cli.options import caller_options, config_option
from plantgate.core.caller import Claim
from plantgate.core.errors import SetupError
from plantgate.core.text import printable
from plantgate.tools.compatibility import changes
from plantgate.tools.definitions import Format


@click.command("tools")
@config_option
@caller_options
@click.option("--format", "style", type=click.Choice(get_args(Format)), default="mcp", show_default=True)
@click.option("--check", "saved", type=click.Path(path_type=Path), metavar="FILE", help="Compare with a saved copy.")
def command(config_file: Path, role: str | None, claims: dict[str, Claim], style: Format, saved: Path | None) -> None:
    """Print the tool definitions as JSON.

    Save them with `plantgate tools > tools.json`. Later, `--check tools.json` exits 1 if a change
    would break a program that was written against that copy.
    """
    with redirect_stdout(sys.stderr):  # A print in a module must not spoil the JSON.
        gate = Plantgate(config_file, role=role, claims=claims)
    if saved:
        _check(saved, gate.tools())
    else:
        tools = gate.tools(style)
        click.echo(json.dumps(_versions() | {"tools": tools} if style == "mcp" else tools, indent=2))


def _versions() -> dict[str, Any]:
    from mcp_types.version import LATEST_PROTOCOL_VERSION

    return {"protocol_version": LATEST_PROTOCOL_VERSION, "sdk_version": version("mcp")}


def _check(file: Path, current: list[dict[str, Any]]) -> None:
    try:
        saved = json.loads(file.read_bytes())
        found = list(changes(map(_in_mcp_shape, saved if isinstance(saved, list) else saved["tools"]), current))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise SetupError(f"{file} is not a saved copy of the tools. Make one with: plantgate tools > {file}") from None
    for key, now in _versions().items():
        if isinstance(saved, dict) and saved.get(key) != now:
            click.echo(printable(f"harmless  {key} was {saved.get(key)} and is {now}"))
    for change in sorted(found, key=lambda change: change.breaking):
        label = click.style("BREAKING", fg="red") if change.breaking else "harmless"
        click.echo(f"{label}  {printable(change.place)}: {printable(change.what)}")
    breaking = sum(change.breaking for change in found)
    click.echo(f"{breaking} breaking and {len(found) - breaking} harmless changes since {file}.")
    if breaking:
        raise SystemExit(1)


def _in_mcp_shape(tool: dict[str, Any]) -> dict[str, Any]:
    tool = tool.get("function", tool)
    return {"inputSchema": tool.get("parameters") or tool.get("input_schema"), **tool}
