"""An answer as people read it: tables, and a sparkline for a series."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from plantgate.cli.grid import Grid, cell, facts
from plantgate.cli.terminal import console
from plantgate.core.answer import Body
from plantgate.core.text import printable

_BARS = "▁▂▃▄▅▆▇█"
_SHOWN_ANOTHER_WAY = ("truncated", "notice", "columns", "types", "rows")


def show(title: str, body: Body, *, is_error: bool = False) -> None:
    terminal = console(stderr=is_error)
    if is_error:
        terminal.print(Text.assemble((f"{body['error']}: ", "bold red"), printable(body["message"])), soft_wrap=True)
        for line in body["hint"].split("\n"):
            terminal.print(printable(line), soft_wrap=True)
        return
    terminal.print(printable(title), style="bold")
    for part in _parts(body):
        terminal.print(part, soft_wrap=isinstance(part, Text))


def sparkline(series: Body) -> str:
    """Each bucket's extreme that lies further from the mean, so that spikes and dips both show."""
    columns = series["columns"]
    picked = [columns.index(name) for name in ("min", "max", "value") if name in columns]
    points = [[row[index] for index in picked if isinstance(row[index], int | float)] for row in series["rows"]]
    mean = series.get("mean") or 0
    values = [max(point, key=lambda value: abs(value - mean), default=None) for point in points]
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    return "".join(
        " " if value is None else _BARS[round((value - low) / (high - low or 1) * (len(_BARS) - 1))] for value in values
    )


def _parts(body: Body) -> Iterator[RenderableType]:
    if body.get("notice"):
        yield Text(printable(body["notice"]), style="yellow")
    lists = {key: value for key, value in body.items() if _is_list_of_objects(value)}
    for key, value in body.items():
        if key not in (*_SHOWN_ANOTHER_WAY, *lists) and value not in (None, [], {}):
            yield Text.assemble((f"{printable(key)}: ", "dim"), cell(key, value))
    if "columns" in body and "rows" in body:
        if "metric" in body:
            yield Text(sparkline(body), style="cyan")
        else:
            yield Grid(body["columns"], body["rows"]) if body["rows"] else Text("No rows.")
    for key, items in lists.items():
        if key == "series":
            for series in items:
                yield Text()
                yield from _parts(series)
        else:
            yield from _objects(key, items)


def _objects(key: str, items: list[Body]) -> Iterator[RenderableType]:
    """A table of the items' single values, then whatever lists they hold."""
    nested = {name for item in items for name, value in item.items() if isinstance(value, list)}
    names = [
        name
        for name in dict.fromkeys(name for item in items for name in item)
        if name not in nested and any(item.get(name) is not None for item in items)
    ]
    # What every row has in common is said once, which lets most tables fit.
    shared = {
        name: items[0].get(name)
        for name in names[1:]
        if len(items) > 2 and name != "verdict" and all(item.get(name) == items[0].get(name) for item in items)
    }
    names = [name for name in names if name not in shared]
    yield Text.assemble("\n", (printable(key), "bold"), "  ", facts(shared))
    yield Grid(names, ([item.get(name) for name in names] for item in items))
    for item in items:
        owner = " ".join(str(value) for value in list(item.values())[:2])
        for name in sorted(nested):
            if _is_list_of_objects(item.get(name)):
                yield from _objects(f"{name} of {owner}", item[name])
            elif item.get(name):
                yield Text.assemble((printable(f"{name} of {owner}: "), "dim"), cell(name, item[name]))


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
