import asyncio
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

import click
from rich.text import Text

from plantgate.cli.options import config_option
from plantgate.cli.terminal import console, say
from plantgate.config.load import load_config
from plantgate.core.text import printable
from plantgate.onboarding.checkup import Checkup, Finding
from plantgate.runtime import Runtime

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red", "skipped": "dim"}


@click.command("check")
@config_option
def command(config_file: Path) -> None:
    """Test the config, each connection and login, and every declared query for every role.

    Exits 1 if there is a problem. Warnings alone do not fail it.
    """
    with redirect_stdout(sys.stderr):
        findings = asyncio.run(_findings(config_file))
    terminal = console()
    for finding in findings:
        terminal.print(Text.assemble((f"{finding.level:9}", _STYLES[finding.level]), printable(finding.subject)))
        sentences, *script = finding.text.split("\n")
        if sentences:
            say(terminal, sentences, indent=11)
        for line in script:
            terminal.print(f"{'':11}{printable(line)}", soft_wrap=True)
    counts = Counter(finding.level for finding in findings)
    summary = (f"{counts[level] or 'no'} {level}{'s' * (counts[level] != 1)}" for level in ("problem", "warning"))
    terminal.print(f"\n{printable(config_file.name)}: {', '.join(summary)}.", style="bold")
    if counts["problem"]:
        raise SystemExit(1)


async def _findings(file: Path) -> list[Finding]:
    async with Runtime(load_config(file)) as runtime:
        return await Checkup(runtime.gate).findings()
