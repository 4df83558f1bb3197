"""A person's terminal. Pass text from data through `printable` first."""

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """Reads no markup or emoji codes in strings. Style with `rich.text.Text` or `style=`."""
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not terminal.is_terminal:
        terminal.width = 160
    return terminal
