"""Reading a result no further than one row past its budget."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from plantgate.core.query import Budget, Rows, ValueType

# The largest value, or row, that a source reads.
MOST_VALUE_BYTES = 32 * 2**20
# Long text is shortened in an answer, so more rows may fit than their full size suggests.
_SPARE_BYTES = 2 * 2**20


class Collector:
    def __init__(self, budget: Budget) -> None:
        self._most_rows = budget.rows
        self._room = None if budget.bytes is None else budget.bytes + _SPARE_BYTES
        self.rows: list[tuple[Any, ...]] = []
        self.more = False

    def add(self, row: Iterable[Any]) -> bool:
        """False when this row is past the budget: it is not kept, and the query should be stopped."""
        if len(self.rows) >= self._most_rows or (self._room is not None and self._room < 0):
            self.more = True
            return False
        row = tuple(row)
        self.rows.append(row)
        if self._room is not None:
            self._room -= _size(row)
        return True

    def extend(self, rows: Iterable[Iterable[Any]]) -> bool:
        rows = iter(rows)
        if self._room is None:
            self.rows += map(tuple, islice(rows, self._most_rows - len(self.rows)))
        return all(map(self.add, rows))

    def result(self, columns: Sequence[str], types: Sequence[ValueType]) -> Rows:
        return Rows(columns, types, self.rows, self.more)


def _size(values: Iterable[Any]) -> int:
    size = 0
    for value in values:
        kind = type(value)
        if kind is str or kind is bytes:
            size += len(value)
        elif kind is list or kind is tuple:
            size += _size(value)
        elif kind is dict:
            size += _size(value) + _size(value.values())
        size += 2
    return size
