"""Where the table starts, among titles, export details, comments and rows of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from plantgate.sources.files.names import is_unit, names_a_time
from plantgate.sources.files.numbers import is_number
from plantgate.sources.files.options import unreadable
from plantgate.sources.files.times import is_stamp

Row = list[str]

# The header is looked for in this many rows.
HEAD_ROWS = 1100


@dataclass(frozen=True, slots=True)
class Header:
    """`above` rows come before it, and the data follows the first `end` rows."""

    cells: Row
    units: Row
    above: int
    end: int


def is_comment(row: Row) -> bool:
    """`#1 pump` beside other cells is data."""
    first = row[0].strip() if row else ""
    return first.startswith("# ") or (
        first.startswith(("#", "//", "```")) and len(row) == 1 and not first[1:2].isdigit()
    )


def find_header(head: Sequence[Row], line: int | None) -> Header:
    rows = [[cell.strip() for cell in row] for row in head]
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise unreadable("The file is empty.", "Export it again.")
    if line is None and rows[0][:1] == ["TOA5"] and len(rows) >= 4:
        # Campbell's loggers: the station, the names, the units, and how each value was processed.
        return Header(rows[1], ["" if unit in ("TS", "RN") else unit for unit in rows[2]], 1, 4)
    if line is not None and line > len(rows):
        raise unreadable(f"The file has no line {line}.", "Correct `header_line`.")

    at = line - 1 if line is not None else _header_index(rows, filled)
    if at < 0:
        return Header([""] * max(map(len, rows)), [], 0, 0)
    cells = rows[at]
    if cells and cells[0].startswith("#") and len(cells[0]) > 1:
        cells = [cells[0].lstrip("# "), *cells[1:]]
    below = rows[at + 1] if at + 1 < len(rows) else []
    if _is_unit_row(below, _column_kinds(rows[at + 2 :])):
        return Header(cells, [cell.strip("[]()-") for cell in below], at, at + 2)
    return Header(cells, [], at, at + 1)


def _header_index(rows: list[Row], filled: list[int]) -> int:
    """-1 where the data starts at once."""
    content = [index for index in filled if not is_comment(rows[index])] or filled
    sample = [rows[index] for index in content[len(content) // 2 :]]
    kinds = _column_kinds(sample)
    width = Counter(_count(row) for row in sample).most_common(1)[0][0]
    start = next((index for index in content if _is_data(rows[index], kinds, width)), None)
    if start is None:
        widest = max(_count(rows[index]) for index in content)
        # The first column of a header may go unnamed.
        return next(at for at in content if _count(rows[at]) + (not rows[at][0]) >= min(width, widest))

    # Some programs put a # before the names too.
    before = [index for index in filled if index < start and not (is_comment(rows[index]) and len(rows[index]) < 2)]
    before = [index for index in before if not (index - 1 in before and _is_unit_row(rows[index], kinds))]
    enough = max(min(width, 2), width // 2 + 1 if width > 2 else 1)
    candidates = [index for index in before if _count(rows[index]) >= enough] or before[-1:]
    if not candidates:
        years = all(cell.isdigit() and len(cell) == 4 for cell in rows[start] if _kind(cell))
        return start if years and not all(map(_kind, rows[start])) else -1

    last_gap = max({*range(candidates[-1])} - {*candidates}, default=-1)

    def merit(index: int) -> tuple[bool, bool, int, int]:
        row = rows[index]
        timed = any(names_a_time(row[at]) for at, kind in kinds.items() if kind == "time" and at < len(row))
        # Of equals, the first that stands right above the data: the others may be rows whose values all failed.
        unbroken = index > last_gap
        return (
            timed and not any(map(is_stamp, row)),
            not any(map(_kind, row)),
            min(_count(row), width) + unbroken,
            -index,
        )

    return max(candidates, key=merit)


def _kind(cell: str) -> str | None:
    return "time" if is_stamp(cell) else "number" if is_number(cell) else None


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _column_kinds(sample: list[Row]) -> dict[int, str]:
    counts = Counter((at, _kind(cell)) for row in sample[:100] for at, cell in enumerate(row) if cell)
    return {at: kind for (at, kind), count in counts.items() if kind and count >= counts[at, None]}


def _is_data(row: Row, kinds: dict[int, str], width: int) -> bool:
    agree = {at: at < len(row) and _kind(row[at]) == kind for at, kind in kinds.items()}
    stamps = [at for at in kinds if kinds[at] == "time"]
    if stamps and agree[stamps[0]] and (stamps[0] == 0 or _count(row) > 2):
        return True
    written = [agree[at] for at in kinds if at < len(row) and row[at]]
    detail = _count(row) <= 2 and (width > 2 or row[0].endswith((":", "=")))
    return 2 * sum(written) > len(written) and not detail


def _is_unit_row(row: Row, kinds: dict[int, str]) -> bool:
    """Units stand over numbers and times. A name in any other column makes it a row of data."""
    over_values = [cell for at, cell in enumerate(row) if cell and at in kinds]
    elsewhere = [cell for at, cell in enumerate(row) if cell and at not in kinds]
    if any(map(_kind, over_values)) or not all(re.fullmatch(r"(?i)-|units?|[\[(].*[\])]", cell) for cell in elsewhere):
        return False
    return bool(over_values) and 2 * sum(map(is_unit, over_values)) >= len(over_values)
