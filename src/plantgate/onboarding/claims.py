"""The claims that a role's rules read, without which its caller is refused."""

from collections.abc import Collection
from contextlib import suppress

from plantgate.config.settings import Config
from plantgate.core.errors import GateError
from plantgate.sql.dialects import engine_of
from plantgate.sql.plan import VISIBLE_ASSETS
from plantgate.sql.tokens import split


def claims_lacking(config: Config, role: str, claims: Collection[str]) -> list[str]:
    needed: set[str] = set()
    for grant, rule in config.roles[role].tables.items():
        for name, source in config.sources.items():
            if rule.where and source.dialect and grant.partition(".")[0] in (name, "*"):
                # A rule that cannot be read has its own error.
                with suppress(GateError):
                    tokens = split(rule.where, engine_of(source.dialect)).tokens
                    needed.update(token.text[1:] for token in tokens if token.kind == "parameter")
    return sorted(needed - {VISIBLE_ASSETS, *claims})
