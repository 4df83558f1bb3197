"""PostgreSQL, and TimescaleDB on top of it."""
