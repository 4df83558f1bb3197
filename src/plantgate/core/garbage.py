"""Keeps Python's collector from walking the imported modules again and again: a third of a short command's time."""

import atexit
import gc

_WHILE_STARTING, _WHILE_SERVING = 1_000_000, 2_000


def starting() -> None:
    gc.set_threshold(_WHILE_STARTING)
    atexit.register(gc.freeze)


def started() -> None:
    """Nearly all that a server's start allocates stays for good."""
    gc.freeze()
    gc.set_threshold(_WHILE_SERVING)
