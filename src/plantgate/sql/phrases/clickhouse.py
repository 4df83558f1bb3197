"""ClickHouse."""

from plantgate.sql.phrases.phrases import Phrases

PHRASES = Phrases(
    # Unlike CAST, these keep a NULL.
    text="toString({0})",
    integer="toInt64({0})",
    double="toFloat64({0})",
    double_from_text="toFloat64OrNull(trimBoth(toString({0})))",
    contains="position({0}, {1}) > 0",
    seconds="(toUnixTimestamp64Micro(toDateTime64({0}, 6, 'UTC')) / 1e6)",
)
