"""Calls a user's function without blocking the event loop, and shapes what it returns."""

import asyncio
import dataclasses
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import Future
from itertools import islice
from typing import Any

from pydantic import BaseModel

from plantgate.core.answer import Answer
from plantgate.core.errors import Code, GateError
from plantgate.tools.records import as_rows
from plantgate.tools.table import table_answer

MOST_THREADS = 64
_threads = threading.BoundedSemaphore(MOST_THREADS)


async def invoke(function: Callable[..., Any], arguments: Mapping[str, object], most_items: int) -> Any:
    """A generator is run for at most `most_items` and one more."""

    def call() -> Any:
        result = function(**arguments)
        return list(islice(result, most_items + 1)) if isinstance(result, Iterator) else result

    try:
        result = call() if inspect.iscoroutinefunction(function) else await _on_a_thread(call)
        result = await result if inspect.isawaitable(result) else result
        return await _first(result, most_items + 1) if isinstance(result, AsyncIterator) else result
    except SystemExit as error:
        raise RuntimeError("The procedure called sys.exit().") from error


async def _first(items: AsyncIterator[Any], count: int) -> list[Any]:
    taken = []
    async for item in items:
        taken.append(item)
        if len(taken) == count:
            break
    return taken


def _on_a_thread(work: Callable[[], Any]) -> asyncio.Future[Any]:
    if not _threads.acquire(blocking=False):
        message = f"{MOST_THREADS} procedures are already running."
        raise GateError(Code.RATE_LIMITED, message, "Try again in a second.", retry_after_seconds=1)
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            if outcome.set_running_or_notify_cancel():
                outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(_carried(error))
        finally:
            _threads.release()

    # A daemon, so that a procedure which hangs cannot keep the process from exiting.
    threading.Thread(target=run, name="procedure", daemon=True).start()
    return asyncio.wrap_future(outcome)


def _carried(error: BaseException) -> Exception:
    """A future cannot carry StopIteration, and SystemExit would end the event loop."""
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    carrier = RuntimeError(f"The procedure raised {type(error).__name__}.")
    carrier.__cause__ = error
    return carrier


def as_answer(title: str, result: object, most_rows: int) -> Answer:
    """An object is the answer itself, a list of objects is a table, and anything else is its `result`."""
    if (record := _record(result)) is not None:
        return Answer.whole(title, dict(record))
    if not isinstance(result, list | tuple):
        return Answer.whole(title, {"result": result})
    records = [{"value": item} if (fields := _record(item)) is None else fields for item in result[:most_rows]]
    return table_answer(title, as_rows(records, more=len(result) > most_rows), advice="Narrow the arguments.")


def _record(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(zip(value._fields, value, strict=True)) if hasattr(value, "_fields") else None
