"""PostgreSQL 14 and later."""

from plantgate.sql.phrases.phrases import Phrases

_NUMBER = "^ *[-+]?([0-9]{{1,99}}[.]?[0-9]{{0,99}}|[.][0-9]{{1,99}})([eE][-+]?[0-9]{{1,2}})? *$"

PHRASES = Phrases(
    double_from_text=f"CASE WHEN {{0}} ~ '{_NUMBER}' THEN CAST({{0}} AS DOUBLE PRECISION) END",
    contains="strpos({0}, {1}) > 0",
    enum_labels="SELECT CAST(unnest(enum_range(({0}))) AS TEXT)",
    hops_by_recursion=True,
    # A query that the client may stop early gets no parallel workers.
    cap=" LIMIT {rows}",
    # Unlike extract(), date_part() does not go through the slow numeric type.
    seconds="date_part('epoch', {0})",
    bin_zoned="date_bin(INTERVAL '{width} seconds', {0}, to_timestamp({origin}))",
    bin_zoneless="date_bin(INTERVAL '{width} seconds', {0}, TIMESTAMP '1970-01-01' + INTERVAL '{origin} seconds')",
)
