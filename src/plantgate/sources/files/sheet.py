"""One file's cells, as text that DuckDB reads without guessing. Whatever is left out on the way is told."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from plantgate.sources.files.header import HEAD_ROWS, Header, Row, find_header, is_comment
from plantgate.sources.files.names import column_names
from plantgate.sources.files.numbers import is_number
from plantgate.sources.files.options import counted, quoted, unreadable
from plantgate.sources.files.times import is_stamp

NumberedRow = tuple[int, Row]

MOST_COLUMNS = 4000
_FOOTER_ROWS = 8
_TOTAL = re.compile(r"((grand |sub)?totals?|sum(me)?|gesamt(summe)?):?", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|mittelwert|min(imum)?|max(imum)?|count):?", re.IGNORECASE)
# More than this part of the rows being too long means that the file was misread, not that a line was damaged.
_DAMAGED_SHARE = 0.01


@dataclass(slots=True)
class Sheet:
    """`text` is the file itself if it is `direct`, and otherwise a tidy copy."""

    origin: Path
    text: Path
    names: list[str]
    units: dict[str, str] = field(default_factory=dict)
    direct: bool = False
    separator: str = ","
    skip: int = 0
    first_header_cell: str = ""
    semicolons: bool = False
    notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def sheet_of(origin: Path, text: Path, header: Header) -> Sheet:
    if len(header.cells) > MOST_COLUMNS:
        raise unreadable(f"The file has more than {MOST_COLUMNS} columns.", "Export one reading a row.")
    names = column_names(header.cells)
    sheet = Sheet(origin, text, names, {name: unit for name, unit in zip(names, header.units, strict=False) if unit})
    if header.above:
        sheet.remarks.append(f"The column names are on line {header.above + 1}, and what is above them is not data.")
    if header.end > header.above + 1:
        sheet.remarks.append(f"Line {header.above + 2} holds units, and is not data.")
    if not header.end:
        sheet.remarks.append("The first line is data, so the columns are numbered. `header_line: 1` says otherwise.")
    return sheet


def is_footer(row: Row, width: int, above: Row) -> bool:
    """`above` is a row of data."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if width < 2 or not cells:
        return False
    # A sentence on its own, such as "End of report" or "(3 rows)".
    closing = len(row) == 1 and " " in cells[0] and re.search(r"[^\W\d]{3}", cells[0]) is not None
    # Below a column of names, Max is one more name.
    statistic = _STATISTIC.fullmatch(cells[0]) and (is_stamp(above[0].strip()) or is_number(above[0].strip()))
    return bool(closing or statistic or _TOTAL.fullmatch(cells[0]))


def tidy(origin: Path, rows: Iterator[NumberedRow], header_line: int | None, copy: Path) -> Sheet:
    head = list(islice(rows, HEAD_ROWS))
    header = find_header([row for _, row in head], header_line)
    sheet = sheet_of(origin, copy, header)
    body = _Body(header, [row for _, row in head[: header.end]])
    write_copy(copy, body.rows(chain(head[header.end :], rows)))
    sheet.notes += body.notes()
    return sheet


def write_copy(copy: Path, rows: Iterable[Row]) -> None:
    with copy.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)


@dataclass(slots=True)
class _Tally:
    count: int = 0
    first_line: int = 0

    def add(self, line: int) -> None:
        self.count += 1
        self.first_line = self.first_line or line

    def __str__(self) -> str:
        return f"{counted(self.count, 'row')} ({'line' if self.count == 1 else 'first on line'} {self.first_line:,})"


class _Body:
    def __init__(self, header: Header, heading: list[Row]) -> None:
        self._width = len(header.cells)
        # Empty cells at the header's end come from a trailing separator, which rows need not repeat.
        self._named = max((at for at, cell in enumerate(header.cells, 1) if cell), default=self._width)
        # Files that were joined end to end repeat their headings.
        self._heading = {tuple(row) for row in heading if len(row) > 1}
        self._heading_starts = {row[0] for row in self._heading}
        self._kept = 0
        self._short, self._long, self._comments = _Tally(), _Tally(), _Tally()
        self._footers: list[str] = []

    def rows(self, numbered: Iterable[NumberedRow]) -> Iterator[Row]:
        last: deque[NumberedRow] = deque()
        for line, row in numbered:
            first = row[0] if row else ""
            if not first.strip() and not "".join(row).strip():
                continue
            if first.lstrip("\ufeff") in self._heading_starts and (first.lstrip("\ufeff"), *row[1:]) in self._heading:
                continue
            if len(row) != self._width and is_comment(row):
                self._comments.add(line)
                continue
            if len(row) > self._width:
                if "".join(row[self._width :]).strip():
                    self._long.add(line)
                    continue
                row = row[: self._width]
            last.append((line, row))
            if len(last) > _FOOTER_ROWS:
                yield self._keep(*last.popleft())
        while len(last) > 1 and is_footer(last[-1][1], self._width, last[0][1]):
            self._footers.insert(0, quoted(" ".join(filter(None, last.pop()[1]))))
        yield from (self._keep(line, row) for line, row in last)

    def _keep(self, line: int, row: Row) -> Row:
        self._kept += 1
        if len(row) < self._named:
            self._short.add(line)
        return row

    def notes(self) -> list[str]:
        if self._long.count > _DAMAGED_SHARE * self._kept:
            raise unreadable(
                f"The header has {counted(self._width, 'cell')}, and there are more in {self._long}.",
                "Put quotes around cells that hold the separator, or set `separator` or `header_line`.",
            )
        notes = {
            f"Left out for having more cells than the header: {self._long}.": self._long.count,
            f"Cells are missing at the end of {self._short}, and are read as empty.": self._short.count,
            f"Left out as comments: {self._comments}.": self._comments.count,
            f"Left out as a summary below the data: {', '.join(self._footers)}.": len(self._footers),
        }
        return [note for note, count in notes.items() if count]
