"""Whether a telemetry mapping's table has an index that finds one asset's readings by time."""

from plantgate.core.catalog import Catalog
from plantgate.sql.compiler import tables_read
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.indexes import column_behind
from plantgate.sql.tokens import split

# Column stores skip by time with no index.
_ROW_STORES = ("postgres", "sqlite", "mysql", "tsql")


def missing_index(sql: str, engine: Engine, catalog: Catalog) -> str | None:
    """The advice, if there is any. A view's or an expression's indexes cannot be told from here."""
    if engine.dialect not in _ROW_STORES:
        return None
    text = split(sql, engine)
    named = {(*(part.casefold() for part in parts[-2:]),) for parts in tables_read(sql, engine)}
    for table in catalog.tables:
        by_bare_name = table.schema in catalog.search_path and (table.name.casefold(),) in named
        is_read = by_bare_name or (table.schema.casefold(), table.name.casefold()) in named
        time = is_read and table.kind == "table" and column_behind("time", text, table)
        if not time:
            continue
        keys = [column for name in ("asset", "metric") if (column := column_behind(name, text, table))]
        if not any(_serves(index, keys, time) for index in table.indexes):
            columns = ", ".join(map(engine.quote, [*keys, time]))
            name = ".".join(map(engine.quote, [table.name] if by_bare_name else [table.schema, table.name]))
            return (
                f"{table.name} has no index that finds an asset's readings by time, so calls slow down as it grows. "
                f"Add one:\nCREATE INDEX {engine.quote(table.name + '_by_time')} ON {name} ({columns});"
            )
    return None


def _serves(index: tuple[str, ...], keys: list[str], time: str) -> bool:
    if time not in index:
        return False
    leading = index[: index.index(time)]
    # What else leads it may be a key that the mapping reaches through a join.
    return bool(leading) if keys else True
