"""DuckDB, run in child processes. Importing this package does not import the driver."""

from plantgate.sources.duckdb.source import DuckDbSource

__all__ = ["DuckDbSource"]
