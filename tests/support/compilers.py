"""The guard and the policy with no database behind them."""

from pathlib import Path

from plantgate.config.roles import Limits, Role
from plantgate.core.catalog import Catalog, Column, Table
from plantgate.policy.access import Access
from plantgate.policy.view import view_of
from plantgate.sql.compiler import Compiler
from plantgate.sql.dialects import engine_of

CASES = Path(__file__).parents[1] / "sql" / "cases"

TABLES = {
    "assets": {"id": "integer", "name": "text", "site": "text", "note": "text", "created_on": "date"},
    "readings": {"asset_id": "integer", "ts": "timestamp", "value": "float"},
}
SCHEMAS = {"postgres": "public", "sqlite": "main", "duckdb": "main", "tsql": "dbo"}


def compiler_of(dialect, catalog=None, tables=None, functions=()):
    """`tables` is a role's `tables`, for the source `db`."""
    schema = SCHEMAS.get(dialect, "plant")
    catalog = catalog or Catalog(
        tuple(
            Table(schema, name, "table", tuple(Column(column, kind, kind) for column, kind in columns.items()))
            for name, columns in TABLES.items()
        ),
        (schema,),
    )
    access = Access("role", Role(tables=tables or {"*": {}}), Limits())
    return Compiler(engine_of(dialect), catalog, view_of(catalog, "db", access), functions)


def cases(dialect, verdict):
    """The queries in <dialect>.<verdict>.sql and common.<verdict>.sql. Blank lines separate them."""
    files = [CASES / f"{name}.{verdict}.sql" for name in ("common", dialect)]
    texts = [file.read_text(encoding="utf-8") for file in files if file.exists()]
    return [case.strip() for text in texts for case in text.split("\n\n") if case.strip()]
