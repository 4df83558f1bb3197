"""SQLite."""

from plantgate.sql.phrases.phrases import Phrases

# julianday() reads the offset +01:00, but neither +01 nor +0100.
_DAYS = (
    "coalesce(julianday({0}), julianday({0} || ':00'), "
    "julianday(substr({0}, 1, length({0}) - 2) || ':' || substr({0}, -2)))"
)
_MILLISECONDS = f"CAST(round(({_DAYS} - 2440587.5) * 86400000) AS INTEGER)"

PHRASES = Phrases(
    # A cast alone makes 0 of any text. The comparison converts only text that is wholly a number.
    double_from_text="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
    contains="instr({0}, {1}) > 0",
    seconds=f"({_MILLISECONDS} / 1e3)",
    milliseconds_from_text=_MILLISECONDS,
    typed_by_cell=True,
    hops_by_recursion=True,
)
