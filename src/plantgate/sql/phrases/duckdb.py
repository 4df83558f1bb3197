"""DuckDB."""

from plantgate.sql.phrases.phrases import Phrases

PHRASES = Phrases(
    double_from_text="TRY_CAST({0} AS DOUBLE)",
    contains="strpos({0}, {1}) > 0",
    # epoch() would take a zoned time through the calendar library, many times slower.
    seconds="(epoch_us({0}) / 1e6)",
)
