"""ClickHouse."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

from plantgate.sql.dialects.engine import BACKSLASH_STRING, Bind, Engine, as_written, words

_AGGREGATES = words("""
    any anyHeavy anyLast any_value approx_top_k argMax argMin array_agg avg avgWeighted bool_and bool_or boundingRatio
    corr count covarPop covarSamp covar_pop covar_samp deltaSum deltaSumTimestamp entropy exponentialMovingAverage
    first_value groupArray groupArrayLast groupArrayMovingAvg groupArrayMovingSum groupArraySample groupArraySorted
    groupBitAnd groupBitOr groupBitXor groupConcat groupUniqArray group_concat histogram intervalLengthSum kurtPop
    kurtSamp largestTriangleThreeBuckets last_value lttb max maxIntersections max_by median medianExact min min_by
    quantile quantileExact quantileExactWeighted quantileTDigest quantileTiming quantiles quantilesExact
    quantilesTDigest quantilesTiming rankCorr retention sequenceCount sequenceMatch simpleLinearRegression skewPop
    skewSamp sparkbar std stddev stddevPop stddevSamp stddev_pop stddev_samp string_agg studentTTest sum sumCount
    sumKahan topK topKWeighted uniq uniqCombined uniqExact uniqHLL12 varPop varSamp var_pop var_samp welchTTest
    windowFunnel medianTDigest medianTiming quantileDeterministic quantileExactExclusive quantileExactHigh
    quantileExactInclusive quantileExactLow uniqUpTo
""")

_CONVERSIONS = words("""
    toInt8 toInt16 toInt32 toInt64 toInt128 toUInt8 toUInt16 toUInt32 toUInt64 toUInt128 toFloat32 toFloat64 toDecimal32
    toDecimal64 toDecimal128 toDate toDate32 toDateTime toDateTime64 toUUID toIPv4 toIPv6 parseDateTime
    parseDateTimeBestEffort parseDateTime64BestEffort accurateCast intDiv modulo
""")
_DATE_PARTS = {
    name.lower().format(unit)
    for name in ("add{}s", "subtract{}s", "to{}", "toStartOf{}", "toInterval{}", "toRelative{}Num", "{}")
    for unit in words("Microsecond Millisecond Second Minute Hour Day Week Month Quarter Year")
}

# The first argument of these is a lambda, or else the bare name of any function.
_HIGHER_ORDER = words("""
    arrayAll arrayAvg arrayCompact arrayCount arrayCumSum arrayCumSumNonNegative arrayDifference arrayExists arrayFill
    arrayFilter arrayFirst arrayFirstIndex arrayFirstOrNull arrayFold arrayLast arrayLastIndex arrayLastOrNull arrayMap
    arrayMax arrayMin arrayProduct arrayReverseFill arrayReverseSort arraySort arraySplit arraySum mapAll mapApply
    mapExists mapFilter mapSort
