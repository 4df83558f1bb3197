"""The tables that a caller can see across sources, and finding one by what was typed."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from plantgate.core.catalog import Catalog, Table
from plantgate.core.errors import Code, GateError
from plantgate.core.query import Dialect
from plantgate.core.suggest import did_you_mean
from plantgate.plant.partial import each_unless_down
from plantgate.reading.reader import Reader
from plantgate.sql.spelling import name_parts, spell, table_names

Rank = tuple[int, str, str, str]
"""How well a table fits a search, then what keeps the order stable between pages."""

_MOST_CANDIDATES = 10


@dataclass(slots=True)
class Listed:
    source: str
    dialect: Dialect
    table: Table
    _names: Mapping[tuple[str, str], str]

    @property
    def name(self) -> str:
        return self._names[self.table.schema, self.table.name]

    def spell(self, name: str) -> str:
        return spell(name, self.dialect)

    def spell_table(self, schema: str, name: str) -> str:
        return self._names.get((schema, name)) or f"{self.spell(schema)}.{self.spell(name)}"


async def listed_tables(
    reader: Reader, sources: list[str], *, fresh: bool
) -> tuple[list[Listed], dict[str, GateError]]:
    """The tables of the sources that answer, and the errors of those that do not. One must answer."""
    catalogs: list[Catalog | GateError]
    if len(sources) == 1:
        catalogs = [await reader.catalog(sources[0], fresh=fresh)]
    else:
        catalogs = await each_unless_down(reader, [(name, reader.catalog(name, fresh=fresh)) for name in sources])
    tables: list[Listed] = []
    down = {}
    for source, catalog in zip(sources, catalogs, strict=True):
        dialect = reader.databases.config.sources[source].dialect
        assert dialect
        if isinstance(catalog, GateError):
            down[source] = catalog
        else:
            names = await asyncio.to_thread(table_names, catalog, dialect)
            tables += (Listed(source, dialect, table, names) for table in catalog.tables)
    if down and len(down) == len(sources):
        raise down[sources[0]]
    return tables, down


def search_tables(tables: list[Listed], search: str) -> list[tuple[Rank, Listed]]:
    """Exact names first, then names that hold every word, then tables whose comments and columns do."""
    search = search.strip()
    folded = search.casefold()
    words = folded.split()

    def holds(text: str) -> bool:
        text = text.casefold()
        return all(word in text for word in words)

    def fit(one: Listed) -> int | None:
        table = one.table
        if search in (table.name, one.name):
            return 0
        if folded in (table.name.casefold(), one.name.casefold()):
            return 1
        if holds(one.name):
            return 2
        texts = [one.name, table.comment, *(text for column in table.columns for text in (column.name, column.comment))]
        return 3 if holds(" ".join(filter(None, texts))) else None

    fits = ((fit(one), one) for one in tables)
    ranked = [((rank, one.source, one.table.schema, one.table.name), one) for rank, one in fits if rank is not None]
    return sorted(ranked, key=lambda match: match[0])


def find_table(tables: list[Listed], typed: str, schema: str | None, down: Mapping[str, GateError]) -> Listed:
    """`typed` is a table's own name or its SQL spelling, with or without its schema and source."""
    for fold in (str, str.casefold):
        if found := _matches(tables, typed, schema, fold):
            return _only(found, typed)
    if down:
        raise next(iter(down.values()))
    shown = f"{schema}.{typed}" if schema else typed
    hint = did_you_mean(typed, (one.name for one in tables), "Search for it with list_tables.")
    raise GateError(Code.NOT_FOUND, f"No table {shown}.", hint)


def _matches(tables: list[Listed], typed: str, schema: str | None, fold: Callable[[str], str]) -> list[Listed]:
    """The tables that fit in the most direct way: a name alone comes before one with its schema, and so on."""
    if schema is not None:
        tables = [one for one in tables if fold(schema) in (fold(one.table.schema), fold(one.spell(one.table.schema)))]
    readings = {
        dialect: {tuple(map(fold, parts)) for parts in _readings(typed, dialect)}
        for dialect in {one.dialect for one in tables}
    }
    last_parts = {parts[-1] for options in readings.values() for parts in options if parts}
    named = [one for one in tables if fold(one.table.name) in last_parts]
    qualifiers: list[Callable[[Listed], tuple[str, ...]]] = [
        lambda one: (),
        lambda one: (one.table.schema,),
        lambda one: (one.source,),
        lambda one: (one.source, one.table.schema),
    ]
    for before in qualifiers:
        if found := [one for one in named if tuple(map(fold, (*before(one), one.table.name))) in readings[one.dialect]]:
            return [one for one in found if one.name == one.spell(one.table.name)] or found
    return []


def _readings(typed: str, dialect: Dialect) -> list[tuple[str, ...]]:
    """A dot may separate parts or be in a name, and a source's name is no SQL."""
    first, _, rest = typed.partition(".")
    return [(typed,), name_parts(typed, dialect), (first, rest), (first, *(name_parts(rest, dialect) or [rest]))]


def _only(found: list[Listed], typed: str) -> Listed:
    if len(found) == 1:
        return found[0]
    candidates = ", ".join(f"{one.source}.{one.name}" for one in found[:_MOST_CANDIDATES])
    raise GateError(Code.INVALID_ARGUMENTS, f"{len(found)} tables are called {typed}.", f"Give one of: {candidates}.")
