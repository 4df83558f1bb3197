"""Options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from plantgate.core.caller import Claim

Command = TypeVar("Command", bound=Callable[..., Any])

config_option = click.option(
    "-c",
    "--config",
    "config_file",
    type=click.Path(path_type=Path),
    default="plantgate.yaml",
    show_default=True,
    metavar="FILE",
    help="The config file.",
)


def pairs(texts: Iterable[str]) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts]
    for name, equals, _ in split:
        if not name or not equals:
            raise click.BadParameter(f"Write {name!r} as name=value, with no space around the =.")
    return [(name, value) for name, _, value in split]


def _claims(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Claim]:
    values: dict[str, list[str]] = {}
    for name, value in pairs(texts):
        values.setdefault(name, []).append(value)
    return {name: found[0] if len(found) == 1 else tuple(found) for name, found in values.items()}


claim_option = click.option(
    "--claim", "claims", multiple=True, callback=_claims, metavar="K=V", help="A claim. Repeat a name for a list."
)


def caller_options(command: Command) -> Command:
    return click.option("--role", metavar="ROLE", help="Run as a caller with this role.")(claim_option(command))
