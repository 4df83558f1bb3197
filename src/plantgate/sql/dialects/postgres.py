"""PostgreSQL, with TimescaleDB's functions."""

from collections.abc import Sequence

from plantgate.sql.dialects.engine import BACKSLASH_STRING, STRING, Bind, Converted, Engine, lower_unless_quoted, words

# A string goes on after a line break, and one that began with E keeps its escapes there.
_CONTINUED = r"(?:[ \t\f]|--[^\r\n]*+)*+[\r\n](?:[ \t\f\r\n]|--[^\r\n]*+)*+"
_ESCAPE_STRING = rf"[eE]{BACKSLASH_STRING}(?:{_CONTINUED}{BACKSLASH_STRING})*+"
DOLLAR_STRING = r"(?P<tag>\$(?:[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_\x80-\U0010ffff]*+)?\$).*?(?:(?P=tag)|\Z)"

_TYPES = words("""
    bigint bit bool boolean box bpchar bytea char character cidr circle date datemultirange daterange dec decimal
    double float float4 float8 inet int int2 int4 int4multirange int4range int8 int8multirange int8range integer
    interval json jsonb jsonpath line lseg macaddr macaddr8 money name national nchar numeric nummultirange numrange
    path point polygon real regconfig smallint text time timestamp timestamptz timetz tsmultirange tsquery tsrange
    tstzmultirange tstzrange tsvector uuid varbit varchar xml
""")

_COMPARED_SAFELY = {"smallint", "integer", "bigint", "real", "double precision", "boolean", "date", "uuid"}

_FUNCTIONS = words("""
    any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every grouping max
    min mode percentile_cont percentile_disc range_agg range_intersect_agg regr_avgx regr_avgy regr_count
    regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg sum var_pop
    var_samp variance cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number

    abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot cotd
    degrees div erf erfc exp factorial floor gamma gcd lcm lgamma ln log log10 min_scale mod pi pow power radians random
    random_normal round scale sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket
    coalesce greatest least nullif num_nonnulls num_nulls pg_typeof pg_column_size pg_size_pretty current_database
    current_schema version gen_random_uuid uuid_extract_timestamp uuid_extract_version

    ascii bit_count bit_length btrim casefold char_length character_length chr concat concat_ws convert convert_from
    convert_to crc32 decode encode format get_bit get_byte initcap left length lower lpad ltrim md5 normalize
    octet_length overlay parse_ident position quote_ident quote_literal quote_nullable regexp_count regexp_instr
    regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table regexp_substr
    repeat replace reverse right rpad rtrim set_bit set_byte sha224 sha256 sha384 sha512 split_part starts_with
    string_to_array string_to_table strpos substr substring to_ascii to_bin to_char to_hex to_number to_oct translate
    trim unistr upper difference levenshtein similarity soundex strict_word_similarity unaccent word_similarity

    age clock_timestamp current_time current_timestamp date_add date_bin date_part date_subtract date_trunc extract
    isfinite justify_days justify_hours justify_interval localtime localtimestamp make_date make_interval make_time
    make_timestamp make_timestamptz now statement_timestamp timeofday timezone to_date to_timestamp
    transaction_timestamp

    array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
    array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort array_to_string
    array_upper cardinality generate_series generate_subscripts trim_array unnest enum_first enum_last enum_range
    isempty lower_inc lower_inf multirange range_merge upper_inc upper_inf

    array_to_json json_agg json_array json_array_elements json_array_elements_text json_array_length json_arrayagg
    json_build_array json_build_object json_each json_each_text json_exists json_extract_path json_extract_path_text
    json_object json_object_agg json_object_keys json_objectagg json_populate_record json_populate_recordset json_query
    json_scalar json_serialize json_strip_nulls json_to_record json_to_recordset json_typeof json_value jsonb_agg
    jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each
    jsonb_each_text jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text
    jsonb_insert jsonb_object jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query
    jsonb_path_query_array jsonb_path_query_first jsonb_populate_record jsonb_populate_recordset jsonb_pretty jsonb_set
    jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof row_to_json to_json to_jsonb
    xmlagg xmlattributes xmlcomment xmlconcat xmlelement xmlforest xpath xpath_exists

    numnode phraseto_tsquery plainto_tsquery setweight strip to_tsquery to_tsvector ts_headline ts_rank ts_rank_cd
    tsvector_to_array websearch_to_tsquery
    abbrev broadcast family host hostmask inet_merge inet_same_family masklen netmask network set_masklen
    area center diameter height npoints radius slope width
    st_area st_asgeojson st_astext st_buffer st_centroid st_contains st_distance st_distancesphere st_dwithin
    st_geomfromtext st_intersects st_length st_makepoint st_point st_setsrid st_transform st_within st_x st_y st_z

    approx_percentile average counter_agg delta duration_in first gauge_agg histogram integral interpolate last locf
    lttb num_vals percentile_agg rate state_agg stats_agg time_bucket time_bucket_gapfill time_weight
""")


def _in_array(values: Sequence[object], negated: bool, bind: Bind) -> str:
    if isinstance(values, Converted) and len(values) > 100:
        # Once a statement has a generic plan, ANY searches the array from its start for every row.
        array = f"CAST({bind(list(values))} AS {'bigint' if isinstance(values[0], int) else 'text'}[])"
        return f"{'NOT IN' if negated else 'IN'} (SELECT unnest({array}))"
    return f"{'<> ALL' if negated else '= ANY'}({bind(list(values))})"


def _without_statistics(column: str, declared_type: str) -> str:
    """The planner tries a caller's operator on a column's sampled values, hidden rows' too, and LIKE can fail there.

    It has no samples of an expression. Numbers and times keep theirs: no comparison of them fails.
    """
    is_safe = declared_type in _COMPARED_SAFELY or declared_type.startswith(("timestamp", "numeric"))
    return column if is_safe and not declared_type.endswith("]") else f"COALESCE({column}, {column})"


ENGINE = Engine(
    dialect="postgres",
    strings=f"{_ESCAPE_STRING}|{DOLLAR_STRING}|(?:[nNbBxX]|[uU]&)?{STRING}",
    nested_comments=True,
    refused_text={'[uU]&(?=")': "A name with Unicode escapes"},
    fold=lambda name, quoted: lower_unless_quoted(name, quoted).encode()[:63].decode(errors="ignore"),
    functions=_FUNCTIONS | _TYPES,
    table_functions=None,
    builtin_schema="pg_catalog",
    types=_TYPES,
    plain_words=words("anti apply asof div glob if insert pivot qualify regexp rlike semi unpivot xor"),
    explain_options=words(
        "analyze analyse verbose costs buffers timing summary format text json yaml true false on off"
    ),
    fields_call_functions=True,
    groups_by_key=True,
    placeholder=lambda position, _: f"${position}",
    in_list=_in_array,
    fence="SELECT {columns} FROM {rest} OFFSET 0",
    fenced_column=_without_statistics,
    exact_text_types=("text", "character varying"),
    compares_decimals_safely=True,
)
