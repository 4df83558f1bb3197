"""`plantgate install`"""

import json
import os
import re
import sys
from pathlib import Path

import click

from plantgate.cli.options import caller_options, config_option
from plantgate.cli.terminal import console, say
from plantgate.config.auth import Identity
from plantgate.config.document import read_document
from plantgate.config.load import load_config
from plantgate.core.caller import Claim
from plantgate.core.errors import SetupError
from plantgate.core.suggest import did_you_mean
from plantgate.onboarding.claims import claims_lacking
from plantgate.onboarding.hosts import HOSTS, host_file, read_settings, server_entry, write_settings

# Where Linux's keyring listens. Hosts do not pass it on.
_KEYRING_ADDRESS = "DBUS_SESSION_BUS_ADDRESS"


@click.command("install")
@click.argument("host_name", metavar="HOST", type=click.Choice(list(HOSTS)))
@config_option
@click.option("--name", default="plantgate", show_default=True, help="The server's name in the host.")
@click.option("--dry-run", is_flag=True, help="Show the entry and change nothing.")
@caller_options
def command(
    host_name: str, config_file: Path, name: str, dry_run: bool, role: str | None, claims: dict[str, Claim]
) -> None:
    """Register the server with HOST: claude-desktop, claude-code, cursor or vscode."""
    config_file = config_file.absolute()
    written = json.dumps(read_document(config_file)[0], default=str)
    variables = sorted(set(re.findall(r"(?<!\$)\$\{(\w+)\}", written)))
    if all(variable in os.environ for variable in variables):
        _check(config_file, role, claims)

    host, terminal = HOSTS[host_name], console()
    file = host_file(host_name, sys.platform, Path.home(), os.environ)
    needs_bus = "${keyring:" in written and _KEYRING_ADDRESS in os.environ
    environment = {_KEYRING_ADDRESS: os.environ[_KEYRING_ADDRESS]} if needs_bus else {}
    entry = server_entry(host, [str(config_file), *_caller_arguments(role, claims)], environment)
    shown = json.dumps({host.servers_key: {name: entry}}, indent=2, ensure_ascii=False)

    try:
        settings = read_settings(file, host)
    except SetupError as error:
        raise SetupError(f"{error} Nothing was changed. Add this to it yourself:\n{shown}") from None
    before = settings[host.servers_key].get(name)
    if dry_run:
        say(terminal, f"Would {'replace' if before else 'add'} this in {file}:")
        click.echo(shown)
    elif before == entry:
        say(terminal, f"{name} is already registered with {host.title}, in {file}.")
    else:
        settings[host.servers_key][name] = entry
        backup = write_settings(file, settings)
        say(terminal, f"Registered {name} with {host.title}.", "bold")
        say(terminal, f"  Config: {config_file}")
        say(terminal, f"  Entry:  {file}")
        if backup:
            say(terminal, f"  Backup: {backup}")
        if before:
            say(terminal, "It replaces an entry of the same name. To keep two, give each its own --name.", "yellow")
    for variable in variables:
        secret = variable.lower().removesuffix("_password")
        say(terminal, f"The config reads ${{{variable}}}, which {host.title} may not pass on to the server.", "yellow")
        say(terminal, f"  Run `plantgate secret {secret}`, and write ${{keyring:{secret}}} in its place.")
    if not dry_run:
        say(terminal, host.next_step)


def _check(config_file: Path, role: str | None, claims: dict[str, Claim]) -> None:
    """A mistake is far easier to see here than in a host's log."""
    config = load_config(config_file)
    if role and role not in config.roles:
        raise SetupError(f"The config has no role {role}. {did_you_mean(role, config.roles, 'Add it under `roles`.')}")
    local = config.auth.local or Identity()
    role = role or local.role
    if config.roles and not role:
        raise SetupError("The config has roles, so say which one the assistant gets: --role, or `auth.local`.")
    inherited = local.claims if role == local.role else {}
    if role and (lacking := claims_lacking(config, role, {*inherited, *claims})):
        options = " ".join(f"--claim {claim}=VALUE" for claim in lacking)
        raise SetupError(f"The rules of role {role} read claims that the assistant would lack. Add {options}.")


def _caller_arguments(role: str | None, claims: dict[str, Claim]) -> list[str]:
    arguments = ["--role", role] if role else []
    for claim, values in claims.items():
        for value in values if isinstance(values, tuple) else (values,):
            arguments += ["--claim", f"{claim}={value}"]
    return arguments
