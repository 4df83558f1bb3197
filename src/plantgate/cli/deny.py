"""`plantgate deny`."""

from pathlib import Path

import click

from plantgate.cli.approvals import as_approver
from plantgate.cli.options import caller_options, config_option
from plantgate.core.caller import Claim


@click.command("deny")
@click.argument("action_id", metavar="ID")
@config_option
@caller_options
def command(action_id: str, config_file: Path, role: str | None, claims: dict[str, Claim]) -> None:
    """Deny a pending action, or take back an approval that has not been used."""
    entry = as_approver(config_file, role, claims, lambda approver: approver.deny(action_id))
    click.echo(f"Denied: {entry.request.effect}")
