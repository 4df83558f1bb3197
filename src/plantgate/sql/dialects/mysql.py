"""MySQL and MariaDB. The source turns off every `sql_mode` that would change how a statement is split."""

from collections.abc import Sequence

from plantgate.sql.dialects.engine import BACKSLASH_STRING, BACKTICKED, Bind, Engine, spelled_out, words

_FUNCTIONS = words("""
    any_value avg bit_and bit_or bit_xor count group_concat grouping json_arrayagg json_objectagg max median min std
    stddev stddev_pop stddev_samp sum var_pop var_samp variance
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank percentile_cont percentile_disc
    rank row_number

    abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 degrees div exp floor ln log log10 log2 mod pi
    pow power radians rand round sign sin sqrt tan truncate
    coalesce greatest if ifnull interval isnull least nullif nvl nvl2 version xor database decode_oracle

    ascii bin bit_length char char_length character_length charset chr collation concat concat_ws convert elt
    export_set field find_in_set format from_base64 hex insert instr lcase left length locate lower lpad ltrim make_set
    match against md5 mid natural_sort_key oct octet_length ord position quote regexp regexp_instr regexp_like
    regexp_replace regexp_substr repeat replace reverse right rlike rpad rtrim sha sha1 sha2 soundex space strcmp substr
    substring substring_index to_base64 to_char trim ucase unhex upper crc32c extractvalue lengthb sformat
    bin_to_uuid inet6_aton inet6_ntoa inet_aton inet_ntoa is_ipv4 is_ipv6 is_uuid uuid uuid_to_bin

    add_months adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date date_add
    date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear extract from_days from_unixtime get_format
    hour last_day localtime localtimestamp makedate maketime microsecond minute month monthname now period_add
    period_diff quarter sec_to_time second str_to_date subdate subtime sysdate time time_format time_to_sec timediff
    timestamp timestampadd timestampdiff to_days to_seconds unix_timestamp utc_date utc_time utc_timestamp week weekday
    weekofyear year yearweek

    json_array json_array_append json_array_insert json_compact json_contains json_contains_path json_depth json_equals
    json_exists json_extract json_insert json_keys json_length json_merge json_merge_patch json_merge_preserve
    json_object json_overlaps json_pretty json_query json_quote json_remove json_replace json_search json_set json_table
    json_type json_unquote json_valid json_value of json_detailed json_loose json_normalize

    point st_area st_asgeojson st_astext st_buffer st_centroid st_contains st_distance st_distance_sphere
    st_envelope st_geomfromtext st_intersects st_latitude st_length st_longitude st_within st_x st_y

    bigint binary datetime dec decimal double float int integer nchar numeric varbinary varchar
""")


def _in_list(values: Sequence[object], negated: bool, bind: Bind) -> str:
    if values:
        return spelled_out(values, negated, bind)
    return f"{'NOT IN' if negated else 'IN'} (SELECT NULL FROM DUAL WHERE 1 = 0)"


ENGINE = Engine(
    dialect="mysql",
    strings=rf"[nNbBxX]?{BACKSLASH_STRING}|\"(?:[^\"\\]|\"\"|\\.)*+\"",
    quoted_names=BACKTICKED,
    line_comment=r"(?:#|--(?![^\x00-\x20\x7f]))[^\n]*",
    refused_text={
        r"/\*M?!": "A comment that the server runs",
        r"/\*\+": "An optimizer hint",
        # Once that comment was blanked, the two minus signs would start another.
        "--[/#]": "A double minus joined to a comment",
        "@": "A variable",
        r"[{\\$?]": "An escape or a placeholder",
    },
    quotes="``",
    functions=_FUNCTIONS,
    table_functions=words("json_table"),
    refused_words=words("into lock outfile procedure"),
    plain_words=words("anti apply asof full glob ilike pivot qualify semi unpivot"),
    bare_tables=words("dual"),
    explain_options=words("analyze extended format = json traditional tree"),
    names_columns_by_text=True,
    groups_by_key=True,
    # The source writes the value here. No statement can otherwise hold a NUL.
    placeholder=lambda *_: "\0",
    numbered=False,
    in_list=_in_list,
    fence="SELECT {columns} FROM {rest} LIMIT 9223372036854775807",
    compares_decimals_safely=True,
)
