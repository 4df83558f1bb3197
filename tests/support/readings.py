"""A small plant in SQLite, for tests of the telemetry tools."""

from datetime import UTC, datetime, timedelta

from tests.support.engines.sqlite import Sqlite

TELEMETRY = "{source: db, sql: 'select tag as asset, ts as time, metric, value from readings'}"


def ago(**length):
    return datetime.now(UTC).replace(microsecond=0) - timedelta(**length)


def every(step, start, values, tag="A", metric="temp"):
    """A value of None leaves its place empty."""
    return [(tag, start + n * step, metric, value) for n, value in enumerate(values) if value is not None]


def plant_config(folder, readings, limits=(("A", "temp", 10, 85, None),), *, telemetry=TELEMETRY, **extra):
    """`extra` may hold `sources`, `live` and `top`, each as YAML on one line."""
    database = Sqlite(folder / "plant.db")
    database.create("readings", {"tag": "text", "ts": "", "metric": "text", "value": "float"}, readings)
    database.create("limits", dict.fromkeys(("asset", "metric", "low", "high", "unit"), ""), limits)
    tags = sorted({"A", *(row[0] for row in (*readings, *limits))})
    database.create("equipment", {"id": "text", "tenant": "text"}, [(tag, f"of-{tag}") for tag in tags])
    database.execute("create index by_signal on readings (tag, metric, ts)")
    return f"""
        sources: {{db: {database.source()}, {extra.get("sources", "")}}}
        plant:
          assets: {{source: db, sql: select id from equipment}}
          thresholds: {{source: db, sql: select * from limits}}
          telemetry: [{telemetry}]
          live: [{extra.get("live", "")}]
        {extra.get("top", "")}
    """
