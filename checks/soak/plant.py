"""The plant that the soak runs on: two tenants, with values that follow from their keys."""

import hashlib
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TENANTS = ("acme", "borealis")
ASSETS_EACH = 10
ORDERS = 2000
READINGS = 5000
DEADLINE_SECONDS = 3

SCRIPT = f"""
create table equipment as
  select tenant || '-' || n as tag, tenant, n
  from unnest(array{list(TENANTS)}) tenant, generate_series(0, {ASSETS_EACH - 1}) n;
create table limits as select tag, 'pressure' as metric, 5 as high from equipment;
create table orders as
  select n as id, (array{list(TENANTS)})[n % 2 + 1] as tenant, n * 3 as total from generate_series(0, {ORDERS - 1}) n;
create table readings as
  select tag, timestamptz '2026-01-01 00:00Z' + step * interval '1 minute' as ts, (n + step % 2)::float8 as temperature
  from equipment, generate_series(0, {READINGS - 1}) step;
create index on equipment (tag);
create index on orders (id);
create index on readings (tag, ts);
analyze;
"""


def key_of(tenant):
    return f"a-key-for-the-soak-only-{tenant}"


def config(database_url, broker_url, downstream_url, audit, edition):
    """Each edition changes the database's settings, so that a reload replaces its pool."""
    by_tenant, by_asset = {"where": "tenant = :tenant"}, {"where": "tag in :visible_assets"}
    return json.dumps(
        {
            "state": database_url,
            "audit": str(audit),
            "limits": {"timeout": f"{DEADLINE_SECONDS}s", "calls_per_minute": 1_000_000},
            "sources": {
                "erp": {"url": database_url, "connections": 8 + edition % 2},
                "broker": {"url": broker_url},
                "cmms": {"url": downstream_url},
            },
            "plant": {
                "assets": {"source": "erp", "sql": "select tag as id from equipment"},
                "thresholds": {"source": "erp", "sql": "select tag as asset, metric, high from limits"},
                "telemetry": [{"source": "erp", "sql": "select tag as asset, ts as time, temperature from readings"}],
                "live": [{"source": "broker", "topic": "plant/{asset}/{metric}"}],
            },
            "tools": {
                "order": {
                    "description": "One order.",
                    "source": "erp",
                    "sql": "select id, tenant, total from orders where id = :id",
                    "parameters": {"id": {"type": "integer"}},
                }
            },
            "actions": {
                "restart": {
                    "description": "Restart.",
                    "parameters": {"asset": {"type": "asset"}, "ticket": {"type": "string"}},
                    "effect": "Restart {asset}.",
                    "run": {"source": "cmms", "request": {"path": "/{ticket}"}},
                }
            },
            "roles": {
                "operator": {"tables": {"*": {}}, "approves": ["restart"]},
                "customer": {
                    "tools": ["*"],
                    "actions": ["restart"],
                    "tables": {
                        "erp.equipment": by_tenant,
                        "erp.orders": by_tenant,
                        "erp.limits": by_asset,
                        "erp.readings": by_asset,
                    },
                },
            },
            "auth": {
                "local": {"role": "operator"},
                "keys": {
                    tenant: {
                        "sha256": hashlib.sha256(key_of(tenant).encode()).hexdigest(),
                        "role": "customer",
                        "claims": {"tenant": tenant},
                    }
                    for tenant in TENANTS
                },
            },
        },
        indent=1,
    )


class Downstream(ThreadingHTTPServer):
    """Counts the effects of each ticket, and ignores idempotency keys, so that a repeat would show."""

    def __init__(self):
        effects = self.effects = Counter()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                effects[self.path[1:]] += 1
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
