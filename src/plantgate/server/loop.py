"""The fastest event loop that the platform has."""

import asyncio
import sys
from collections.abc import Coroutine


def run(main: Coroutine[object, object, None]) -> None:
    if sys.platform == "win32":
        asyncio.run(main)
    else:
        import uvloop

        uvloop.run(main)
