"""A plant of any size on any engine, seen by a tenant under row rules, and what to ask of it."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from plantgate.config.auth import key_digest

BEFORE = {
    "postgres": "timestamp '{now}' - ({seconds}) * interval '1 second'",
    "duckdb": "timestamp '{now}' - ({seconds}) * interval '1 second'",
    "trino": "timestamp '{now}' - ({seconds}) * interval '1' second",
    "sqlite": "datetime('{now}', -({seconds}) || ' seconds')",
    "mysql": "timestamp '{now}' - interval ({seconds}) second",
    "clickhouse": "toDateTime('{now}', 'UTC') - ({seconds})",
}
TABLES = {
    "equipment": {"tag": "varchar(40)", "name": "varchar(80)", "parent": "varchar(40)", "tenant": "varchar(40)"},
    "alarms": {"tag": "varchar(40)", "metric": "varchar(40)", "high": "float"},
    "readings": {"tag": "varchar(40)", "metric": "varchar(40)", "ts": "timestamp", "val": "float"},
    "incidents": {"id": "varchar(40)", "title": "varchar(80)", "tag": "varchar(40)", "opened": "timestamp"},
    "events": {"id": "integer", "incident": "varchar(40)", "ts": "timestamp", "message": "varchar(80)"},
}
INDEXES = ["equipment (tag)", "alarms (tag)", "readings (tag, metric, ts)", "incidents (id)", "events (incident, ts)"]
PROCEDURE = '''
import plantgate

@plantgate.tool
def hottest(ctx: plantgate.Context, asset_id: plantgate.AssetId) -> float:
    """The highest limit."""
    return ctx.query("db", "select max(high) as high from alarms where tag = :tag", tag=asset_id)[0]["high"]
'''
KEY = "a-key-for-the-benchmark-only-0123456789"
READINGS_OF_EACH = 100


@dataclass
class Size:
    """`readings` are those of one sensor, a second apart, and `events` those of one incident."""

    assets: int
    readings: int
    events: int


# The large one is ten times what the other benchmarks and the demo use.
SIZES = {"small": Size(20, 2_000, 60), "large": Size(10_000, 2_600_000, 6_000)}


def fill(engine, size):
    now = datetime.now(UTC).replace(microsecond=0, tzinfo=None)
    tags = [f"PUMP-{number}" for number in range(size.assets)]
    rows = {
        "equipment": [(tag, f"Feed pump {n}", tags[n // 10], "ab"[n % 2]) for n, tag in enumerate(tags)],
        "alarms": [(tag, "flow", 85.0) for tag in tags],
        "incidents": [(f"INC-{n}", f"Leak {n}", tag, now - timedelta(hours=n)) for n, tag in enumerate(tags)],
        "events": [(n, "INC-2", now - timedelta(seconds=n // 3), f"Step {n}") for n in range(size.events)],
    }
    for table, columns in TABLES.items():
        engine.create(table, columns, rows.get(table, ()))
    engine.create("numbers", {"n": "integer"}, [(number,) for number in range(2000)])

    def before(seconds):
        return BEFORE[engine.dialect].format(now=now, seconds=seconds)

    engine.execute(
        f"insert into readings select 'PUMP-2', 'flow', {before('a.n * 2000 + b.n')}, 70 + 16 * sin(b.n / 318.3) "
        f"from numbers a cross join numbers b where a.n < {size.readings // 2000}"
    )
    engine.execute(
        f"insert into readings select tag, 'flow', {before('n * 300')}, 70 + n % 9 "
        f"from equipment cross join numbers where n < {READINGS_OF_EACH} and tag <> 'PUMP-2'"
    )
    if engine.name in ("postgres", "sqlite", "mysql"):
        for number, index in enumerate(INDEXES):
            engine.execute(f"create index index_{number} on {index}")
        engine.execute({"postgres": "vacuum analyze", "sqlite": "analyze"}.get(engine.name, "analyze table readings"))


def write_config(folder, engine):
    def mapped(sql, **more):
        return {"source": "db", "sql": sql, **more}

    caller = {"role": "tenant", "claims": {"tenant": "a"}}
    visible = {"where": "tag in :visible_assets"}
    asset = {"asset_id": {"type": "asset"}}
    config = {
        "timezone": "Europe/Berlin",
        "limits": {"calls_per_minute": 10**6, "timeout": "120s"},
        "sources": {
            "db": json.loads(engine.source(timezone="UTC")),
            "commands": {"url": "sqlite:///commands.db", "writable": True},
        },
        "plant": {
            "assets": mapped("select tag as id, name, parent from equipment"),
            "thresholds": mapped("select tag as asset, metric, high from alarms"),
            "telemetry": [mapped("select tag as asset, ts as time, metric, val as value from readings", max_age="1h")],
            "incidents": mapped("select id, title, opened, tag as asset from incidents"),
            "events": [mapped("select id, incident, ts as time, message from events")],
        },
        "tools": {"named": mapped("select * from alarms where tag = :asset_id", description="d", parameters=asset)},
        "actions": {
            "restart": {
                "description": "d",
                "parameters": asset,
                "effect": "Restart {asset_id}.",
                "run": {"source": "commands", "sql": "insert into commands values (:asset_id)"},
            }
        },
        "modules": ["procedure.py"],
        "roles": {
            "tenant": {
                "tools": ["*"],
                "actions": ["restart"],
                "approves": ["restart"],
                "tables": {
                    "db.equipment": {"where": "tenant = :tenant"},
                    **{f"db.{table}": visible for table in ("alarms", "readings", "incidents")},
                    "db.events": {"where": "incident in (select id from incidents where tag in :visible_assets)"},
                },
            }
        },
        "auth": {"local": caller, "keys": {"sweep": {"sha256": key_digest(KEY), **caller}}},
    }
    (folder / "procedure.py").write_text(PROCEDURE, encoding="utf-8")
    (folder / "plantgate.yaml").write_text(json.dumps(config, indent=1), encoding="utf-8")
    return folder / "plantgate.yaml"


def questions(size):
    """By label: the tool, its arguments, and text that a right answer holds."""
    pump, history = {"asset_id": "PUMP-2"}, {"asset_id": "PUMP-2", "start": "-31d"}
    joined = "select e.name, a.high from equipment e join alarms a on a.tag = e.tag where e.tag = 'PUMP-2'"
    return {
        "list assets": ("find_assets", {}, f'"total":{size.assets // 2}'),
        "search assets": ("find_assets", {"search": "feed 18"}, "PUMP-18"),
        "one asset": ("query_asset_database", pump, "Feed pump 2"),
        "one asset, as typed": ("query_asset_database", {"asset_id": "pump 18"}, "Feed pump 18"),
        "one asset, misspelt": ("query_asset_database", {"asset_id": "PUMPP-18"}, "PUMP-18"),
        "latest value": ("get_telemetry", pump, '"value":70'),
        "history": ("get_telemetry", history, f'"count":{size.readings}'),
        "history, charted": ("get_telemetry", history | {"chart": True}, f'"count":{size.readings}'),
        "verdict": ("check_thresholds", pump, '"verdict":"ok"'),
        "excursions": ("check_thresholds", history, f'"excursion_count":{size.readings // 2000}'),
        "fleet now": ("check_thresholds", {}, f'"ok":{size.assets // 2}'),
        "fleet over an hour": ("check_thresholds", {"start": "-1h"}, '"breach":1'),
        "search incidents": ("find_incidents", {"search": "leak"}, f'"total":{size.assets // 2}'),
        "timeline": ("get_incident_timeline", {"incident_id": "INC-2"}, f'"total":{size.events}'),
        "list tables": ("list_tables", {}, "readings"),
        "describe a table": ("describe_table", {"table": "readings"}, "metric"),
        "free SQL, a join": ("execute_sql_query", {"query": joined}, "Feed pump 2"),
        "free SQL, cut short": ("execute_sql_query", {"query": "select * from readings"}, '"truncated":true'),
        "named tool": ("named", pump, "85"),
        "procedure": ("hottest", pump, "85"),
        "action preview": ("restart", pump | {"idempotency_key": "sweep-key-1"}, "Restart PUMP-2"),
    }
