"""SQL Server 2016 and later, and Azure SQL."""

from plantgate.sql.phrases.phrases import Phrases

_SECONDS = "(CAST(DATEDIFF_BIG(MICROSECOND, CAST('19700101' AS DATETIME2), {}) AS FLOAT) / 1e6)"

PHRASES = Phrases(
    text="CAST({0} AS NVARCHAR(4000))",
    double="CAST({0} AS FLOAT)",
    # A blank would be read as 0. A `text` or `ntext` column cannot be cast to a number directly.
    # The driver calls a sql_variant text too, and a float in one would keep six digits in any style but 3.
    double_from_text="TRY_CAST(NULLIF(TRY_CONVERT(NVARCHAR(4000), {0}, 3), N'') AS FLOAT)",
    contains="CHARINDEX({1}, {0}) > 0",
    page="OFFSET {skip} ROWS FETCH NEXT {rows} ROWS ONLY",
    seconds=_SECONDS.format("CAST({0} AS DATETIME2)"),
    # The cast drops an offset without applying it.
    seconds_zoned=_SECONDS.format("CAST(SWITCHOFFSET({0}, '+00:00') AS DATETIME2)"),
    nests_with=False,
)
