"""What each engine must say. Everything else in the plant's queries is SQL that all of them share."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Phrases:
    """Templates for `str.format`, in which `{0}` is the expression that the phrase is about."""

    text: str = "CAST({0} AS TEXT)"
    integer: str = "CAST({0} AS BIGINT)"
    double: str = "CAST({0} AS DOUBLE PRECISION)"
    """From any number. NULL stays NULL in every cast."""
    exact_float: str = "{0}"
    """A float in a form that arrives with all its digits. Widened from 32 bits, 85.3 would show as 85.30000305."""
    double_from_text: str
    """NULL, and no error, for text that is no number."""
    contains: str
    """Whether text `{0}` holds text `{1}`, in which no character is special. Both are already in lower case."""
    page: str = "LIMIT {rows} OFFSET {skip}"
    """Follows an ORDER BY."""
    cap: str = ""
    """Ends a query whose rows are all wanted, where the engine runs it faster for knowing their greatest number."""

    seconds: str
    """A timestamp or a date as seconds since 1970, with their fraction. One with no zone is read as UTC."""
    seconds_zoned: str | None = None
    """The same for a timestamp with a zone, where `seconds` would read its wall time."""
    bin_zoned: str | None = None
    bin_zoneless: str | None = None
    """Faster ways to group timestamps than `floor((seconds - {origin}) / {width})`, if there are any."""
    milliseconds_from_text: str | None = None
    """Where times are kept as ISO 8601 text: since 1970, reading one with no offset as UTC."""

    enum_labels: str | None = None
    """A query for what the type of subquery `{0}` can hold, where comparing an enum with other text is an error."""
    typed_by_cell: bool = False
    """Whether only the values tell a column's type."""
    hops_by_recursion: bool = False
    """Whether a recursive query finds an index's distinct values faster than DISTINCT does."""
    nests_with: bool = True
    """Whether a subquery may start with WITH."""
