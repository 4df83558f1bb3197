"""PostgreSQL, and TimescaleDB on top of it."""

from plantgate.sources.postgres.source import PostgresDatabase, PostgresSource

__all__ = ["PostgresDatabase", "PostgresSource"]
