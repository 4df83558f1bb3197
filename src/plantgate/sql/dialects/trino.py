"""Trino."""

import json
from collections.abc import Sequence

from plantgate.sql.dialects.engine import STRING, Bind, Engine, spelled_out, words

_FUNCTIONS = words("""
    any_value approx_distinct approx_most_frequent approx_percentile approx_set arbitrary array_agg avg bitwise_and_agg
    bitwise_or_agg bool_and bool_or checksum corr count count_if covar_pop covar_samp every geometric_mean grouping
    histogram kurtosis listagg map_agg map_union max max_by merge min min_by multimap_agg numeric_histogram qdigest_agg
    reduce_agg regr_intercept regr_slope skewness stddev stddev_pop stddev_samp sum tdigest_agg value_at_quantile
    values_at_quantiles var_pop var_samp variance
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

    abs acos asin atan atan2 beta_cdf bit_count bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor cbrt ceil ceiling cos cosh cosine_similarity degrees e exp floor from_base infinity
    inverse_beta_cdf inverse_normal_cdf is_finite is_infinite is_nan ln log log10 log2 mod nan normal_cdf pi pow power
    radians rand random round sign sin sinh sqrt tan tanh to_base truncate width_bucket wilson_interval_lower
    wilson_interval_upper
    coalesce greatest if least nullif try try_cast typeof uuid version

    chr codepoint concat concat_ws crc32 format format_number from_base64 from_hex from_utf8 hamming_distance length
    levenshtein_distance lower lpad ltrim md5 normalize position regexp_count regexp_extract regexp_extract_all
    regexp_like regexp_position regexp_replace regexp_split replace reverse rpad rtrim sha1 sha256 sha512 soundex split
    split_part split_to_map starts_with strpos substr substring to_base64 to_hex to_utf8 translate trim upper url_decode
    url_encode url_extract_host url_extract_parameter url_extract_path url_extract_query word_stem xxhash64

    at_timezone current_time current_timestamp current_timezone date date_add date_diff date_format date_parse
    date_trunc day day_of_month day_of_week day_of_year dow doy extract format_datetime from_iso8601_date
    from_iso8601_timestamp from_iso8601_timestamp_nanos from_unixtime from_unixtime_nanos hour human_readable_seconds
    last_day_of_month localtime localtimestamp millisecond minute month now parse_datetime parse_duration quarter second
    timezone_hour timezone_minute to_iso8601 to_milliseconds to_unixtime week week_of_year with_timezone year
    year_of_week yow

    all_match any_match array_distinct array_except array_histogram array_intersect array_join array_max array_min
    array_position array_remove array_sort array_union arrays_overlap cardinality combinations contains
    contains_sequence element_at filter flatten map map_concat map_entries map_filter map_from_entries map_keys
    map_values map_zip_with ngrams none_match reduce repeat sequence shuffle slice transform transform_keys
    transform_values trim_array unnest zip zip_with

    is_json_scalar json_array json_array_contains json_array_get json_array_length json_exists json_extract
    json_extract_scalar json_format json_object json_parse json_query json_size json_value

    array char decimal row time timestamp varchar
""")

# Planning slows sharply with the length of a list, but only a list can prune a connector's partitions.
_MOST_SPELLED_OUT = 500


def _in_list(values: Sequence[object], negated: bool, bind: Bind) -> str:
    if len(values) <= _MOST_SPELLED_OUT:
        return spelled_out(values, negated, bind)
    item = "BIGINT" if all(isinstance(value, int) for value in values) else "VARCHAR"
    listed = f"CAST(json_parse({bind(json.dumps(values, default=str, separators=(',', ':')))}) AS ARRAY({item}))"
    return f"{'NOT IN' if negated else 'IN'} (SELECT * FROM UNNEST({listed}))"


ENGINE = Engine(
    dialect="trino",
    strings=f"(?:[xX]|[uU]&)?{STRING}",
    refused_text={r"\?": "A placeholder", "`": "A backtick"},
    functions=_FUNCTIONS,
    table_functions=words("unnest"),
    explain_options=words("analyze verbose type logical distributed validate io format text json"),
    placeholder=lambda *_: "?",
    numbered=False,
    in_list=_in_list,
    fence="SELECT {columns} FROM {rest} LIMIT 9223372036854775807",
    exact_text_types=("varchar",),
)
