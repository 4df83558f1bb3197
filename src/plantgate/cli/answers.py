"""An answer as people read it: tables, and a sparkline for a series."""

from math import ceil
from typing import Any

from rich.console import Console

from plantgate.cli.grid import Grid, cell
from plantgate.cli.terminal import console, say
from plantgate.core.answer import Body

_BARS = "▁▂▃▄▅▆▇█"
_SHOWN_ANOTHER_WAY = ("truncated", "notice", "columns", "types", "rows")


def show(title: str, body: Body, *, is_error: bool = False) -> None:
    terminal = console(stderr=is_error)
    if is_error:
        say(terminal, f"{body['error']}: {body['message']}", "bold red")
        for line in body["hint"].split("\n"):
            say(terminal, line)
    else:
        say(terminal, title, "bold")
        _show(terminal, body)


def sparkline(series: Body, width: int) -> str:
    """Of the buckets that share a bar, the extreme furthest from the mean, so that spikes and dips both show."""
    columns, rows = series["columns"], series["rows"]
    picked = [columns.index(name) for name in ("min", "max", "value") if name in columns]
    share = ceil(len(rows) / width) or 1
    points = [
        [row[index] for row in rows[at : at + share] for index in picked if isinstance(row[index], int | float)]
        for at in range(0, len(rows), share)
    ]
    mean = series.get("mean") or 0
    values = [max(point, key=lambda value: abs(value - mean), default=None) for point in points]
    known = [value for value in values if value is not None]
    low, high = min(known, default=0), max(known, default=0)
    return "".join(
        " " if value is None else _BARS[round((value - low) / (high - low or 1) * (len(_BARS) - 1))] for value in values
    )


def _show(terminal: Console, body: Body) -> None:
    if body.get("notice"):
        say(terminal, body["notice"], "yellow")
    lists = {key: value for key, value in body.items() if _is_list_of_objects(value)}
    for key, value in body.items():
        if key not in (*_SHOWN_ANOTHER_WAY, *lists) and value not in (None, [], {}):
            _show_value(terminal, key, _rounded(value) if key == "mean" and type(value) is float else value)
    if "columns" in body and "rows" in body:
        if "metric" in body:
            terminal.print(sparkline(body, terminal.width), style="cyan")
        else:
            terminal.print(Grid(body["columns"], body["rows"]) if body["rows"] else "No rows.")
    for key, items in lists.items():
        if key == "series":
            for series in items:
                terminal.print()
                _show(terminal, series)
        else:
            _show_objects(terminal, key, items)


def _show_value(terminal: Console, name: str, value: Any) -> None:
    text = cell(name, value)
    say(terminal, f"{name}: {text.plain}", str(text.style))


def _show_objects(terminal: Console, key: str, items: list[Body]) -> None:
    """A table of the items' single values, then whatever lists they hold."""
    nested = {name for item in items for name, value in item.items() if isinstance(value, list)}
    names = [
        name
        for name in dict.fromkeys(name for item in items for name in item)
        if name not in nested and any(item.get(name) is not None for item in items)
    ]
    terminal.print()
    say(terminal, key, "bold")
    terminal.print(Grid(names, ([item.get(name) for name in names] for item in items)))
    for item in items:
        owner = " ".join(str(value) for value in list(item.values())[:2])
        for name in sorted(nested):
            if _is_list_of_objects(item.get(name)):
                _show_objects(terminal, f"{name} of {owner}", item[name])
            elif item.get(name):
                _show_value(terminal, f"{name} of {owner}", item[name])


def _rounded(number: float) -> float:
    return float(format(number, ".4f" if abs(number) >= 1 else ".4g"))


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
