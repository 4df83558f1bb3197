"""`plantgate serve`"""

import sys
from functools import partial

import click
from click.core import ParameterSource

from plantgate.cli.options import caller_options
from plantgate.config.targets import config_for
from plantgate.core.caller import Claim
from plantgate.observe import setup as observe
from plantgate.server import loop


@click.command("serve")
@click.argument("targets", metavar="[TARGET]...", nargs=-1)
@click.option("-c", "--config", "config_file", metavar="FILE", help="The config file, as for the other commands.")
@click.option("--http", is_flag=True, help="Serve Streamable HTTP at /mcp instead of stdio.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="How many processes.")
@click.option("--no-auth", is_flag=True, help="Ask for no token. On loopback only.")
@caller_options
def command(
    targets: tuple[str, ...],
    config_file: str | None,
    http: bool,
    host: str,
    port: int,
    workers: int,
    no_auth: bool,
    role: str | None,
    claims: dict[str, Claim],
) -> None:
    """Serve MCP to an assistant.

    TARGET is a config file (default plantgate.yaml), a database URL, a SQLite or DuckDB file, or data files.
    """
    targets += (config_file,) if config_file else ()
    if not http:
        _refuse_http_options()
        _serve_stdio(targets, role, claims)
        return

    from plantgate.server.launch import prepare

    observe.start(metrics=workers == 1)
    config = config_for(targets)
    launch = prepare(config, host, port, no_auth, role, claims)
    announce = partial(click.echo, launch.announcement(config), err=True)
    if workers == 1:
        from plantgate.server.http import serve_http

        loop.run(serve_http(config, launch, announce))
    else:
        from plantgate.server.workers import supervise

        supervise(workers, partial(config_for, targets), launch, announce)


def _refuse_http_options() -> None:
    for name in ("host", "port", "workers", "no_auth"):
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} needs --http.")


def _serve_stdio(targets: tuple[str, ...], role: str | None, claims: dict[str, Claim]) -> None:
    from plantgate.server.pipes import Pipes

    typed_by_a_person = sys.stdin.isatty()
    # First, because loading a config can run a keyring's code, and starting it the user's modules.
    pipes = Pipes()
    observe.start(metrics=False)
    config = config_for(targets)
    if typed_by_a_person:
        click.echo("Waiting for an MCP host on stdin.\n`plantgate install` sets one up; --http serves a URL.", err=True)

    from plantgate.server.stdio import serve_stdio

    loop.run(serve_stdio(config, pipes, role, claims))