""")

_FUNCTIONS = words("""
    cume_dist denseRank dense_rank exponentialTimeDecayedAvg grouping lag lagInFrame lead leadInFrame
    nonNegativeDerivative nth_value ntile percentRank percent_rank rank row_number finalizeAggregation

    abs acos acosh asin asinh atan atan2 atanh bitAnd bitCount bitNot bitOr bitShiftLeft bitShiftRight bitTest bitXor
    cbrt ceil ceiling clamp cos cosh degrees divide e erf erfc exp exp10 exp2 floor gcd hypot ifNotFinite isFinite
    isInfinite isNaN lcm ln log log10 log1p log2 minus mod multiply negate pi plus positiveModulo pow power radians rand
    rand64 randCanonical round roundBankers roundDown sign sin sinh sqrt tan tanh trunc truncate widthBucket
    width_bucket cosineDistance L2Distance geoDistance greatCircleDistance pointInPolygon intExp10 intExp2 max2 min2
    roundToExp2 sigmoid seriesDecomposeSTL seriesOutliersDetectTukey
    assumeNotNull coalesce equals greater greaterOrEquals greatest if ifNull isNotNull isNull least less lessOrEquals
    multiIf notEquals nullIf toNullable toTypeName transform version xor and or not columns currentDatabase
    bar formatReadableQuantity formatReadableSize formatReadableTimeDelta

    ascii base64Decode base64Encode bin char char_length character_length concat concatWithSeparator concat_ws
    countMatches countSubstrings editDistance empty endsWith extract extractAll extractAllGroups extractGroups format
    hasToken hex ilike initcap instr isValidUTF8 lcase left leftPad leftUTF8 length lengthUTF8 levenshteinDistance like
    locate lower lowerUTF8 lpad ltrim match mid multiMatchAny multiSearchAny ngramDistance notEmpty notLike position
    positionCaseInsensitive positionCaseInsensitiveUTF8 positionUTF8 printf regexpExtract regexp_extract regexp_replace
    repeat replace replaceAll replaceOne replaceRegexpAll replaceRegexpOne reverse right rightPad rightUTF8 rpad rtrim
    soundex space splitByChar splitByRegexp splitByString splitByWhitespace startsWith substr substring substringIndex
    substringUTF8 substring_index toBool toFixedString toString toValidUTF8 tokens translate trim trimBoth trimLeft
    trimRight ucase unhex upper upperUTF8 cityHash64 CRC32 MD5 SHA1 SHA256 sipHash64 xxHash64 generateUUIDv4
    domain extractURLParameter path protocol IPv4NumToString isIPAddressInRange countSubstringsCaseInsensitive notILike
    overlay

    age current_date current_timestamp date dateAdd dateDiff dateName dateSub dateTrunc date_add date_bin date_diff
    date_format date_sub date_trunc dayOfMonth dayOfWeek dayOfYear formatDateTime fromUnixTimestamp
    fromUnixTimestamp64Micro fromUnixTimestamp64Milli fromUnixTimestamp64Nano from_unixtime makeDate makeDateTime
    monthName now now64 timeDiff timeSlot timeSlots timestamp timestampAdd timestampDiff timestampSub timezone
    timezoneOf timezoneOffset toDayOfMonth toDayOfWeek toDayOfYear toISOWeek toISOYear toLastDayOfMonth toLastDayOfWeek
    toMonday toStartOfFifteenMinutes toStartOfFiveMinutes toStartOfISOYear toStartOfInterval toStartOfTenMinutes toTime
    toTimeZone toUnixTimestamp toUnixTimestamp64Micro toUnixTimestamp64Milli toUnixTimestamp64Nano toYYYYMM toYYYYMMDD
    toYYYYMMDDhhmmss toYearWeek today yesterday fromUTCTimestamp toDaysSinceYearZero toUTCTimestamp tumbleEnd
    tumbleStart

    array arrayConcat arrayDistinct arrayElement arrayEnumerate arrayEnumerateUniq arrayFlatten arrayIntersect arrayJoin
    arrayPopBack arrayPopFront arrayPushBack arrayPushFront arrayReduce arrayResize arrayReverse arraySlice
    arrayStringConcat arrayUniq arrayZip countEqual has hasAll hasAny indexOf range tuple tupleElement untuple
    map mapConcat mapContains mapFromArrays mapKeys mapUpdate mapValues arrayRotateLeft arrayRotateRight hasSubstr

    isValidJSON JSONAllPaths JSONArrayLength JSONExtract JSONExtractArrayRaw JSONExtractBool JSONExtractFloat
    JSONExtractInt JSONExtractKeys JSONExtractKeysAndValues JSONExtractRaw JSONExtractString JSONExtractUInt JSONHas
    JSONLength JSONType JSON_EXISTS JSON_QUERY JSON_VALUE simpleJSONExtractFloat simpleJSONExtractInt
    simpleJSONExtractString toJSONString

    DateTime DateTime64 Decimal Decimal32 Decimal64 Decimal128 Enum8 Enum16 FixedString LowCardinality Nullable numeric
    varchar prewhere interpolate
