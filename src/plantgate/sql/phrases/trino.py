"""Trino."""

from plantgate.sql.phrases.phrases import Phrases

PHRASES = Phrases(
    text="CAST({0} AS VARCHAR)",
    double="CAST({0} AS DOUBLE)",
    double_from_text="TRY_CAST(trim(CAST({0} AS VARCHAR)) AS DOUBLE)",
    contains="strpos({0}, {1}) > 0",
    page="OFFSET {skip} LIMIT {rows}",
    seconds="to_unixtime(with_timezone(CAST({0} AS TIMESTAMP(6)), 'UTC'))",
    seconds_zoned="to_unixtime({0})",
)
