"""`plantgate secret`"""

import re
import sys

import click
import keyring
from keyring.errors import KeyringError, PasswordDeleteError

from plantgate.config.expand import KEYRING_SERVICE
from plantgate.core.errors import SetupError


@click.command("secret")
@click.argument("name")
@click.option("--delete", is_flag=True, help="Remove the secret instead.")
def command(name: str, delete: bool) -> None:
    """Store the secret that ${keyring:NAME} reads.

    It is asked for without being shown, or read from standard input. It is never an argument, which others could see.
    """
    if not re.fullmatch(r"[\w.-]{1,100}", name):
        raise SetupError("A secret's name has up to 100 letters, digits, dots, _ or -.")
    try:
        if delete:
            keyring.delete_password(KEYRING_SERVICE, name)
            click.echo(f"Removed {name} from the keyring.")
            return
        # Finds out that there is no keyring before anything is typed.
        replaces = keyring.get_password(KEYRING_SERVICE, name) is not None
        secret = _read(name)
        keyring.set_password(KEYRING_SERVICE, name, secret)
        kept = keyring.get_password(KEYRING_SERVICE, name) == secret
    except PasswordDeleteError:
        raise SetupError(f"The keyring has no secret called {name}.") from None
    except KeyringError:
        kept = False
    if not kept:
        raise SetupError("This system has no keyring that can be opened. In the config, use ${NAME} or ${file:path}.")
    click.echo(f"{'Replaced' if replaces else 'Stored'} {name}. In the config, write: ${{keyring:{name}}}")


def _read(name: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"Secret for {name}", hide_input=True, confirmation_prompt=True, err=True))
    if secret := sys.stdin.read().rstrip("\r\n"):
        return secret
    raise SetupError("Standard input was empty, so nothing was stored. Run this on a terminal, or pipe the secret in.")
