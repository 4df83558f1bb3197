"""CSV and its relatives."""

import csv
import io
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from plantgate.sources.files.header import HEAD_ROWS, find_header, is_comment
from plantgate.sources.files.lines import LONGEST_LINE, Lines
from plantgate.sources.files.options import Options, unreadable
from plantgate.sources.files.sheet import NumberedRow, Sheet, is_footer, sheet_of, tidy

# In order of preference: a comma may also be a decimal mark, so it wins no tie.
_SEPARATORS = "\t;|,"
# Below this size, tidying every row in Python takes no time worth saving.
_DIRECT_BYTES = 1 << 20
_SEPARATOR_ROWS = 300
_TAIL_BYTES = 1 << 16


def read_delimited(path: Path, growing: bool, options: Options, copy: Path, direct: bool) -> Sheet:
    """With `direct`, a large file whose start and end look regular is left for DuckDB to read where it is."""
    csv.field_size_limit(LONGEST_LINE)
    with Lines(path, options.encoding) as lines:
        head = list(islice(lines, HEAD_ROWS))
        separator = options.separator or _separator(head)
        sheet = None
        if direct and lines.is_utf8 and path.stat().st_size > _DIRECT_BYTES:
            sheet = _direct(lines, head, growing, separator, options, copy)
        if sheet is None:
            whole = _whole_lines(lines, chain(head, lines), growing, separator)
            sheet = tidy(path, _rows(whole, separator), options.header_line, copy)
        sheet.semicolons = separator == ";"
        if len(sheet.names) == 1 and " " in sheet.names[0]:
            sheet.notes.append("It is read as one column. If it has more, set `separator`.")
        sheet.notes += lines.notes
        sheet.remarks += lines.remarks
        return sheet


def _separator(head: list[str]) -> str:
    if head and (told := re.fullmatch(r'"?sep=(.)"?\s*', head[0])):
        return told[1]

    def merit(separator: str, strict: bool) -> int:
        """How many rows it splits, and how many of those alike. Read strictly, only up to the first stray quote."""
        widths: Counter[int] = Counter()
        with suppress(csv.Error):
            for row in csv.reader(sample, delimiter=separator, skipinitialspace=True, strict=strict):
                widths[len(row)] += len(row) > 1 and not is_comment(row)
        return widths.total() + max(widths.values(), default=0)

    sample = [line[:10_000] for line in head[:_SEPARATOR_ROWS]]
    best = max(_SEPARATORS, key=lambda separator: merit(separator, False) + merit(separator, True))
    filled = [line.strip() for line in head if line.strip()]
    # One column of decimal commas: nearly every line has a comma, but the header has none.
    if best == "," and filled and "," not in filled[0] and all(re.fullmatch(r"-?\d+(,\d+)?", n) for n in filled[1:]):
        return ";"
    return best


def _rows(lines: Iterator[str], separator: str) -> Iterator[NumberedRow]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"The quotes in the row that starts on line {line:,} do not pair up ({error})."
        raise unreadable(cause, 'Close the quote. A quote within a quoted cell is written twice: "".') from None


def _whole_lines(source: Lines, lines: Iterator[str], growing: bool, separator: str) -> Iterator[str]:
    before = ""
    for line in lines:
        if line[-1] not in "\r\n" and before and _is_cut(line, before, growing, separator):
            source.leave_out(line)
            return
        yield line
        before = line


def _is_cut(last: str, before: str, growing: bool, separator: str) -> bool:
    """Whether a last line with no line end stops short. Editors save complete ones that way too."""
    if growing:
        return True
    if before.count('"') % 2 or not last.strip():
        return False
    [cells, expected] = (next(csv.reader([line], delimiter=separator)) for line in (last, before))
    in_quotes = re.search(rf'(^|{re.escape(separator)})"[^"]*$', last) is not None and last.count('"') % 2 == 1
    return in_quotes or (
        len(cells) < len(expected) and not is_comment(cells) and not is_footer(cells, len(expected), expected)
    )


def _direct(lines: Lines, head: list[str], growing: bool, separator: str, options: Options, copy: Path) -> Sheet | None:
    rows = list(csv.reader(head, delimiter=separator, skipinitialspace=separator != "\t"))
    header = find_header(rows, options.header_line)
    with lines.path.open("rb") as file:
        while block := file.read(_DIRECT_BYTES):
            if b"\0" in block:
                return None
        file.seek(-_TAIL_BYTES, io.SEEK_END)
        ending = file.read(_TAIL_BYTES)
        size = file.tell()
    tail = [line.decode(errors="replace") for line in ending.splitlines(keepends=True)[1:]]
    regular = len(rows) == len(head) and len(header.cells) > 1 and len(tail) > 1
    final = [row for row in csv.reader(tail[-20:], delimiter=separator) if any(row)]
    if not regular or not final or is_footer(final[-1], len(header.cells), final[0]):
        return None

    sheet = sheet_of(lines.path, lines.path, header)
    sheet.direct, sheet.separator, sheet.skip = True, separator, header.end
    sheet.first_header_cell = rows[header.above][0] if header.end else ""
    cut = tail[-1][-1] not in "\r\n" and _is_cut(tail[-1], tail[-2], growing, separator)
    if cut:
        lines.leave_out(tail[-1])
    if cut or growing:
        # A copy, because DuckDB would read on into whatever has been written since.
        sheet.text = Path(shutil.copyfile(lines.path, copy))
        with copy.open("r+b") as file:
            file.truncate(size - len(ending.splitlines()[-1]) if cut else size)
    return sheet
