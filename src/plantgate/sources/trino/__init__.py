"""Trino. One source is one catalog, or one schema of it."""
