"""A column's type, from its name and examples of its text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from plantgate.sources.files import numbers, times
from plantgate.sources.files.names import names_a_label, names_a_time, names_an_id
from plantgate.sources.files.options import Options, quoted
from plantgate.sources.files.reading import CELL, Reading

TEXT = Reading("text", f"nullif(nfc_normalize(trim({CELL})), '')")
_AS_WRITTEN = Reading("text", CELL)
_BOOLEAN = Reading("boolean", f"CASE lower(trim({CELL})) WHEN 'true' THEN true WHEN 'false' THEN false END")

# What spreadsheets and databases write in place of a value, and historians in place of a reading.
# Neither says anything against a column's type.
_NO_VALUE = re.compile(r"[-–—?*.]+|#[A-Z/0]+[!?]?|n/?a|n\.a\.|na[nt]|null|none|\\N", re.IGNORECASE)
_NO_READING = re.compile(
    r"[-+]?inf(inity)?|missing|error|invalid|offline|fault|bad( \w+)?|no (data|result|sample)|i/o timeout|shutdown"
    r"|(comm|calc) fail(ed)?|(scan|calc) off|pt created|configure|not connect(ed)?|(over|under) ?range|\[-\d+\] .*",
    re.IGNORECASE,
)
# As typed with a Japanese or Chinese keyboard.
_WIDE, _USUAL = "０１２３４５６７８９．，－＋", "0123456789.,-+"
_NARROW = str.maketrans(_WIDE, _USUAL)
_SPREADSHEET_DAY = re.compile(r"[345]\d{4}([.,]\d+)?")


def choose_reading(
    name: str, examples: Sequence[str], options: Options, marks: Collection[str], semicolons: bool
) -> Reading:
    """`examples` are distinct, trimmed and not empty. `marks` are the decimal marks that the table proves."""
    if name.lower() in map(str.lower, options.text):
        return _AS_WRITTEN
    values = [text for text in examples if not _NO_VALUE.fullmatch(text)]
    if not _holds_labels(name, values):
        values = [text for text in values if not _NO_READING.fullmatch(text)]
    if not values:
        if examples and names_a_label(name):
            return TEXT
        kind = "TIMESTAMP" if names_a_time(name) else "VARCHAR" if names_a_label(name) else "DOUBLE"
        return Reading({"TIMESTAMP": "time", "DOUBLE": "number"}.get(kind, "value"), f"CAST(NULL AS {kind})")
    if all(text.lower() in ("true", "false") for text in values):
        return _BOOLEAN
    reading = _time(name, values, options.time_format) or _number(name, values, options, marks, semicolons)
    return reading or TEXT


def _time(name: str, values: Sequence[str], time_format: str | None) -> Reading | None:
    if time_format == "excel":
        if names_a_time(name) and _most([text for text in values if _SPREADSHEET_DAY.fullmatch(text)], values):
            return times.SPREADSHEET_DAYS
        time_format = None

    def is_given(text: str) -> bool:
        return time_format is not None and (names_a_time(name) or not text.isdigit()) and times.fits(text, time_format)

    stamps = [text for text in values if times.is_stamp(text) or is_given(text)]
    if _most(stamps, values) and (names_a_time(name) or not names_a_label(name)):
        return times.stamp_reading(name, stamps, time_format)
    if names_a_time(name) and all(map(times.is_time_of_day, values)):
        return times.time_of_day_reading(values)
    return None


def _number(
    name: str, values: Sequence[str], options: Options, marks: Collection[str], semicolons: bool
) -> Reading | None:
    if _holds_labels(name, values):
        return _whole_labels(name, values)
    if (narrow := [text.translate(_NARROW) for text in values]) != list(values):
        reading = _number(name, narrow, options, marks, semicolons)
        if reading and reading.kind == "number":
            return reading.after(f"translate({CELL}, '{_WIDE}', '{_USUAL}')")
        return reading
    unit = numbers.shared_unit(values)
    bare = [text.removesuffix(unit).rstrip() for text in values] if unit else values
    found = [text for text in bare if numbers.is_number(text)]
    others = [text for text in bare if not numbers.is_number(text)]
    if not _most(found, values):
        if names_a_time(name) and re.search(r"\d\d?:\d\d|\d{4}", others[0]) and len(others[0]) < 50:
            return _text_because(name, f"{quoted(others[0])} is no known spelling of a time. `time_format` can give it")
        return None
    codes = [text for text in others if re.search(r"\d", text)]
    if codes and all(map(numbers.is_plain_integer, found)):
        return _text_because(
            name, f"{quoted(codes[0])} is not a number. If it means no reading, list it under `missing`"
        )

    reading = numbers.number_reading(
        found, options.decimal or numbers.decimal_mark(name, found, marks, semicolons), unit
    )
    if reading and names_a_time(name) and all(map(_SPREADSHEET_DAY.fullmatch, found)):
        note = f"Column {name} may hold a spreadsheet's day numbers. `time_format: excel` reads them as times."
        return replace(reading, note=note)
    if reading is None and not all(text.isdigit() for text in found):
        return _text_because(name, "a number could not keep all of its digits")
    return reading


def _whole_labels(name: str, values: Sequence[str]) -> Reading | None:
    """Among labels 1.10 is not 1.1, and P-7 is no failed reading. But pandas writes ids with gaps in them as 7.0."""
    bare = values if "version" in name.lower() else [text.removesuffix(".0") for text in values]
    reading = numbers.number_reading(bare, ".", None) if all(map(numbers.is_plain_integer, bare)) else None
    return reading.after(rf"regexp_replace({CELL}, '\.0 *$', '')") if reading and bare != values else reading


def _holds_labels(name: str, values: Sequence[str]) -> bool:
    if not names_a_label(name) or names_an_id(name):
        return names_an_id(name)
    fractions = [text for text in values if not text.isdigit() and numbers.is_number(text)]
    return 2 * len(fractions) <= len(values)


def _most(some: Sequence[str], values: Sequence[str]) -> bool:
    return 2 * len(some) >= len(values)


def _text_because(name: str, reason: str) -> Reading:
    return Reading("text", TEXT.sql, note=f"Column {name} is kept as text: {reason}.")
