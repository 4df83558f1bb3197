"""How each server is installed, configured and started."""

import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers.data import MANY_ROWS, ONE_ROW, RAW_READINGS, TENANT
from tests.support.serving import MODERN

TOOLBOX = "toolbox-server==1.15.0"
DBHUB = "@bytebase/dbhub@2.1.0"
CONNECTIONS = 16
KEY = "a-key-for-the-benchmark-only-0123456789"


@dataclass
class Contender:
    """`http` takes the port as its last argument. `free_sql` is a tool and the name of its argument."""

    name: str
    http: list[str]
    stdio: list[str]
    free_sql: tuple[str, str] = ("execute_sql", "sql")
    own_filter: str = f" and {TENANT}"
    token: str | None = None
    revision: str = MODERN


def plantgate(folder, database):
    def tool(sql):
        return {
            "description": "d",
            "source": "erp",
            "sql": sql.format(":key"),
            "parameters": {"key": {"type": "integer"}},
        }

    caller = {"role": "customer", "claims": {"tenant": "acme"}}
    by_tenant = {"where": "tenant = :tenant"}
    readings = "select asset, ts as time, metric, value from readings"
    config = {
        "limits": {"calls_per_minute": 10**9, "concurrent_calls": CONNECTIONS},
        "sources": {"erp": {"url": database.url, "connections": CONNECTIONS}},
        "plant": {
            "assets": {"source": "erp", "sql": "select tag as id from equipment"},
            "telemetry": [{"source": "erp", "sql": readings}],
        },
        "tools": {"one_row": tool(ONE_ROW), "many_rows": tool(MANY_ROWS)},
        "roles": {
            "customer": {
                "tools": ["*"],
                "tables": {
                    "erp.orders": by_tenant,
                    "erp.equipment": by_tenant,
                    "erp.readings": {"where": "asset in :visible_assets"},
                },
            }
        },
        "auth": {
            "local": caller,
            "keys": {"benchmark": {"sha256": hashlib.sha256(KEY.encode()).hexdigest(), **caller}},
        },
    }
    file = folder / "plantgate.yaml"
    file.write_text(json.dumps(config, indent=1))
    serve = [sys.executable, "-m", "plantgate", "serve", str(file)]
    return Contender("Plantgate", [*serve, "--http", "--port"], serve, ("execute_sql_query", "query"), "", KEY)


def toolbox(folder, database, cache):
    home = cache / "toolbox"
    if not home.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", home, TOOLBOX], check=True)
    program = next((home / "toolbox_server/bin").glob("toolbox*"))
    program.chmod(0o755)
    key = [{"name": "key", "type": "integer", "description": "d"}]
    common = {"source": "erp", "description": "d"}
    login = {
        "host": "127.0.0.1",
        "port": str(database.port),
        "database": database.name,
        "user": "admin",
        "password": "-",
    }
    config = {
        "sources": {"erp": {"kind": "postgres", **login, "queryParams": {"pool_max_conns": str(CONNECTIONS)}}},
        "tools": {
            "one_row": {"kind": "postgres-sql", **common, "statement": _filtered(ONE_ROW), "parameters": key},
            "many_rows": {"kind": "postgres-sql", **common, "statement": _filtered(MANY_ROWS), "parameters": key},
            "readings": {"kind": "postgres-sql", **common, "statement": RAW_READINGS},
            "execute_sql": {"kind": "postgres-execute-sql", **common},
        },
    }
    file = folder / "toolbox.yaml"
    file.write_text(json.dumps(config, indent=1))
    serve = [str(program), "--config", str(file), "--disable-version-check", "--log-level", "ERROR"]
    return Contender("Toolbox", [*serve, "--address", "127.0.0.1", "--port"], [*serve, "--stdio"])


def dbhub(folder, database, cache):
    node = shutil.which("node")
    if not node or int(subprocess.check_output([node, "--version"], text=True)[1:].split(".")[0]) < 22:
        sys.exit("DBHub needs Node.js 22 or newer. Put it on PATH.")
    home = cache / "dbhub"
    if not home.exists():
        subprocess.run([shutil.which("npm"), "install", "--silent", "--prefix", home, DBHUB], check=True)
    named = "".join(
        f'[[tools]]\nname = "{name}"\nsource = "erp"\ndescription = "d"\nstatement = "{_filtered(sql)}"\n'
        'parameters = [{name = "key", type = "integer", description = "d"}]\n'
        for name, sql in (("one_row", ONE_ROW), ("many_rows", MANY_ROWS))
    )
    file = folder / "dbhub.toml"
    file.write_text(
        f'[[sources]]\nid = "erp"\ndsn = "{database.url_for("admin:-")}?sslmode=disable"\n'
        f"pool_max_connections = {CONNECTIONS}\n"
        f'[[tools]]\nname = "execute_sql"\nsource = "erp"\nreadonly = true\nmax_rows = 200\n{named}'
    )
    serve = [node, str(home / "node_modules/@bytebase/dbhub/dist/index.js"), "--config", str(file)]
    return Contender("DBHub", [*serve, "--transport", "http", "--host", "127.0.0.1", "--port"], serve)


def empty_sdk():
    """The floor for any server on the official SDK."""
    return Contender("SDK", [], [sys.executable, str(Path(__file__).with_name("empty_server.py"))])


def _filtered(sql):
    return f"{sql.format('$1')} and {TENANT}"
