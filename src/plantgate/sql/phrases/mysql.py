"""MySQL 8.0.17 and MariaDB 10.4, and later."""

from plantgate.sql.phrases.phrases import Phrases

_NUMBER = "^ *[-+]?([0-9]{{1,99}}[.]?[0-9]{{0,99}}|[.][0-9]{{1,99}})([eE][-+]?[0-9]{{1,2}})? *$"

PHRASES = Phrases(
    # A cast would take the connection's collation, which clashes with a column's own.
    text="CONCAT({0})",
    integer="CAST({0} AS SIGNED)",
    double="CAST({0} AS DOUBLE)",
    # The server sends only six digits of a FLOAT.
    exact_float="CAST({0} AS DOUBLE)",
    # Left to itself, the server reads text that is no number as 0.
    double_from_text=f"CASE WHEN {{0}} REGEXP '{_NUMBER}' THEN CAST({{0}} AS DOUBLE) END",
    # The column's own collation may ignore accents.
    contains="LOCATE({1}, CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin) > 0",
    seconds="(TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '1970-01-01 00:00:00', {0}) / 1e6)",
    seconds_zoned="(UNIX_TIMESTAMP({0}) + 0e0)",
)
