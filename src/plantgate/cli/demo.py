import asyncio
from pathlib import Path

import click
from rich.text import Text

from plantgate.cli.answers import sparkline
from plantgate.cli.hints import command_line
from plantgate.cli.terminal import console, say
from plantgate.config.load import load_config
from plantgate.core.errors import SetupError
from plantgate.demo.build import build_plant
from plantgate.demo.tour import tour


@click.command("demo")
@click.argument("folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default="plantgate-demo")
def command(folder: Path) -> None:
    """Build a sample plant in DIR and ask it the headline questions through a real MCP client."""
    config = build_plant(folder)
    load_config(config)  # An edited config's error is clearer here than from inside the server.
    terminal = console()
    say(terminal, f"A sample plant is in {folder}: two wind farms, a month of readings, four incidents.")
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
            terminal.print("  " + sparkline(stop.series, terminal.width - 2), style="cyan")
        for line in stop.lines:
            say(terminal, line.lstrip(), indent=2 + len(line) - len(line.lstrip()))


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
