"""Finds the mistakes in what roles are granted, each with its place and its fix."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from plantgate.config.roles import TableRule
from plantgate.config.settings import Config
from plantgate.core.errors import GateError
from plantgate.core.suggest import did_you_mean
from plantgate.policy.access import Access, Policy
from plantgate.reading.databases import Databases, off_loop
from plantgate.reading.statement import Statement
from plantgate.sql.dialects import engine_of
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.plan import VISIBLE_ASSETS, BrokenRuleError
from plantgate.sql.tokens import split


def problems(
    config: Config, policy: Policy, tools_by_role: Mapping[str | None, Mapping[str, Sequence[Statement]]]
) -> list[str]:
    """What can be told with no connection. `tools_by_role` holds the SQL that each of a role's tools depends on."""
    found: list[str] = []
    for name, access in policy.roles.items():
        if name is None:
            continue
        for grant, rule in access.role.tables.items():
            place = config.place("roles", name, "tables", grant)
            found += [f"{place}: Role {name}, {grant}: {text}" for text in _of_grant(config, access, grant, rule)]
        place = config.place("roles", name, "tools")
        for tool, statements in tools_by_role.get(name, {}).items():
            if lacking := tables_lacking(config, access, statements):
                found.append(
                    f"{place}: Role {name} has the tool {tool}, which reads {', '.join(lacking)}. "
                    "Add what it reads to the role's `tables`, or take the tool out."
                )
    return found


def tables_lacking(config: Config, access: Access, statements: Sequence[Statement]) -> list[str]:
    return sorted({table for each in statements for table in _lacking(config, access, each)})


async def problems_in_catalog(databases: Databases, access: Access, source: str) -> list[str]:
    """What only a source's catalog can tell: grants that name no table, and rules that name no column."""
    snapshot = await databases.catalogs(source).current()
    config, catalog = databases.config, snapshot.catalog
    names = {f"{source}.{table.name}" for table in catalog.tables if table.schema in catalog.search_path}
    names |= {f"{source}.{table.schema}.{name}" for table in catalog.tables for name in (table.name, "*")}
    known = {name.casefold() for name in (*names, f"{source}.*")}
    found = [
        f"{grant} is not a table. {did_you_mean(grant, sorted(names), 'Take it out.')}"
        for grant in access.role.tables
        if grant.startswith(f"{source}.") and grant.casefold() not in known
    ]
    compiler = await off_loop(lambda: databases.compiler(source, snapshot, access))
    found += [*compiler.view.problems, *await off_loop(compiler.broken_rules)]
    place = config.place("roles", access.role_name or "", "tables")
    return [f"{place}: Role {access.role_name}: {text}" for text in found]


def _of_grant(config: Config, access: Access, grant: str, rule: TableRule) -> Iterator[str]:
    source, _, table = grant.partition(".")
    if grant == "*":
        sources = [name for name, settings in config.sources.items() if not settings.writable]
    elif source not in config.sources or not table:
        return
    elif config.sources[source].writable:
        yield f"Source {source} is writable, so no role can read it. Grant the table in a source that only reads."
        return
    else:
        sources = [source]
    if grant.endswith("*") and access.restricted and rule.where is None:
        yield (
            "A role that filters, hides or masks cannot have unfiltered tables by wildcard, since a new view "
            "would show what its rules hide. List the tables, or give the wildcard a `where`."
        )
    if rule.where is not None:
        engines = {engine for name in sources if (engine := _engine(config, name))}
        yield from {text for engine in engines for text in _of_condition(config, access, rule.where, engine)}


def _of_condition(config: Config, access: Access, where: str, engine: Engine) -> Iterator[str]:
    from plantgate.sql.rules import parse_condition

    try:
        parse_condition(where, engine)
    except BrokenRuleError as error:
        yield f"The `where` cannot be used. {error}"
        return
    if not _uses_assets(where, engine):
        return
    assets = config.plant.assets
    if not assets or not (assets_engine := _engine(config, assets.source)):
        yield f"The `where` uses :{VISIBLE_ASSETS}, which needs `plant.assets`. Map the assets, or use a claim."
        return
    for parts in _tables_read(assets.sql, assets_engine):
        name = ".".join([assets.source, *parts])
        rules = _rules_that_may_apply(access, assets.source, parts)
        if not rules:
            yield f":{VISIBLE_ASSETS} comes from `plant.assets`, which reads {name}. Add that to the role's `tables`."
        elif all(_uses_assets(rule.where or "", assets_engine) for rule in rules):
            yield f":{VISIBLE_ASSETS} comes from {name}, so the rule for that table cannot use it. Use a claim there."


def _uses_assets(where: str, engine: Engine) -> bool:
    try:
        return any(token.text == f":{VISIBLE_ASSETS}" for token in split(where, engine).tokens)
    except GateError:
        return False


def _lacking(config: Config, access: Access, statement: Statement) -> list[str]:
    engine = _engine(config, statement.source)
    if not engine or access.sees_all_of(statement.source):
        return []
    return [
        ".".join([statement.source, *parts])
        for parts in _tables_read(statement.sql, engine)
        if not _rules_that_may_apply(access, statement.source, parts)
    ]


def _rules_that_may_apply(access: Access, source: str, parts: list[str]) -> list[TableRule]:
    """Only the engine knows the search path, so a bare name may be in any schema that the role names."""
    schemas = parts[-2:-1] or ["", *(grant.split(".")[1] for grant in access.role.tables if grant.count(".") > 1)]
    rules = (access.table_rule(source, schema, parts[-1], on_search_path=True) for schema in schemas)
    return [rule for rule in rules if rule is not None]


@cache
def _tables_read(sql: str, engine: Engine) -> list[list[str]]:
    from plantgate.sql.compiler import tables_read

    try:
        return tables_read(sql, engine)
    except GateError:
        # Its own tool reports that, when it is checked or called.
        return []


def _engine(config: Config, source: str) -> Engine | None:
    dialect = config.sources[source].dialect if source in config.sources else None
    return engine_of(dialect) if dialect else None
