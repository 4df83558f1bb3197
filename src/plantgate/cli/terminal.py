"""A person's terminal. Text from data goes through `say`, or else through `printable`."""

from textwrap import fill

from rich.console import Console

from plantgate.core.text import printable


def console(*, stderr: bool = False) -> Console:
    """Reads no markup or emoji codes in strings. Style with `rich.text.Text` or `style=`."""
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not terminal.is_terminal:
        terminal.width = 160
    return terminal


def say(terminal: Console, text: str, style: str = "", indent: int = 0) -> None:
    """On a terminal, wraps between words only, so that a path or a cursor can be copied whole."""
    line = " " * indent + printable(text)
    if terminal.is_terminal:
        hang = " " * (indent and indent + 2)
        line = fill(line, terminal.width, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False)
    terminal.print(line, style=style, soft_wrap=True)
