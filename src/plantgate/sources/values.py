"""Values that drivers hand over as text or widened, read as they were stored."""

import json
import struct
from decimal import Decimal

# An answer spells a decimal out in full, which for 1e999999999 would take a gigabyte.
_LARGEST_EXPONENT = 400


def shortest_single(widened: float) -> float:
    """A 32-bit float in the fewest digits that stand for it: 0.1, where widening gave 0.10000000149011612."""
    stored = struct.pack("f", widened)
    spellings = (float(f"{widened:.{digits}g}") for digits in range(6, 10))
    return next((number for number in spellings if struct.pack("f", number) == stored), widened)


def _exact_number(text: str) -> float | Decimal | str:
    number, exact = float(text), Decimal(text)
    if abs(exact.adjusted()) > _LARGEST_EXPONENT:
        return text
    return number if Decimal(repr(number)) == exact else exact


_JSON = json.JSONDecoder(parse_float=_exact_number)
_DEEPEST_JSON = 100


def parse_json(text: str) -> object:
    """Numbers keep every digit. A document that is too deep to encode again stays text."""
    try:
        document = _JSON.decode(text)
    except (ValueError, ArithmeticError, RecursionError):
        return text
    may_be_deep = text.count("[") + text.count("{") > _DEEPEST_JSON
    return text if may_be_deep and _too_deep(document) else document


def _too_deep(document: object) -> bool:
    level = [document]
    for _ in range(_DEEPEST_JSON):
        level = [
            child
            for value in level
            if isinstance(value, list | dict)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    return bool(level)
