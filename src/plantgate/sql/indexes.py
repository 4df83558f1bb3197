"""Which of a table's columns and indexes lie behind a mapping. A guess from its words, so only for speed and advice."""

from plantgate.core.catalog import Catalog, Table
from plantgate.sql.tokens import Text

_NAMES = ("word", "quoted")


def column_behind(alias: str, text: Text, table: Table) -> str | None:
    """The `ts` of `ts as time`, or the table's own column of that name."""
    columns = {column.name.casefold(): column.name for column in table.columns}
    for index, token in enumerate(text.tokens):
        if token.kind in _NAMES and token.name.casefold() == alias and text.token(index - 1).word == "as":
            before, earlier = text.token(index - 2), text.token(index - 3)
            is_bare = before.kind in _NAMES and (earlier.text in (".", ",") or earlier.word == "select")
            return columns.get(before.name.casefold()) if is_bare else None
    return columns.get(alias)


def has_index_on(aliases: tuple[str, ...], text: Text, catalog: Catalog) -> bool:
    """Whether a table that the mapping names has an index that starts with those columns, in that order."""
    named = {token.name.casefold() for token in text.tokens if token.kind in _NAMES}
    return any(
        index[: len(aliases)] == tuple(column_behind(alias, text, table) for alias in aliases)
        for table in catalog.tables
        if table.name.casefold() in named
        for index in table.indexes
    )
