"""The answer that most tools give: columns, types and rows."""

from collections.abc import Callable
from typing import Any

from plantgate.core.answer import Answer, Body
from plantgate.core.query import Rows

_TEXTS = {"type": "array", "items": {"type": "string"}}

TABLE_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "truncated": {"type": "boolean"},
        "notice": {"type": "string"},
        "total": {"type": "integer"},
        "next_cursor": {"type": "string"},
        "source": {"type": "string"},
        "columns": _TEXTS,
        "types": _TEXTS,
        "rows": {"type": "array", "items": {"type": "array"}},
    },
    "required": ["truncated", "columns", "types", "rows"],
}


def table_answer(
    title: str,
    rows: Rows,
    *,
    source: str | None = None,
    advice: str = "Filter or aggregate.",
    total: int | None = None,
    cursor_after: Callable[[int], str] | None = None,
    about: Body | None = None,
) -> Answer:
    """`advice` says how to narrow a truncated answer. `cursor_after(n)` resumes after the first `n` rows.

    `about` holds further keys that describe the table.
    """

    def render(count: int) -> Body:
        over_bytes = count < len(rows.rows)
        body: Body = {"truncated": over_bytes or rows.more}
        notices = list(rows.notes)
        if body["truncated"]:
            shown = "First row" if count == 1 else f"First {count} rows"
            notices.insert(0, f"{shown}{' (the size limit)' if over_bytes else ''}; more exist. {advice}")
        if notices:
            body["notice"] = " ".join(notices)
        if total is not None:
            body["total"] = total
        if cursor_after and body["truncated"] and count:
            body["next_cursor"] = cursor_after(count)
        if source is not None:
            body["source"] = source
        if about:
            body |= about
        body["columns"], body["types"], body["rows"] = rows.columns, rows.types, rows.rows[:count]
        return body

    return Answer(title, len(rows.rows), render)
