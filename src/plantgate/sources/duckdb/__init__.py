"""DuckDB, run in child processes. They import this package, so it must stay empty."""
