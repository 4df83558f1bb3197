"""SQLite database files."""

from plantgate.sources.sqlite.source import SqliteSource

__all__ = ["SqliteSource"]
