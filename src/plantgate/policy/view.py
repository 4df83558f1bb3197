"""A source's catalog as one role knows it."""

from collections import Counter
from dataclasses import dataclass, replace

from plantgate.config.roles import TableRule
from plantgate.core.catalog import Catalog, Column, Table
from plantgate.core.suggest import did_you_mean
from plantgate.policy.access import Access

TableKey = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Restriction:
    """`table` is the whole table, hidden columns included."""

    table: Table
    where: str | None
    masked: frozenset[str]


@dataclass(frozen=True, slots=True)
class View:
    """`problems` are the rules that name a column which is not there. Their tables are left out."""

    catalog: Catalog
    restrictions: dict[TableKey, Restriction]
    problems: list[str]


def view_of(catalog: Catalog, source: str, access: Access) -> View:
    if access.sees_all_of(source):
        return View(catalog, {}, [])
    shown: dict[TableKey, Table] = {}
    restrictions = {}
    problems = []
    for table, rule in _granted(catalog, source, access):
        names = {column.name.casefold() for column in table.columns}
        unknown = [name for name in (*rule.hide, *rule.mask) if name.casefold() not in names]
        # A file that cannot be read just now has no columns at all.
        if unknown and table.columns:
            fix = did_you_mean(unknown[0], (column.name for column in table.columns), "Take it out of the rule.")
            problems.append(
                f"The rule for {source}.{table.name} names {unknown[0]}, which is not a column of it. {fix}"
            )
        elif rule.restricts:
            masked = _named(table, rule.mask)
            restrictions[table.schema, table.name] = Restriction(table, rule.where, masked)
            shown[table.schema, table.name] = _restricted(table, rule, masked)
        else:
            shown[table.schema, table.name] = table
    known = {(*key, column.name) for key, table in shown.items() for column in table.columns}
    tables = tuple(
        replace(table, columns=tuple(_without_dead_reference(column, known) for column in table.columns))
        for table in shown.values()
    )
    return View(replace(catalog, tables=tables), restrictions, problems)


def _granted(catalog: Catalog, source: str, access: Access) -> list[tuple[Table, TableRule]]:
    first_schema: dict[str, str] = {}
    for schema in catalog.search_path:
        for table in catalog.tables:
            if table.schema == schema:
                first_schema.setdefault(table.name.casefold(), schema)
    spellings = Counter((table.schema.casefold(), table.name.casefold()) for table in catalog.tables)
    granted = []
    for table in catalog.tables:
        rule = access.table_rule(
            source,
            table.schema,
            table.name,
            on_search_path=first_schema.get(table.name.casefold()) == table.schema,
            exactly=spellings[table.schema.casefold(), table.name.casefold()] > 1,
        )
        if rule is not None:
            granted.append((table, rule))
    return granted


def _named(table: Table, names: tuple[str, ...]) -> frozenset[str]:
    folded = {name.casefold() for name in names}
    return frozenset(column.name for column in table.columns if column.name.casefold() in folded)


def _restricted(table: Table, rule: TableRule, masked: frozenset[str]) -> Table:
    hidden = _named(table, rule.hide)
    key_is_whole = not any(column.primary_key and column.name in hidden | masked for column in table.columns)
    columns = tuple(
        replace(_masked(column) if column.name in masked else column, primary_key=column.primary_key and key_is_whole)
        for column in table.columns
        if column.name not in hidden
    )
    # An index on an expression may spell a hidden column anywhere in its text.
    open_columns = {column.name for column in columns} - masked
    indexes = tuple(index for index in table.indexes if open_columns.issuperset(index))
    table = replace(table, columns=columns, indexes=indexes, notes=())
    return table if rule.where is None else replace(table, row_estimate=None, partitions=0)


def _masked(column: Column) -> Column:
    comment = " ".join(filter(None, ["Masked: shows no real value.", column.comment]))
    return replace(column, nullable=True, references=None, comment=comment)


def _without_dead_reference(column: Column, known: set[tuple[str, str, str]]) -> Column:
    target = column.references
    if target is None or (target.schema, target.table, target.column) in known:
        return column
    return replace(column, references=None)
