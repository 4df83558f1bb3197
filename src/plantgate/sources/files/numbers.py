"""Numbers as people write them: 1,072.25 and 1.072,25, 1 072, (3.0) and 3.0-, 71.5 °C."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from plantgate.sources.duckdb.text import literal
from plantgate.sources.files.names import UNIT
from plantgate.sources.files.options import quoted, unreadable
from plantgate.sources.files.reading import CELL, Reading, UndecidedError

_GAP = " \u00a0\u202f\u2009'’"
_OTHER_MARK = {".": ",", ",": "."}
_EXACT_DIGITS = 15


def _pattern(mark: str) -> str:
    """For Python and for DuckDB alike. Group 1 is the number without its sign."""
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}{_GAP}][0-9]{{3}})+)"
    return f"[-+−(]? ?((?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?)[-)]?"


_SPELLED = {mark: re.compile(_pattern(mark)) for mark in ".,"}
_PLAIN = {mark: re.compile(f"[-+]?[0-9]*[{mark}]?[0-9]*(?:[eE][-+]?[0-9]+)?") for mark in ".,"}
_WITH_UNIT = re.compile(rf"(.*[0-9])[ \u00a0]?({UNIT})")
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
# A mark that cannot be one between thousands.
_TELLING = r"[.,][0-9]{1,2}([^0-9]|$)|[.,][0-9]{4}|(^|[^0-9])0[.,]|[0-9]{4}[.,]|[.,][0-9]+[.,]"


def is_number(text: str) -> bool:
    return bool(_SPELLED["."].fullmatch(text) or _SPELLED[","].fullmatch(text))


def is_plain_integer(text: str) -> bool:
    return _PLAIN_INTEGER.fullmatch(text) is not None


def shared_unit(texts: Collection[str]) -> str | None:
    """The one unit that follows the numbers, as in `45 %`."""
    units = Counter(match[2] for text in texts if (match := _WITH_UNIT.fullmatch(text)) and is_number(match[1]))
    return next(iter(units)) if len(units) == 1 and 2 * units.total() > len(texts) else None


def proofs(numbers: Collection[str]) -> dict[str, str]:
    """For each decimal mark, a number that can be read with that mark only."""
    found: dict[str, str] = {}
    for text in numbers:
        marks = [mark for mark in ".," if _SPELLED[mark].fullmatch(text)]
        if len(marks) == 1:
            found.setdefault(marks[0], text)
    return found


def decimal_mark(column: str, numbers: Collection[str], elsewhere: Collection[str], semicolons: bool) -> str:
    """`elsewhere` are the marks that the table's other columns prove."""
    own = proofs(numbers)
    if len(own) == 2:
        raise unreadable(
            f"Column {column} mixes decimal points and decimal commas: {quoted(own['.'])} and {quoted(own[','])}.",
            'Mend the file, or set `decimal: "."` or `decimal: ","` to leave the others empty.',
        )
    if marks := own or (elsewhere if len(elsewhere) == 1 else ()):
        return next(iter(marks))
    # Semicolons are the habit of the countries that write 1.234 for a thousand and more.
    doubtful = next((text for text in numbers if "," in text or (semicolons and "." in text)), None)
    if doubtful is None:
        return "."
    cause = f"In column {column}, {quoted(doubtful)} may have a decimal mark or a mark between thousands."
    fix, choices = 'Set `decimal: "."` or `decimal: ","` on the table.', {"decimal point": ".", "decimal comma": ","}
    raise UndecidedError(_TELLING, unreadable(cause, fix, option="decimal", choices=choices))


def number_reading(numbers: Sequence[str], mark: str, unit: str | None) -> Reading | None:
    """None where the digits are a code, which a number would change: 007, or more digits than a number holds."""
    bodies = [match[1] for text in numbers if (match := _SPELLED[mark].fullmatch(text))]
    whole = not any(mark in body or "e" in body.lower() for body in bodies)
    digits = max(
        (len(re.sub(r"\D", "", body.lower().partition("e")[0].partition(mark)[0])) for body in bodies), default=0
    )
    if whole and any(len(body) > 1 and body[0] == "0" for body in bodies):
        return None
    if digits > (_EXACT_DIGITS if not whole else 19) or (
        digits == 19 and max(b for b in bodies if len(b) > 18) > "922"
    ):
        return None

    if whole and not unit and all(map(is_plain_integer, numbers)):
        # A cast alone would take 007 for 7, and round 1.5.
        cast = f"TRY_CAST({CELL} AS BIGINT)"
        same = f"CAST({cast} AS VARCHAR)"
        return Reading("number", f"CASE WHEN {same} = {CELL} OR {same} = trim({CELL}) THEN {cast} END")
    if not whole and not unit and all(map(_PLAIN[mark].fullmatch, numbers)):
        text = CELL if mark == "." else f"CASE WHEN NOT contains({CELL}, '.') THEN replace({CELL}, ',', '.') END"
        return Reading("number", _float(text))

    suffix = f"(?:[ \u00a0]?{re.escape(unit)})?".replace("\\ ", " ") if unit else ""
    body = f"regexp_extract(trim({CELL}), {literal(f'^{_pattern(mark)}{suffix}$')}, 1)"
    bare = f"regexp_replace({body}, {literal(f'[{_OTHER_MARK[mark]}{_GAP}]')}, '', 'g')"
    sign = f"CASE WHEN regexp_matches(trim({CELL}), '^[-−(]|[0-9.,]-') THEN '-' ELSE '' END"
    signed = f"({sign} || replace({bare}, ',', '.'))"
    if whole:
        return Reading(
            "number",
            f"CASE WHEN regexp_full_match({bare}, '0|[1-9][0-9]*') THEN TRY_CAST({signed} AS BIGINT) END",
            unit,
        )
    return Reading("number", _float(signed), unit)


def _float(text: str) -> str:
    # Past this size a float drops whole digits, unless it was written with an exponent. NaN and infinity fail too.
    cast = f"TRY_CAST({text} AS DOUBLE)"
    large = f"isfinite({cast}) AND contains(lower({CELL}), 'e')"
    exact = f"CASE WHEN abs({cast}) < 1e{_EXACT_DIGITS} THEN {cast} WHEN {large} THEN {cast} END"
    # The cast would also take the code 1_0 for ten.
    return f"CASE WHEN NOT contains({CELL}, '_') THEN {exact} END"
