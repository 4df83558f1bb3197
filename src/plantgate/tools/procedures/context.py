"""What a procedure can reach, always as its caller and within the call's deadline.

In an `async def` procedure, await each method. In a plain `def`, which runs on its own thread, just call it.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

from plantgate.actions import action, effects
from plantgate.actions.templates import fill_path, fill_topic, spelled
from plantgate.config.requests import WriteRequest
from plantgate.config.sources import SourceSettings
from plantgate.core.caller import Caller
from plantgate.core.capping import fit
from plantgate.core.errors import Code, GateError
from plantgate.reading.reader import Author, Statement
from plantgate.tools.arguments import validate
from plantgate.tools.tool import Call

MOST_ROWS = 100_000


class Context:
    """Reads only. A method that fails raises `plantgate.GateError`, which reaches the caller unless it is caught."""

    def __init__(self, call: action.Call) -> None:
        self._call = Call(call.origin, call.reader, call.tools)
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._steps: set[asyncio.Future[Any]] = set()
        self._closed = False
        self._unawaited = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """A thread cannot be stopped, so one that outlives its call is cut off from everything instead."""
        self._closed = True
        for step in self._steps:
            step.cancel()
        # Otherwise an action would be `done` without its write, and a check would pass without its query.
        if self._unawaited and not failure:
            raise GateError(
                Code.INTERNAL,
                "The procedure did not await a method of its context, so that step never ran.",
                "The operator must put `await` before each one in an `async def`.",
            )

    @property
    def caller(self) -> Caller:
        return self._call.origin.caller

    def query(self, source: str, sql: str, /, **values: object) -> Any:
        """Every row of one read, as a list of dicts. `:name` binds a value; the caller's row rules apply."""

        async def read() -> list[dict[str, Any]]:
            found = await self._call.reader.read(Statement(source, sql, Author.OPERATOR), values, rows=MOST_ROWS)
            if found.more:
                raise GateError(Code.REFUSED, f"A procedure read over {MOST_ROWS} rows.", "Narrow the arguments.")
            if len(set(found.columns)) < len(found.columns):
                raise ValueError("Two columns of the query share a name. Give each its own alias.")
            return [dict(zip(found.columns, row, strict=True)) for row in found.rows]

        return self._step(read)

    def call(self, tool: str, /, **arguments: object) -> Any:
        """The answer of one of the caller's read tools, as the dict that a model would get."""

        async def ask() -> dict[str, Any]:
            found, reader = self._call.tools.get(tool), self._call.reader
            if found is None or found.is_action:
                raise GateError(
                    Code.REFUSED,
                    f"This procedure needs the read tool {tool}, which the caller does not have.",
                    "The operator can grant it under the role's `tools`. A procedure never calls an action.",
                )
            answer = await found.run(self._call, validate(found.parameters, arguments))
            return fit(answer, reader.access.limits.bytes, reader.databases.config.zone).body

        return self._step(ask)

    def _step(self, work: Callable[[], Awaitable[Any]]) -> Any:
        if threading.get_ident() == self._loop_thread:
            self._unawaited += 1
            return self._awaited(work)
        return asyncio.run_coroutine_threadsafe(self._while_open(work), self._loop).result()

    async def _awaited(self, work: Callable[[], Awaitable[Any]]) -> Any:
        self._unawaited -= 1
        return await self._while_open(work)

    async def _while_open(self, work: Callable[[], Awaitable[Any]]) -> Any:
        if self._closed:
            raise GateError(Code.TIMEOUT, "The procedure's call has ended.", "Its context cannot be used any more.")
        step = asyncio.ensure_future(work())
        self._steps.add(step)
        try:
            return await step
        finally:
            self._steps.discard(step)


class ActionContext(Context):
    """Can also write, to the sources that the config names. Each write is sent once and stands alone."""

    def __init__(self, call: action.Call, action_id: str) -> None:
        super().__init__(call)
        self.action_id = action_id
        self.writes = 0
        """How many writes have, or may have, taken effect."""
        self._attempts = 0

    def write(self, source: str, sql: str, /, **values: object) -> Any:
        """Commits one statement on a writable source, and gives the number of rows that it changed."""
        self._require(source, "a writable database", lambda settings: bool(settings.dialect and settings.writable))
        return self._change(lambda _: self._call.reader.write(source, sql, values))

    def publish(self, source: str, topic: str, payload: object = None, /, **values: object) -> Any:
        """Publishes at QoS 1, not retained. Each {name} in `topic` is filled from `values` and stays in one level."""
        self._require(source, "an MQTT broker", lambda settings: settings.engine == "mqtt")
        filled = fill_topic(topic, values)
        return self._change(lambda key: effects.publish(self._call.reader, source, filled, payload, key))

    def request(
        self,
        source: str,
        method: str,
        path: str,
        /,
        *,
        body: object = None,
        query: Mapping[str, object] | None = None,
        **values: object,
    ) -> Any:
        """Sends `body` as JSON, and gives `http_status` and `body`. Each {name} in `path` stays one segment."""
        self._require(source, "an HTTP API", lambda settings: settings.engine == "http")
        request = WriteRequest.model_validate({"method": method.upper(), "path": path})
        filled = fill_path(request.path, values)
        pairs = {name: spelled(value) for name, value in (query or {}).items() if value is not None}
        return self._change(
            lambda key: effects.send(self._call.reader, source, request.method, filled, pairs, body, key)
        )

    def _require(self, source: str, kind: str, fits: Callable[[SourceSettings], bool]) -> None:
        settings = self._call.reader.databases.config.sources.get(source)
        if settings is None or not fits(settings):
            raise GateError(Code.REFUSED, f"Source {source} is not {kind}.", "The operator must mend the procedure.")

    def _change(self, send: Callable[[str], Awaitable[Any]]) -> Any:
        async def counted() -> Any:
            self._attempts += 1
            self.writes += 1
            try:
                return await send(f"{self.action_id}-{self._attempts}")
            except GateError:
                self.writes -= 1
                raise

        return self._step(counted)
