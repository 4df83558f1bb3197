"""One process that serves HTTP until it is told to stop."""

import asyncio
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import ceil
from typing import cast

import uvicorn

from plantgate.config.settings import Config
from plantgate.core import garbage
from plantgate.runtime import Runtime, require_roles
from plantgate.server.app import App
from plantgate.server.connection import Connection
from plantgate.server.context import Serving
from plantgate.server.launch import Launch


async def serve_http(config: Config, launch: Launch, on_ready: Callable[[], None]) -> None:
    # A worker that replaces a dead one reads the file anew, and must not take on what a reload would refuse.
    if launch.has_roles:
        require_roles(config)
    launch.vet(config)
    async with Runtime(config, launch.vet) as runtime:
        serving = Serving(runtime, launch.role, launch.claims)
        if launch.token or launch.anonymous:
            serving.local_caller()
        app = App(serving, launch.host, launch.token, launch.anonymous)
        runtime.start()
        async with app.running():
            await _Server(app, runtime, on_ready).serve([launch.listener])


class _Server(uvicorn.Server):
    def __init__(self, app: App, runtime: Runtime, on_ready: Callable[[], None]) -> None:
        http = runtime.config.http
        super().__init__(
            uvicorn.Config(
                app,
                http=cast("type[asyncio.Protocol]", partial(Connection, app)),
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="warning",
                access_log=False,
                server_header=False,
                proxy_headers=bool(http.trusted_proxies),
                forwarded_allow_ips=[str(network) for network in http.trusted_proxies],
                ssl_certfile=http.tls.certificate if http.tls else None,
                ssl_keyfile=http.tls.key if http.tls else None,
            )
        )
        self._app = app
        self._runtime = runtime
        self._on_ready = on_ready

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own raises the signal again when it is done, before the sources could close."""
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self.handle_exit)
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        garbage.started()
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Calls in flight get the time that their deadline gives them."""
        self._app.drain()
        config = self._runtime.config
        limits = [config.limits, *(role.limits for role in config.roles.values() if role.limits)]
        self.config.timeout_graceful_shutdown = ceil(max(each.timeout for each in limits).total_seconds()) + 2
        if config.http.shutdown_delay:
            self.config.timeout_lame_duck = ceil(config.http.shutdown_delay.total_seconds())
        await super().shutdown(sockets)
        for task in self.server_state.tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self.server_state.tasks, return_exceptions=True)
