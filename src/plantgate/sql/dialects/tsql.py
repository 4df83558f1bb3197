"""SQL Server 2016 and later, and Azure SQL."""

import json
from collections.abc import Sequence

from plantgate.sql.dialects.engine import DOUBLE_QUOTED, STRING, Bind, Engine, spelled_out, words

_FUNCTIONS = words("""
    approx_count_distinct approx_percentile_cont approx_percentile_disc avg checksum_agg count count_big grouping
    grouping_id max min stdev stdevp string_agg sum var varp
    cume_dist dense_rank first_value lag last_value lead ntile percent_rank percentile_cont percentile_disc rank
    row_number

    abs acos asin atan atn2 bit_count ceiling cos cot degrees exp floor get_bit left_shift log log10 pi power radians
    rand right_shift round set_bit sign sin sqrt square tan
    choose coalesce greatest iif isnull least nullif binary_checksum checksum hashbytes newid
    convert datalength isdate isnumeric parse try_cast try_convert try_parse

    ascii char charindex concat concat_ws difference format left len lower ltrim nchar patindex quotename regexp_count
    regexp_instr regexp_like regexp_replace regexp_substr replace replicate reverse right rtrim soundex space str
    string_escape stuff substring translate trim unicode upper

    date_bucket dateadd datediff datediff_big datefromparts datename datepart datetime2fromparts datetimefromparts
    datetimeoffsetfromparts datetrunc day eomonth getdate getutcdate month smalldatetimefromparts switchoffset
    sysdatetime sysdatetimeoffset sysutcdatetime timefromparts todatetimeoffset year

    isjson json_array json_arrayagg json_modify json_object json_objectagg json_path_exists json_query json_value
    openjson option path root

    binary datetime2 datetimeoffset dec decimal float numeric nvarchar time varbinary varchar
""")
_TABLE_FUNCTIONS = words("generate_series openjson string_split")

# A batch needs no semicolons, so each of these would begin a second statement wherever it stood.
_STATEMENTS = words("""
    alter backup begin break bulk checkpoint close commit continue create dbcc deallocate declare delete deny drop
    exec execute goto grant if insert kill merge open print raiserror readtext reconfigure restore return revert
    revoke rollback save set setuser shutdown truncate update updatetext use waitfor while writetext
""")

# Latin, Greek, Cyrillic, kana, Han and Hangul.
_LETTERS = (
    r"\xc0-\xd6\xd8-\xf6\xf8-\u017f\u0391-\u03c9\u0401-\u045f\u3041-\u3093\u30a1-\u30f6\u4e00-\u9fa5\uac00-\ud7a3"
)
_MOST_SPELLED_OUT = 100


def _in_list(values: Sequence[object], negated: bool, bind: Bind) -> str:
    """A statement takes 2,100 parameters at most."""
    if not values:
        # A bare NULL would be an int, which a date or a uniqueidentifier cannot be compared with.
        return f"{'NOT IN' if negated else 'IN'} (SELECT CAST(NULL AS nvarchar(1)) WHERE 1 = 0)"
    if len(values) <= _MOST_SPELLED_OUT:
        return spelled_out(values, negated, bind)
    item = "bigint" if all(isinstance(value, int) for value in values) else "nvarchar(4000)"
    listed = f"OPENJSON({bind(json.dumps(values, default=str))}) WITH (item {item} '$')"
    return f"{'NOT IN' if negated else 'IN'} (SELECT item FROM {listed})"


ENGINE = Engine(
    dialect="tsql",
    strings=f"[nN]?{STRING}",
    quoted_names=rf"\[(?:[^\]]|\]\])*+\]|{DOUBLE_QUOTED}",
    nested_comments=True,
    refused_text={
        "[@#$]": "A variable or a temporary table",
        r"[{\\?]": "An escape or a placeholder",
        # The server reads `£delete` as an amount of money and a DELETE.
        rf"[A-Za-z0-9_{_LETTERS}]*+[^\t\n\f\r -~{_LETTERS}]": "A name with an unusual character, outside [brackets],",
    },
    quotes="[]",
    functions=_FUNCTIONS,
    table_functions=_TABLE_FUNCTIONS,
    refused_words=_STATEMENTS | words("holdlock into opendatasource openquery openrowset openxml trigger"),
    # A list of numbers, which stood in for generate_series before SQL Server 2022.
    bare_tables=words("master..spt_values master.dbo.spt_values"),
    explain_options=None,
    implicit_recursion=True,
    placeholder=lambda *_: "?",
    numbered=False,
    in_list=_in_list,
    fence="SELECT TOP (9223372036854775807) {columns} FROM {rest}",
    limit=None,
)
