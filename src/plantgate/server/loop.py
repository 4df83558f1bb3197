"""The interpreter as a server wants it: the fastest event loop, and a collector that leaves the start alone."""

import asyncio
import gc
import sys
from collections.abc import Coroutine


def starting() -> None:
    """Nearly all that a start allocates stays for good, so collecting during it only delays it."""
    gc.disable()


def started() -> None:
    gc.freeze()
    gc.enable()


def run(main: Coroutine[object, object, None]) -> None:
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)
