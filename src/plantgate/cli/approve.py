"""`plantgate approve`."""

import sys
from pathlib import Path

import click

from plantgate.cli.approvals import as_approver, show
from plantgate.cli.options import caller_options, config_option
from plantgate.core.caller import Claim
from plantgate.store.ledger.entry import Status


@click.command("approve")
@click.argument("action_id", metavar="ID")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@config_option
@caller_options
def command(action_id: str, yes: bool, config_file: Path, role: str | None, claims: dict[str, Claim]) -> None:
    """Approve a pending action. It runs when its caller repeats the call."""
    review = as_approver(config_file, role, claims, lambda approver: approver.review(action_id))
    # What cannot be approved is tried all the same, so that the refusal is audited and says why.
    if review.entry.status is Status.PENDING and not review.obstacle:
        show(review)
        if not yes and not sys.stdin.isatty():
            raise click.ClickException("There is no terminal to confirm on. Run this in one, or add --yes.")
        if not yes:
            click.confirm("Approve this?", abort=True)
    as_approver(config_file, role, claims, lambda approver: approver.approve(action_id))
    click.echo("Approved. It runs once, when its caller repeats the call.")
