"""Names in one section of the config that must exist, and fit, in another."""

from collections.abc import Iterable, Iterator

from plantgate.config.auth import Identity
from plantgate.config.settings import Config, KeyPath
from plantgate.config.sources import DIALECT_OF_ENGINE
from plantgate.core.suggest import did_you_mean

_ENGINES_FOR = {
    "`sql`": set(DIALECT_OF_ENGINE),
    "`request`": {"http"},
    "`topic`": {"mqtt"},
    "live values": {"mqtt", "opcua"},
}


def broken_references(config: Config) -> Iterator[tuple[KeyPath, str]]:
    for keys, name, use, writes in _uses_of_sources(config):
        if problem := _unfit_source(config, name, use, writes):
            yield (*keys, "source"), problem
    for keys, identity in identities(config):
        if identity.role is None and config.roles:
            yield keys, f"This caller has no role, so everything is denied. Add `role:` with {_one_of(config.roles)}."
        elif identity.role is not None and identity.role not in config.roles:
            yield (*keys, "role"), _unknown("role", identity.role, config.roles)
    for name, role in config.roles.items():
        for grant in role.tables:
            source, _, table = grant.partition(".")
            if grant != "*" and not table:
                yield ("roles", name, "tables", grant), f"Name the source too, as in <source>.{grant}."
            elif grant != "*" and source not in config.sources:
                yield ("roles", name, "tables", grant), _unknown("source", source, config.sources)
        for key, granted, known in (
            ("resources", role.resources, config.resources),
            ("prompts", role.prompts, config.prompts),
        ):
            for index, entry in enumerate(granted):
                if entry != "*" and entry not in known:
                    yield ("roles", name, key, index), _unknown(key[:-1], entry, known)
    for index, name in enumerate(config.http.metrics_roles):
        if name not in config.roles:
            yield ("http", "metrics_roles", index), _unknown("role", name, config.roles)
    for name, file in config.resources.items():
        if not file.is_file():
            yield ("resources", name), f"There is no file {file}. Paths are relative to the config."


def _uses_of_sources(config: Config) -> Iterator[tuple[KeyPath, str, str, bool]]:
    plant = config.plant
    for key, mapped in (("assets", plant.assets), ("thresholds", plant.thresholds), ("incidents", plant.incidents)):
        if mapped:
            yield ("plant", key), mapped.source, "`sql`", False
    for key, entries in (("telemetry", plant.telemetry), ("events", plant.events)):
        for index, entry in enumerate(entries):
            yield ("plant", key, index), entry.source, "`sql`", False
    for index, live in enumerate(plant.live):
        yield ("plant", "live", index), live.source, "live values", False
    for name, tool in config.tools.items():
        yield ("tools", name), tool.source, "`sql`" if tool.sql else "`request`", False
    for name, action in config.actions.items():
        for index, precondition in enumerate(action.require):
            yield ("actions", name, "require", index), precondition.source, "`sql`", False
        run = action.run
        yield (
            ("actions", name, "run"),
            run.source,
            "`sql`" if run.sql else "`topic`" if run.topic else "`request`",
            True,
        )


def _unfit_source(config: Config, name: str, use: str, writes: bool) -> str | None:
    source = config.sources.get(name)
    if source is None:
        return _unknown("source", name, config.sources)
    if source.engine not in _ENGINES_FOR[use]:
        return f"{name} is a {source.engine} source, which cannot serve {use}. Name another source."
    if source.writable and not writes:
        return f"{name} is writable, so only an action's `run` can use it. Add a read-only source for this."
    if writes and source.dialect and not source.writable:
        return f"{name} is read-only. Add a separate source with `writable: true` for this action."
    return None


def identities(config: Config) -> Iterator[tuple[KeyPath, Identity]]:
    if config.auth.local:
        yield ("auth", "local"), config.auth.local
    for name, key in config.auth.keys.items():
        yield ("auth", "keys", name), key


def _unknown(kind: str, name: str, known: Iterable[str]) -> str:
    fix = f"Use {_one_of(known)}." if known else f"Declare it under `{kind}s:`."
    return f"There is no {kind} called {name}. {did_you_mean(name, known, fix)}"


def _one_of(names: Iterable[str]) -> str:
    return "one of: " + ", ".join(names)
