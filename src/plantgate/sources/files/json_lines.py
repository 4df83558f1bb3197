"""JSON Lines: one object a row. A nested object's keys become columns such as `sensor.temperature`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plantgate.sources.files.header import Header
from plantgate.sources.files.lines import Lines
from plantgate.sources.files.options import Options, quoted, unreadable
from plantgate.sources.files.sheet import MOST_COLUMNS, Sheet, sheet_of, write_copy

_DEEPEST_COLUMN = 4


class _Number(str):
    """A number's own digits, so that none is lost before the column's type is chosen."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, strict=False)


def read_json_lines(path: Path, options: Options, copy: Path) -> Sheet:
    positions: dict[str, int] = {}

    def rows(lines: Lines) -> Iterator[list[str]]:
        for record in _records(lines):
            cells = {positions.setdefault(key, len(positions)): text for key, text in _cells(record)}
            if len(positions) > MOST_COLUMNS:
                return
            yield [cells.get(position, "") for position in range(len(positions))]

    with Lines(path, options.encoding) as lines:
        write_copy(copy, rows(lines))
    if not positions:
        raise unreadable("The file is empty.", "Export it again.")
    sheet = sheet_of(path, copy, Header(list(positions), [], 0, 1))
    sheet.notes += lines.notes
    sheet.remarks += lines.remarks
    return sheet


def _records(lines: Lines) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            if line[-1] not in "\r\n" and number > 1:
                lines.leave_out(line)
                return
            record = None
        if not isinstance(record, dict):
            cause = f"Line {number:,} is not a JSON object: {quoted(line.strip())}."
            raise unreadable(cause, "JSON Lines has one whole object on each line, and nothing else.")
        yield record


def _cells(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value and depth < _DEEPEST_COLUMN:
            yield from _cells(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, "" if value is None else value if isinstance(value, str) else _spelled(value)


def _spelled(value: object) -> str:
    match value:
        case _Number():
            return value
        case list():
            return f"[{','.join(map(_spelled, value))}]"
        case dict():
            return f"{{{','.join(f'{_spelled(key)}:{_spelled(item)}' for key, item in value.items())}}}"
        case _:
            return json.dumps(value, ensure_ascii=False)
