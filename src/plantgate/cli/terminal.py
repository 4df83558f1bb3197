"""Writing to a person's terminal, where text from data must stay text."""

from rich.console import Console


def printable(text: str) -> str:
    """Escape sequences, line breaks and direction overrides are shown, never obeyed."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else letter.encode("unicode_escape").decode() for letter in text)


def console(*, stderr: bool = False) -> Console:
    """Reads no markup or emoji codes in strings. Style with `rich.text.Text` or `style=`."""
    terminal = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not terminal.is_terminal:
        terminal.width = 160
    return terminal
