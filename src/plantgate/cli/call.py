import asyncio
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from plantgate.cli.options import caller_options, config_option, pairs
from plantgate.config.load import load_config
from plantgate.core.answer import Reply
from plantgate.core.caller import Claim, Origin
from plantgate.core.errors import UnknownToolError
from plantgate.core.suggest import did_you_mean
from plantgate.observe.logs import start_logging
from plantgate.runtime import Runtime
from plantgate.tools.tool import Tool


@click.command("call")
@click.argument("tool", default="", metavar="TOOL")
@click.argument("arguments", nargs=-1, metavar="[NAME=VALUE]...")
@config_option
@caller_options
@click.option("--json", "as_json", is_flag=True, help="Print the answer as the model gets it.")
@click.option("--chart", type=click.Path(dir_okay=False, path_type=Path), help="Save get_telemetry's chart as a PNG.")
def command(
    tool: str,
    arguments: tuple[str, ...],
    config_file: Path,
    role: str | None,
    claims: dict[str, Claim],
    as_json: bool,
    chart: Path | None,
) -> None:
    """Call one tool through the gate, as an assistant would. With no TOOL, it names them and their arguments.

    \b
        plantgate call check_thresholds asset_id=TURBINE-04
        plantgate call get_telemetry asset_id=TURBINE-04 start=-7d --chart week.png
    """
    if chart and tool != "get_telemetry":
        raise click.UsageError("--chart goes with get_telemetry.")
    values = dict(pairs(arguments)) | ({"chart": "true"} if chart else {})
    start_logging(calls=False)
    with redirect_stdout(sys.stderr):  # A print in a procedure must not spoil the answer.
        reply = asyncio.run(_call(config_file, role, claims, tool, values))
    if as_json:
        click.echo(reply.json)
    else:
        from plantgate.cli.answers import show

        show(reply.title, reply.body, is_error=reply.error is not None)
    if reply.error:
        raise SystemExit(1)
    if chart:
        if reply.png is None:
            raise click.ClickException("There is nothing to chart. Give a range that holds readings, as in start=-24h.")
        chart.write_bytes(reply.png)
        click.echo(f"Saved the chart to {chart}.", err=True)


async def _call(file: Path, role: str | None, claims: dict[str, Claim], tool: str, values: dict[str, str]) -> Reply:
    async with Runtime(load_config(file)) as runtime:
        caller = runtime.local_caller(role, claims)
        known = runtime.gate.tools(caller)
        if not tool:
            raise click.UsageError("\n  ".join(["Name a tool. This caller has:", *map(_usage, known.values())]))
        try:
            return await runtime.gate.call(Origin(caller, "cli"), tool, values)
        except UnknownToolError as error:
            fix = did_you_mean(tool, known, f"This caller has: {', '.join(known) or 'no tools'}.")
            raise UnknownToolError(f"{error} {fix}") from None


def _usage(tool: Tool) -> str:
    arguments = (f"{name}=" if each.is_required else f"[{name}=]" for name, each in tool.parameters.items())
    return " ".join([tool.name, *arguments])
