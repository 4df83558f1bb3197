"""Rows that stay readable at any width of terminal."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.table import Table
from rich.text import Text

from plantgate.core.text import printable

_STYLES = {"breach": "bold red", "failed": "bold red", "unknown": "yellow", "ok": "green", "done": "green"}
_WRAPPED_FROM = len("2026-03-01T10:00:00+01:00")
_GAP = 2
_HANG = 4


class Grid:
    """A table, with only long texts wrapped.

    Where that is too wide, what all rows have in common is said once above it. Failing that, a row is a paragraph.
    """

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        values = zip(*rows, strict=True)
        self._columns = [_Column(name, each) for name, each in zip(columns, values, strict=False)]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns, width = self._columns, options.max_width
        if not _fit(columns, width):
            shared = [column for column in columns[1:] if column.is_constant]
            columns = [column for column in columns if column not in shared]
            if facts := [column.fact(0) for column in shared if column.cells[0]]:
                yield from _paragraph([Text("In every row:", "dim"), *facts], console, width)
        if not _fit(columns, width):
            for at in range(len(columns[0].cells)):
                yield from _paragraph([column.fact(at) for column in columns if column.cells[at]], console, width)
            return
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
        for column in columns:
            side: JustifyMethod = "right" if column.is_numeric else "left"
            table.add_column(Text(column.name), justify=side, no_wrap=column.width <= _WRAPPED_FROM, overflow="fold")
        for texts in zip(*(column.cells for column in columns), strict=True):
            table.add_row(*texts)
        yield table


class _Column:
    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self.name = printable(name)
        self.cells = [cell(name, value) for value in values]
        self.width = max(cell_len(self.name), *(text.cell_len for text in self.cells))
        self.is_numeric = any(type(value) in (int, float) for value in values)
        self.is_constant = len(values) > 1 and name != "verdict" and len({text.plain for text in self.cells}) == 1

    def fact(self, row: int) -> Text:
        return Text.assemble((f"{self.name}=", "dim"), self.cells[row])


def _fit(columns: Sequence[_Column], width: int) -> bool:
    return sum(min(column.width, _WRAPPED_FROM) + _GAP for column in columns) - _GAP <= width


def _paragraph(facts: Sequence[Text], console: Console, width: int) -> Iterator[Text]:
    """Breaks between facts, and within one only where it is longer than a line."""
    lines: list[Text] = []
    for fact in facts:
        if lines and lines[-1].cell_len + _GAP + fact.cell_len <= width - _HANG:
            lines[-1].append(" " * _GAP).append(fact)
        else:
            lines += fact.wrap(console, width - _HANG)
    return (Text(" " * _HANG * bool(at)) + line for at, line in enumerate(lines))


def cell(name: str, value: Any) -> Text:
    style = _STYLES.get(str(value), "") if name in ("verdict", "status", "outcome") else ""
    return Text(printable(_spelled(value)), style=style)


def _spelled(value: Any) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case {"value": reading, "time": str(time), **rest}:
            return "  ".join([f"{_spelled(reading)} at {time}", *_facts(rest)])
        case dict():
            return "  ".join(_facts(value))
        case list() if all(isinstance(item, str) for item in value):
            return ", ".join(value)
        case _:
            return json.dumps(value, ensure_ascii=False)


def _facts(values: dict[Any, Any]) -> Iterator[str]:
    for key, item in values.items():
        if key == "attributes" and isinstance(item, dict):
            yield from _facts(item)
        elif item not in (None, {}, []):
            yield f"{key}=({_spelled(item)})" if isinstance(item, dict) else f"{key}={_spelled(item)}"
