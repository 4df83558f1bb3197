"""A database in the encoding SQL_ASCII, which stores whatever bytes it is given.

Asked for UTF-8, the server fails a whole query over one stray byte. Asked for Latin-1, it passes every byte
through, and the text is read as UTF-8 here.
"""

from collections.abc import Callable, Sequence
from typing import Any

from plantgate.core.query import Budget, Rows
from plantgate.sources.postgres.connection import PostgresConnection


class UncheckedTextConnection(PostgresConnection):
    async def configure(self, settings: dict[str, str], *, writable: bool) -> None:
        await self._driver.execute("set client_encoding = 'LATIN1'")
        await super().configure(settings, writable=writable)

    async def read(self, sql: str, parameters: Sequence[object], budget: Budget, *, row_by_row: bool = False) -> Rows:
        result = await super().read(sql, _each_text(_to_wire, parameters), budget, row_by_row=row_by_row)
        result.columns, result.rows = _each_text(_from_wire, (result.columns, result.rows))
        return result

    async def write(self, sql: str, parameters: Sequence[object]) -> tuple[int, list[tuple[Any, ...]]]:
        changed, rows = await super().write(sql, _each_text(_to_wire, parameters))
        return changed, _each_text(_from_wire, rows)


def _to_wire(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")


def _from_wire(text: str) -> str:
    # Only an escape in JSON can have made a character beyond Latin-1.
    return text if max(text, default="") > "\xff" else text.encode("latin-1").decode(errors="replace")


def _each_text(convert: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_each_text(convert, item) for item in value)
    if isinstance(value, dict):
        return dict(_each_text(convert, list(value.items())))
    return convert(value) if isinstance(value, str) else value
