"""Data files as tables. Each is loaded once into a DuckDB file of its own, and again when it changes."""
