"""Rows that stay readable at any width of terminal."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from plantgate.core.text import printable

_STYLES = {"breach": "bold red", "failed": "bold red", "unknown": "yellow", "ok": "green", "done": "green"}
_WRAPPED_FROM = len("2026-03-01T10:00:00+01:00")
_GAP = 3


class Grid:
    """A table where it fits, with only long texts wrapped. Where it does not, a paragraph for each row."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self._columns = [printable(name) for name in columns]
        self._rows = list(rows)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        cells = [[cell(name, value) for name, value in zip(self._columns, row, strict=True)] for row in self._rows]
        widths = [
            max(cell_len(name), *(row[index].cell_len for row in cells), 0) for index, name in enumerate(self._columns)
        ]
        if sum(min(width, _WRAPPED_FROM) + _GAP for width in widths) - _GAP > options.max_width:
            for row in self._rows:
                yield Padding(facts(dict(zip(self._columns, row, strict=True))), (0, 0, 1, 2), expand=False)
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(self._columns):
            numeric = any(type(row[index]) in (int, float) for row in self._rows)
            short = widths[index] <= _WRAPPED_FROM
            table.add_column(Text(name), justify="right" if numeric else "left", no_wrap=short, overflow="fold")
        for texts in cells:
            table.add_row(*texts)
        yield table


def facts(values: dict[str, Any]) -> Text:
    return Text("  ").join(
        Text.assemble((f"{printable(name)}=", "dim"), cell(name, value))
        for name, value in values.items()
        if value is not None
    )


def cell(name: str, value: Any) -> Text:
    style = _STYLES.get(str(value), "") if name in ("verdict", "status", "outcome") else ""
    return Text(printable(_spelled(value)), style=style)


def _spelled(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case dict():
            return ", ".join(f"{key} {_spelled(item)}" for key, item in value.items() if item not in (None, {}, []))
        case list() if all(isinstance(item, str) for item in value):
            return ", ".join(value)
        case _:
            return json.dumps(value, ensure_ascii=False)
