"""SQLite."""

from collections.abc import Sequence

import orjson

from plantgate.sql.dialects.engine import BACKTICKED, DOUBLE_QUOTED, STRING, Bind, Engine, spelled_out, words

_FUNCTIONS = words("""
    avg count group_concat max median min percentile percentile_cont percentile_disc string_agg sum total
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

    abs char coalesce concat concat_ws format glob hex if ifnull iif instr length like likelihood likely lower ltrim
    nullif octet_length printf quote random randomblob replace round rtrim sign soundex sqlite_version substr substring
    trim typeof unhex unicode unistr unlikely upper zeroblob

    acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 log2 mod pi pow power
    radians sin sinh sqrt tan tanh trunc

    date datetime julianday strftime time timediff unixepoch

    json json_array json_array_length json_error_position json_extract json_group_array json_group_object
    json_insert json_object json_patch json_pretty json_quote json_remove json_replace json_set json_type
    json_valid jsonb jsonb_array jsonb_extract jsonb_group_array jsonb_group_object jsonb_object

    bm25 highlight snippet
""")


def _in_json(values: Sequence[object], negated: bool, bind: Bind) -> str:
    if len(values) <= 100:
        return spelled_out(values, negated, bind)
    # The plus lets the column's affinity apply to each value, as it does to a parameter.
    array = bind(orjson.dumps(values, default=str).decode())
    return f"{'NOT IN' if negated else 'IN'} (SELECT +value FROM json_each({array}))"


ENGINE = Engine(
    dialect="sqlite",
    strings=f"[xX]?{STRING}",
    quoted_names=rf"{DOUBLE_QUOTED}|{BACKTICKED}|\[[^\]]*+\]",
    line_comment=r"--[^\n]*",
    refused_text={r"[?@$#]\w*": "A parameter"},
    plain_words=words("anti apply asof pivot qualify semi unpivot"),
    # A double-quoted name that matches no column would silently become a string.
    quotes="``",
    functions=_FUNCTIONS,
    table_functions=words("generate_series json_each json_tree"),
    in_takes_table=True,
    explain_options=words("query plan"),
    implicit_recursion=True,
    lists_subqueries_whole=True,
    names_columns_by_text=True,
    placeholder=lambda position, _: f"?{position}",
    in_list=_in_json,
    fence="SELECT {columns} FROM {rest} LIMIT -1 OFFSET 0",
    masked_text="CAST('***' AS TEXT)",
    comparisons_never_fail=True,
)
