"""`plantgate approvals`, and what `approve` and `deny` share with it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from time import time
from typing import TypeVar

import click
import orjson
from rich.console import Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from plantgate.actions.approvals import Review, span
from plantgate.approver import Approver
from plantgate.cli.options import caller_options, config_option
from plantgate.cli.terminal import console
from plantgate.config.load import load_config
from plantgate.core.caller import Claim, Origin
from plantgate.core.text import printable
from plantgate.runtime import Runtime
from plantgate.store.ledger.entry import Status

Result = TypeVar("Result")


@click.command("approvals")
@config_option
@caller_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def command(config_file: Path, role: str | None, claims: dict[str, Claim], as_json: bool) -> None:
    """List the actions that wait for a decision, and those approved that have not run yet."""
    reviews = as_approver(config_file, role, claims, Approver.waiting)
    if as_json:
        for review in reviews:
            click.echo(orjson.dumps(_record(review)))
        return
    for review in reviews:
        show(review)
    click.echo("Decide with `plantgate approve ID` or `plantgate deny ID`." if reviews else "Nothing is waiting.")


def as_approver(
    config_file: Path, role: str | None, claims: Mapping[str, Claim], work: Callable[[Approver], Awaitable[Result]]
) -> Result:
    async def run() -> Result:
        async with Runtime(load_config(config_file)) as runtime:
            return await work(Approver(runtime.gate, Origin(runtime.local_caller(role, claims), "cli")))

    return asyncio.run(run())


def show(review: Review) -> None:
    entry, terminal = review.entry, console()
    state = f"approved by {entry.decided_by}, not run yet" if entry.status is Status.APPROVED else "pending"
    state = f"{state}, expires in {span(entry.lapses - time())}" if entry.is_open and entry.lapses else entry.status
    terminal.print(Text.assemble((entry.id, "bold cyan"), "  ", (printable(state), "dim")))
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="dim", no_wrap=True)
    facts.add_column(overflow="fold")
    for label, text in review.facts:
        facts.add_row(label, text)
    remarks = [review.warning, review.obstacle if entry.status is Status.PENDING else None]
    parts = Group(Text(entry.request.effect, "bold"), facts, *(Text(text, "yellow") for text in remarks if text))
    terminal.print(Padding(parts, (0, 0, 1, 2), expand=False))


def _record(review: Review) -> dict[str, object]:
    entry = review.entry
    return {
        "action_id": entry.id,
        "status": entry.status,
        "action": entry.action,
        "effect": entry.request.effect,
        "arguments": entry.request.arguments,
        "caller": entry.caller,
        "expires": datetime.fromtimestamp(int(entry.lapses or 0), UTC),
        "warning": review.warning,
        "obstacle": review.obstacle,
    }
