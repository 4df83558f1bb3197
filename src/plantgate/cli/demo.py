import asyncio
from pathlib import Path

import click
from rich.padding import Padding
from rich.text import Text

from plantgate.cli.answers import sparkline
from plantgate.cli.hints import command_line
from plantgate.cli.terminal import console
from plantgate.config.load import load_config
from plantgate.core.errors import SetupError
from plantgate.core.text import printable
from plantgate.demo.build import build_plant
from plantgate.demo.tour import tour


@click.command("demo")
@click.argument("folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default="plantgate-demo")
def command(folder: Path) -> None:
    """Build a sample plant in DIR and ask it the headline questions through a real MCP client."""
    config = build_plant(folder)
    load_config(config)  # An edited config's error is clearer here than from inside the server.
    terminal = console()
    terminal.print(f"A sample plant is in {folder}: two wind farms, a month of readings, four incidents.")
    try:
        asyncio.run(_show_tour(config))
    except* SetupError as errors:
        raise _first(errors) from None
    terminal.print("\nNext", style="bold")
    for purpose, *words in (
        ("Attach an assistant (or claude-code, cursor, vscode)", "install", "claude-desktop"),
        ("Ask from the command line", "call", "check_thresholds"),
        ("Decide the pending actions", "approvals"),
        ("See that every call was recorded", "audit"),
    ):
        line = command_line(*words, "-c", str(config))
        terminal.print(Text.assemble(f"  {purpose}:\n    ", (line, "cyan")), soft_wrap=True)


async def _show_tour(config: Path) -> None:
    terminal = console()
    async for stop in tour(config):
        terminal.print(Text.assemble("\n", (stop.question, "bold"), (f"  [{stop.tools}]", "dim")))
        if stop.series:
            terminal.print("  " + sparkline(stop.series), style="cyan")
        for line in stop.lines:
            terminal.print(Padding.indent(printable(line), 2))


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
