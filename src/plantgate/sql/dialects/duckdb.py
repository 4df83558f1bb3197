"""DuckDB, for its database files and for data files."""

from collections.abc import Sequence

import orjson

from plantgate.sql.dialects.engine import STRING, Bind, Engine, spelled_out, words
from plantgate.sql.dialects.postgres import DOLLAR_STRING, ESCAPE_STRING

_FUNCTIONS = words("""
    count
""")

_JSON_TYPES = {int: "BIGINT", float: "DOUBLE"}


def _in_json(values: Sequence[object], negated: bool, bind: Bind) -> str:
    if len(values) <= 100:
        return spelled_out(values, negated, bind)
    # The driver converts a Python list item by item, far more slowly than the engine reads JSON.
    array = bind(orjson.dumps(values, default=str).decode())
    item = _JSON_TYPES.get(type(values[0]), "VARCHAR")
    return f"""{"NOT IN" if negated else "IN"} (SELECT unnest(from_json({array}, '["{item}"]')))"""


ENGINE = Engine(
    dialect="duckdb",
    strings=f"{ESCAPE_STRING}|{DOLLAR_STRING}|[nNbBxX]?{STRING}",
    nested_comments=True,
    refused_text={'[uU]&(?=")': "A name with Unicode escapes"},
    functions=_FUNCTIONS,
    refused_words=words("describe show summarize pivot_longer pivot_wider"),
    explain_options=words("analyze analyse format text json"),
    chains_calls=True,
    placeholder=lambda position, _: f"${position}",
    in_list=_in_json,
    fence="SELECT {columns} FROM {rest} OFFSET 0",
)
