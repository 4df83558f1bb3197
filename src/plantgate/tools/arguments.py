"""Checks a call's arguments against a tool's parameters, taking them as hosts really send them."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from math import isfinite
from typing import Any

from plantgate.config.parameters import Parameter
from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import did_you_mean

# For text parameters that state no maxLength of their own.
LONGEST_TEXT = 100_000
_LARGEST_INTEGER = 2**63 - 1


def validate(parameters: Mapping[str, Parameter], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's value: the argument, or else the default, or else None."""
    for name in arguments:
        if name not in parameters:
            takes = f"This tool takes: {', '.join(parameters)}." if parameters else "This tool takes no arguments."
            raise _invalid(f"There is no argument called {name[:80]}.", did_you_mean(name[:80], parameters, takes))
    values = {}
    for name, parameter in parameters.items():
        value = arguments.get(name)
        if value is not None:
            values[name] = checked(name, parameter, value)
        elif parameter.is_required:
            raise _invalid(f"The argument {name} is missing.", f"Give {name} as {_expectation(parameter)}.")
        else:
            values[name] = parameter.default
    return values


def checked(name: str, parameter: Parameter, given: object) -> Any:
    value = _CONVERTERS[parameter.type](given)
    if value is None or not _within(parameter, value):
        shown = repr(given[:60] + "…" if isinstance(given, str) and len(given) > 60 else given)[:80]
        expected = _expectation(parameter, given)
        raise _invalid(f"The argument {name} must be {expected}, not {shown}.", f"Call again with a valid {name}.")
    return value


def _as_number(given: object) -> int | float | None:
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        return None
    try:
        number = float(given)
    except (ValueError, OverflowError):
        return None
    return number if isfinite(number) else None


def _as_integer(given: object) -> int | None:
    if type(given) is int:
        return given if abs(given) <= _LARGEST_INTEGER else None
    if _as_number(given) is None:
        return None
    try:
        # Not through float, which would round "9007199254740993".
        exact = Decimal(str(given))
    except InvalidOperation:
        return None
    return _as_integer(int(exact)) if exact == exact.to_integral_value() else None


def _as_boolean(given: object) -> bool | None:
    return {"true": True, "false": False}.get(str(given).lower()) if isinstance(given, bool | str) else None


def _as_text(given: object) -> str | None:
    """Models send an id such as 42 as a number."""
    if isinstance(given, str):
        # No database takes a NUL or a lone surrogate.
        return given if given.isprintable() or not re.search("[\0\ud800-\udfff]", given) else None
    number = _as_number(given)
    if number is None:
        return None
    return str(given if isinstance(given, int) or not float(number).is_integer() else int(number))


_CONVERTERS: dict[str, Callable[[object], Any]] = {
    "string": _as_text,
    "asset": _as_text,
    "integer": _as_integer,
    "number": _as_number,
    "boolean": _as_boolean,
}


def _within(parameter: Parameter, value: Any) -> bool:
    if parameter.enum is not None and value not in parameter.enum:
        return False
    if isinstance(value, str):
        long_enough = (parameter.minLength or 0) <= len(value) <= (parameter.maxLength or LONGEST_TEXT)
        # Python's $ also matches before a final newline, which JSON Schema's does not.
        return long_enough and (
            parameter.pattern is None or (bool(re.search(parameter.pattern, value)) and not value.endswith("\n"))
        )
    low, high = parameter.minimum, parameter.maximum
    return (low is None or value >= low) and (high is None or value <= high)


def _expectation(parameter: Parameter, given: object = "") -> str:
    if parameter.enum is not None:
        return "one of " + ", ".join(map(str, parameter.enum))
    if parameter.type == "boolean":
        return "true or false"
    if parameter.type in ("integer", "number"):
        kind = "an integer" if parameter.type == "integer" else "a number"
        return kind + _bounds(parameter.minimum, parameter.maximum)
    kind = "an asset's id or name" if parameter.type == "asset" else "text"
    if isinstance(given, str) and _as_text(given) is None:
        return f"{kind} in valid Unicode, with no NUL"
    longest = parameter.maxLength or (LONGEST_TEXT if len(str(given)) > LONGEST_TEXT else None)
    length = _bounds(parameter.minLength, longest)
    return kind + (length and f"{length} characters") + (f" matching {parameter.pattern}" if parameter.pattern else "")


def _bounds(low: float | None, high: float | None) -> str:
    if low is not None and high is not None:
        return f" from {low} to {high}"
    return f" of at least {low}" if low is not None else f" of at most {high}" if high is not None else ""


def _invalid(message: str, hint: str) -> GateError:
    return GateError(Code.INVALID_ARGUMENTS, message, hint)