""")

_TYPES: dict[type, str] = {
    type(None): "Nullable(Nothing)", bool: "Bool", float: "Float64", date: "Date32", UUID: "UUID",
}  # fmt: skip
# The server refuses a parameter of more than 128 KiB. A character may take four bytes.
_MOST_CHARACTERS = 30_000


def _type_of(value: object) -> str:
    match value:
        case datetime():
            return "DateTime64(6, 'UTC')" if value.tzinfo else "DateTime64(6)"
        case int() if not isinstance(value, bool):
            return "Int64" if -(2**63) <= value < 2**63 else "Int256"
        case Decimal():
            return f"Decimal(76, {len(format(value, 'f').partition('.')[2])})"
        case list():
            kinds = {_type_of(item) for item in value if item is not None} or {"Nothing"}
            # The server reads text as any type that it is compared with.
            kind = kinds.pop() if len(kinds) == 1 else "Float64" if kinds == {"Int64", "Float64"} else "String"
            return f"Array(Nullable({kind}))" if None in value else f"Array({kind})"
    return _TYPES.get(type(value), "String")


def _parts(values: Sequence[object]) -> Iterator[list[object]]:
    part: list[object] = []
    size = 0
    for value in values:
        part.append(value)
        size += len(str(value)) + 2
        if size > _MOST_CHARACTERS:
            yield part
            part, size = [], 0
    if part or not values:
        yield part


def _in_list(values: Sequence[object], negated: bool, bind: Bind) -> str:
    return f"{'NOT IN' if negated else 'IN'} arrayConcat({', '.join(map(bind, _parts(values)))})"


def _without_dictionary(column: str, declared: str) -> str:
    """A function of a LowCardinality column runs on its whole dictionary, which holds the dropped rows' values too."""
    plain = re.sub(r"LowCardinality\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)", r"\1", declared)
    # The engine cannot change a Variant's members.
    return column if plain == declared or declared.startswith("Variant(") else f"CAST({column} AS {plain})"


ENGINE = Engine(
    dialect="clickhouse",
    strings=f"[xXbB]?{BACKSLASH_STRING}",
    quoted_names=r'"(?:[^"\\]|""|\\.)*+"|`(?:[^`\\]|``|\\.)*+`',
    line_comment=r"(?:--|//|#)[^\n]*",
    nested_comments=True,
    refused_text={
        r"\$": "A dollar-quoted string",
        "[{@]": "A parameter or a variable",
        r'"(?:[^"\\]|"")*+\\|`(?:[^`\\]|``)*+\\': "A name with a backslash",
        # The server takes curly quotes for quotes.
        r"[A-Za-z0-9_$]*+[^\x00-\x7f]": "A character past ASCII, outside quotes,",
    },
    fold=as_written,
    functions=_AGGREGATES | _CONVERSIONS | _DATE_PARTS | _HIGHER_ORDER | _FUNCTIONS,
    function_suffixes=("if", "array", "distinct", "foreach", "map", "merge", "state", "ornull", "orzero", "ordefault"),
    table_functions=words("generateSeries generate_series numbers values"),
    higher_order=_HIGHER_ORDER,
    names_lambdas=True,
    in_takes_table=True,
    in_takes_wrapped_table=True,
    explain_options=words("ast syntax query tree plan pipeline estimate indexes actions header = ,"),
    names_columns_by_text=True,
    prefers_aliases=True,
    pads_with_defaults=True,
    computes_on_read=True,
    typed_placeholders=True,
    placeholder=lambda position, value: f"{{p{position}:{_type_of(value)}}}",
    in_list=_in_list,
    fence="SELECT {columns} FROM {rest} LIMIT 9223372036854775807",
    fenced_column=_without_dictionary,
    exact_text_types=("String", "LowCardinality(String", "Nullable(String"),
)
