"""SQL Server 2016 and later, and Azure SQL."""

from plantgate.sql.phrases.phrases import Phrases

PHRASES = Phrases(
    text="CAST({0} AS NVARCHAR(4000))",
    double="CAST({0} AS FLOAT)",
    # A blank would be read as 0. A `text` or `ntext` column cannot be cast to a number directly.
    double_from_text="TRY_CAST(NULLIF(CAST({0} AS NVARCHAR(4000)), N'') AS FLOAT)",
    contains="CHARINDEX({1}, {0}) > 0",
    page="OFFSET {skip} ROWS FETCH NEXT {rows} ROWS ONLY",
    # A stamp with no offset is given +00:00 by the cast, and DATEDIFF_BIG compares offsets in UTC.
    seconds=(
        "(CAST(DATEDIFF_BIG(MICROSECOND, CAST('19700101' AS DATETIMEOFFSET), CAST({0} AS DATETIMEOFFSET)) AS FLOAT)"
        " / 1e6)"
    ),
    nests_with=False,
)
