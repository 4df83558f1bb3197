"""Finds the table that a name means, among the tables of one catalog."""

import re
from functools import cached_property

from plantgate.core.catalog import Catalog, Table
from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import did_you_mean
from plantgate.sql.dialects.engine import Engine
from plantgate.sql.shape import USE_DISCOVERY, refused
from plantgate.sql.spelling import table_names

_SYSTEM_NAME = re.compile(
    r"(pg_|sqlite_|duckdb_|pragma_|(information_schema|performance_schema|sys|system|mysql|master)\.)"
)
_FILE_NAME = re.compile(r"[/\\]|\.(csv|tsv|parquet|json|jsonl|ndjson|txt|gz|xlsx|db|duckdb|sqlite)$")


class UnknownNameError(GateError):
    """A name that the catalog lacks, and that a fresher one may have."""


class Tables:
    def __init__(self, catalog: Catalog, engine: Engine) -> None:
        self.catalog = catalog
        self.engine = engine
        self._by_name: dict[str, list[Table]] = {}
        for table in catalog.tables:
            self._by_name.setdefault(table.name.casefold(), []).append(table)

    def find(self, parts: list[tuple[str, bool]]) -> Table:
        """`parts` are the dotted names, each with whether it was quoted."""
        written = ".".join(name for name, _ in parts)[:200]
        if table := self._get(parts):
            if table.kind == "file" and not table.columns:
                cause = " ".join(table.notes) or "Tell the operator: `plantgate check` names the cause."
                raise UnknownNameError(Code.SOURCE_UNAVAILABLE, f"The file of table {written} cannot be read.", cause)
            return table
        if _FILE_NAME.search(written.lower()):
            raise refused(f"Reading the file {written} as a table", "Use list_tables to see what can be read.")
        if _SYSTEM_NAME.match(written.lower()):
            message = f"Reading the system catalog {written} is not allowed."
            raise UnknownNameError(Code.REFUSED, message, USE_DISCOVERY)
        names = table_names(self.catalog, self.engine.dialect).values()
        hint = did_you_mean(parts[-1][0][:200], names, "Use list_tables to see what can be read.")
        raise UnknownNameError(Code.NOT_FOUND, f"No table {written}.", hint)

    def _get(self, parts: list[tuple[str, bool]]) -> Table | None:
        fold = self.engine.fold
        *qualifiers, name = (fold(*part) for part in parts)
        if len(qualifiers) == 2 and qualifiers[0] == fold(self.catalog.database or "", True):
            qualifiers = [schema for schema in qualifiers[1:] if schema]
        if len(qualifiers) > 1:
            return None
        named = [table for table in self._by_name.get(name.casefold(), ()) if fold(table.name, True) == name]
        # MySQL and SQL Server may hold two tables whose names differ only in case.
        named.sort(key=lambda table: table.name != parts[-1][0])
        for schema in qualifiers or [fold(schema, True) for schema in self.catalog.search_path]:
            for table in named:
                if fold(table.schema, True) == schema:
                    return table
        return None

    @cached_property
    def declared_types(self) -> set[str]:
        """The names of the columns' types, in lower case and without quotes, sizes or array brackets."""
        declared = {column.declared_type for table in self.catalog.tables for column in table.columns}
        return {re.split(r"[(\[]", name.lower().replace('"', ""))[0] for name in declared}

    def qualified(self, table: Table) -> str:
        return f"{self.engine.quote(table.schema)}.{self.engine.quote(table.name)}"
