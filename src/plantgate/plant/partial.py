"""Asks several sources at once, so that one which is down or slow does not cost the others' answers."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from plantgate.core.errors import Code, GateError
from plantgate.reading.reader import Reader

Result = TypeVar("Result")


async def unless_down(reader: Reader, source: str, work: Awaitable[Result]) -> Result | GateError:
    """Gives the source half of the call's remaining time. Errors that are no outage are raised."""
    patience = (reader.deadline - asyncio.get_running_loop().time()) / 2
    try:
        async with asyncio.timeout(patience):
            return await work
    except TimeoutError:
        return GateError(Code.TIMEOUT, f"Source {source} gave no answer in {patience:.1f} s.", "Try again later.")
    except GateError as error:
        if error.code not in (Code.SOURCE_UNAVAILABLE, Code.TIMEOUT):
            raise
        return error


async def each_unless_down(reader: Reader, works: Iterable[tuple[str, Awaitable[Result]]]) -> list[Result | GateError]:
    return await together(unless_down(reader, source, work) for source, work in works)


async def together(works: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like `gather`, but a failure stops the rest, and one alone needs no task."""
    waiting = list(works)
    if len(waiting) < 2:
        return [await work for work in waiting]
    tasks = [asyncio.ensure_future(work) for work in waiting]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
