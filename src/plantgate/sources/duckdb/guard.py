"""The engine's own verdict on a statement, which holds even if the SQL guard above it were wrong.

Read-only mode and locked settings are not enough: DuckDB calls `WITH x AS (COPY ... TO 'file') ...` a SELECT,
and lets it write to any path that the instance may read.
"""

import re
from collections.abc import Collection

import duckdb
import orjson

from plantgate.core.errors import Code, GateError

_EXPLAIN = re.compile(r"^\s*EXPLAIN\s+(ANALY[SZ]E\s+|\([\w\s,]*\)\s*(?=SELECT|WITH|FROM))?", re.IGNORECASE)
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree", "repeat", "pg_timezone_names"}


def check(connection: duckdb.DuckDBPyConnection, sql: str, functions: Collection[str]) -> frozenset[str]:
    """Refuses all but one read, and gives the lower-case names of the tables in it."""
    serialize = "SELECT json_serialize_sql($1, skip_null := true, skip_empty := true)"
    [(text,)] = connection.execute(serialize, [_EXPLAIN.sub("", sql)]).fetchall()
    parsed = orjson.loads(text)
    if parsed.get("error_type") == "parser":
        hint = 'Correct the syntax. Quote a name that is a keyword: "at".'
        raise GateError(Code.QUERY_FAILED, parsed["error_message"], hint)
    if parsed["error"] or len(parsed.get("statements", ())) != 1:
        raise _refusal("Only one SELECT can run here.")

    allowed = _TABLE_FUNCTIONS | {name.lower() for name in functions}
    tables = set()
    pending = [parsed]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            pending += node.values()
            kind = str(node.get("type"))
            if kind.endswith("_NODE") and kind not in _READING_NODES:
                raise _refusal("A query cannot change or write anything.")
            if kind == "TABLE_FUNCTION" and (name := node["function"]["function_name"].lower()) not in allowed:
                raise _refusal(f"The table function {name} is not allowed.")
            if kind == "BASE_TABLE":
                tables.add(node["table_name"].lower())
    return frozenset(tables)


def _refusal(message: str) -> GateError:
    return GateError(Code.REFUSED, message, "Send one SELECT over the source's tables. A PIVOT needs its IN list.")
