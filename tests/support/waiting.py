"""Waiting for something to become true while the event loop runs on."""

import asyncio
import inspect


async def eventually(condition, seconds=30):
    """Calls `condition`, which may be async, until it gives something true, and returns that."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.02)
