"""Which tenant a request belongs to, and which assets it is aimed at."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from plantgate.actions.templates import Values
from plantgate.config.parameters import Parameter
from plantgate.core.errors import Code, GateError
from plantgate.plant.plant import Plant
from plantgate.policy.access import Access
from plantgate.reading.databases import Databases
from plantgate.reading.reader import Reader
from plantgate.sql.tokens import split


def claims_in_rules(databases: Databases, access: Access) -> set[str]:
    return {
        token.text[1:]
        for grant, rule in access.role.tables.items()
        for source, engine in databases.engines.items()
        if rule.where and grant.partition(".")[0] in (source, "*")
        for token in split(rule.where, engine).tokens
        if token.kind == "parameter"
    } - {"visible_assets"}


def deciding_claims(reader: Reader) -> dict[str, list[str]]:
    """The caller's claims that decide what they see. Others, such as a token's expiry, come and go."""
    used = claims_in_rules(reader.databases, reader.access)
    return {
        name: sorted(map(str, claim if isinstance(claim, tuple) else [claim]))
        for name, claim in reader.caller.claims.items()
        if name in used
    }


async def resolve_exactly(
    plant: Plant, reader: Reader, parameters: Mapping[str, Parameter], arguments: Values
) -> dict[str, dict[str, Any]]:
    """The assets that the arguments name, as the ledger keeps them."""
    assets = {}
    for name, parameter in parameters.items():
        if parameter.type == "asset" and arguments[name] is not None:
            asset = await plant.assets.exact(reader, str(arguments[name]))
            assets[name] = {"id": asset.id, "name": asset.name}
        elif parameter.format and isinstance(arguments[name], str):
            _require_fixed_time(name, parameter.format, str(arguments[name]))
    return assets


def _require_fixed_time(name: str, kind: str, text: str) -> None:
    """A relative one would mean one moment at the preview and another at the run."""
    try:
        (date if kind == "date" else datetime).fromisoformat(text)
    except ValueError:
        example = "2026-03-01" if kind == "date" else "2026-03-01T10:00:00+01:00"
        message = f"The argument {name} must be an ISO 8601 {kind}. An action takes no relative time."
        raise GateError(Code.INVALID_ARGUMENTS, message, f"Write it like {example}.") from None
