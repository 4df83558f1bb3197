"""`plantgate key`"""

import json
import secrets
from pathlib import Path

import click
from click.core import ParameterSource
from pydantic import TypeAdapter, ValidationError

from plantgate.cli.options import claim_option, config_option
from plantgate.config.auth import key_digest
from plantgate.config.base import Name
from plantgate.config.load import load_config
from plantgate.core.caller import Claim
from plantgate.core.errors import SetupError
from plantgate.core.suggest import did_you_mean


@click.command("key")
@click.argument("name")
@click.option("--role", metavar="ROLE", help="The key's role. Needed when the config has roles.")
@claim_option
@config_option
def command(name: str, role: str | None, claims: dict[str, Claim], config_file: Path) -> None:
    """Make an API key, and print the config entry that holds its hash. Nothing is stored."""
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise click.BadParameter(
            "Use up to 64 letters, digits, _ and -, starting with a letter.", None, None, "NAME"
        ) from None
    named = click.get_current_context().get_parameter_source("config_file") is ParameterSource.COMMANDLINE
    if named or config_file.exists():
        _check_role(role, config_file)

    # The prefix lets a secret scanner recognise a leaked key.
    key = f"pgk_{secrets.token_urlsafe(32)}"
    entry = {"sha256": key_digest(key), "role": role, "claims": claims}
    fields = ", ".join(f"{field}: {json.dumps(value, ensure_ascii=False)}" for field, value in entry.items() if value)
    fields = fields.replace("${", "$${")
    click.echo(f"The key, shown this once. Clients send it as `Authorization: Bearer <key>`.\n\n  {key}\n")
    click.echo(f"Add this to {config_file}:\n\nauth:\n  keys:\n    {name}: {{{fields}}}")


def _check_role(role: str | None, config_file: Path) -> None:
    try:
        roles = load_config(config_file).roles
    except SetupError as error:
        # Keys are often made away from the server, where the config's secrets are not set.
        click.echo(f"The role was not checked. {error}\n", err=True)
        return
    choices = f"Use one of: {', '.join(roles)}."
    if role is None and roles:
        raise SetupError(f"This config has roles, so the key needs --role. {choices}")
    if role is not None and role not in roles:
        fix = did_you_mean(role, roles, choices) if roles else "Add it under `roles`, or leave out --role."
        raise SetupError(f"{config_file} has no role called {role}. {fix}")
