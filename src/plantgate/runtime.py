"""A config as a live gate: start, reload and shutdown."""

import asyncio
import getpass
import logging
from collections.abc import Callable, Coroutine, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

from plantgate.config.auth import Identity
from plantgate.config.load import load_config
from plantgate.config.settings import Config
from plantgate.core.caller import Caller, Claim
from plantgate.core.errors import SetupError
from plantgate.core.suggest import did_you_mean
from plantgate.gate import Gate
from plantgate.observe.events import ConfigReloaded, publish
from plantgate.plant.zones import faults_where_no_zone_is_set
from plantgate.sources.registry import Sources
from plantgate.store.floods import FloodProofTrail
from plantgate.throttle import Throttle
from plantgate.tools.services import Services

_WATCH_EVERY_SECONDS = 0.2
# Loading a driver would hold up the handshake.
_CHECK_ZONES_AFTER_SECONDS = 2

log = logging.getLogger(__name__)


class Runtime:
    """`gate` is replaced whole on a reload, so one call never sees parts of two configs.

    `vet` raises `SetupError` for a changed config that this server must not take on.
    """

    def __init__(self, config: Config, vet: Callable[[Config], None] = lambda _: None) -> None:
        self._vet = vet
        self._throttle = Throttle()
        self._reload_callbacks: list[Callable[[], object]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._loaded = _file_stamps(config)
        self.gate = self._build(config, None)

    @property
    def config(self) -> Config:
        return self.gate.services.config

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await _close(self.gate)

    def start(self) -> None:
        """Begins a server's background work. A single call needs none of it."""
        self.gate.services.sources.start()
        if self.config.file:
            self._spawn(self._watch())
            self._spawn(self._check_zones(self.gate))

    def on_reload(self, callback: Callable[[], object]) -> None:
        self._reload_callbacks.append(callback)

    def local_caller(self, role: str | None = None, claims: Mapping[str, Claim] | None = None) -> Caller:
        """The caller on stdio, the command line and Python. Naming another role drops the local claims."""
        config = self.config
        local = config.auth.local or Identity()
        role = role or local.role
        roles = ", ".join(config.roles)
        if role is None and config.roles:
            raise SetupError(f"The local caller has no role. Set auth.local.role, or pass --role with one of: {roles}.")
        if role is not None and role not in config.roles:
            fix = did_you_mean(role, config.roles, f"Use one of: {roles}." if roles else "This config has no roles.")
            raise SetupError(f"There is no role called {role}. {fix}")
        inherited = local.claims if role == local.role else {}
        return Caller(f"local:{_user_name()}", role, {**inherited, **(claims or {})})

    async def reload(self) -> None:
        """Puts the file's config in force, or keeps the old one if the file is bad."""
        old = self.gate
        assert self.config.file is not None
        try:
            # Off the loop: a keyring, or a user's module, may take its time.
            config = await asyncio.to_thread(load_config, self.config.file)
            if self.config.roles:
                require_roles(config)
            self._vet(config)
            self.gate = await asyncio.to_thread(self._build, config, old.services.sources)
        except SetupError as error:
            publish(ConfigReloaded(problem=str(error)))
            return
        self.gate.services.sources.start()
        self._spawn(_retire(old))
        self._spawn(self._check_zones(self.gate))
        publish(ConfigReloaded())
        for callback in self._reload_callbacks:
            callback()

    def _build(self, config: Config, earlier: Sources | None) -> Gate:
        return Gate(Services(config, Sources(config, earlier), FloodProofTrail(config.audit)), self._throttle)

    async def _watch(self) -> None:
        seen = self._loaded
        while True:
            await asyncio.sleep(_WATCH_EVERY_SECONDS)
            previous, seen = seen, _file_stamps(self.config)
            # Only once the files hold still: half a config could lack a rule.
            if seen == previous and seen != self._loaded:
                self._loaded = seen
                try:
                    await self.reload()
                except Exception:
                    log.exception("Reloading the config failed. The old one stays in force.")

    async def _check_zones(self, gate: Gate) -> None:
        await asyncio.sleep(_CHECK_ZONES_AFTER_SECONDS)
        if gate is self.gate:
            async for fault in faults_where_no_zone_is_set(gate.services.databases):
                log.error("%s %s", fault.message, fault.hint)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def require_roles(config: Config) -> None:
    """For a server that has had roles. A file that was cut short is valid without them."""
    if not config.roles:
        raise SetupError(
            f"{config.file} no longer has `roles`, which would give every caller everything. "
            "Put them back, or restart the server if that is what you want."
        )


async def _retire(gate: Gate) -> None:
    try:
        while True:
            await asyncio.sleep(_WATCH_EVERY_SECONDS)
            if not gate.calls_in_flight:
                break
    finally:
        await _close(gate)


async def _close(gate: Gate) -> None:
    await gate.services.close()
    await gate.services.sources.close()
    gate.services.audit.close()


def _file_stamps(config: Config) -> list[tuple[int, int, int] | None]:
    return [_file_stamp(file) for file in (config.file, *config.modules) if file]


def _file_stamp(file: Path) -> tuple[int, int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@cache
def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run as a user id that has no name.
        return "unnamed"
