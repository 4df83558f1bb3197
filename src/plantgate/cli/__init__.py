"""The `plantgate` command. Each subcommand is one module, imported only when it runs."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from plantgate.core import garbage
from plantgate.core.errors import GateError, SetupError, UnknownToolError
from plantgate.core.secrets import redact
from plantgate.core.text import printable

# Kept here so that --help imports none of them.
COMMANDS = {
    "demo": "Build a sample plant and ask it questions.",
    "init": "Write a config from your own data.",
    "check": "Test the config, the connections and every query.",
    "serve": "Serve MCP on stdio or HTTP.",
    "install": "Register the server with an assistant.",
    "call": "Call one tool and print its answer.",
    "tools": "Print the tool definitions, or compare them with a saved copy.",
    "key": "Make an API key.",
    "secret": "Store a secret in the system's keyring.",
    "approvals": "List the actions that wait for a decision.",
    "approve": "Approve a pending action.",
    "deny": "Deny a pending action.",
    "audit": "Read the audit trail.",
    "schema": "Print the config's JSON Schema, for editors.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"plantgate.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from plantgate.core.suggest import did_you_mean

            ctx.fail(f"No such command {args[0]!r}. {did_you_mean(args[0], COMMANDS, '')}".rstrip())
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        garbage.starting()
        # A redirected stream on Windows would otherwise be cp1252, which lacks most of Unicode.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="replace")
        try:
            return super().invoke(ctx)
        except (SetupError, UnknownToolError) as error:
            raise _failure(str(error)) from None
        except GateError as error:
            raise _failure(f"{error.message} {error.hint}") from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _failure(f"{error.filename}: {error.strerror}." if error.filename else str(error)) from None


def _failure(text: str) -> click.ClickException:
    return click.ClickException("\n".join(map(printable, redact(text).split("\n"))))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="plantgate")
def main() -> None:
    """The one gate between AI assistants and your plant and operations data."""
