"""A prepared statement, and the fitting of values to the parameter types that the server inferred for it."""

import re
from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

from plantgate.core.errors import Code, GateError
from plantgate.sources.postgres.types import NarrowTypeError, parameter_fitter, value_type

_FINAL_LIMIT = re.compile(r"\blimit\s+(\d{1,9})\s*$", re.IGNORECASE)


class MisfitError(GateError):
    """`cast` is a use of the parameter that would give it a wide enough type, if there is one."""

    def __init__(self, cause: Exception, cast: str | None) -> None:
        super().__init__(
            Code.QUERY_FAILED,
            f"A parameter does not fit its column: {cause}.",
            "Pass a value of the column's type, or cast the parameter in the SQL.",
        )
        self.cast = cast


def widened(sql: str, casts: Sequence[str]) -> str:
    """The driver cannot declare a parameter's type, but the server takes it from the parameter's first use."""
    return f"with plantgate_types as (select {', '.join(casts)}) select * from ({sql.rstrip('; ')}\n) as widened"


class Statement:
    def __init__(self, state: Any, zone: ZoneInfo) -> None:
        self.state = state
        columns = state._get_attributes()
        self.columns: tuple[str, ...] = tuple(column.name for column in columns)
        self.types = tuple(value_type(column.type.oid) for column in columns)
        limit = _FINAL_LIMIT.search(state.query[-40:])
        self.own_limit = int(limit[1]) if limit else None
        self._fitters = [parameter_fitter(parameter.oid, zone) for parameter in state._get_parameters()]

    def fit(self, parameters: Sequence[object]) -> list[object]:
        values: list[object] = []
        try:
            for fit, value in zip(self._fitters, parameters, strict=True):
                values.append(None if value is None else fit(value))
        except NarrowTypeError as error:
            brackets = "[]" if isinstance(value, list | tuple) else ""
            raise MisfitError(error, f"${len(values) + 1}::{error.wider_type}{brackets}") from None
        except (ValueError, TypeError, ArithmeticError) as error:
            raise MisfitError(error, None) from None
        return values
