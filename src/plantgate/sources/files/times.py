"""Dates and times as people write them. Each spelling in a column becomes one strptime format."""

import re
from collections.abc import Collection
from datetime import datetime

from plantgate.sources.files.options import quoted, unreadable
from plantgate.sources.files.reading import CELL, Reading, UndecidedError, sql_list

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CLOCK = (
    r"(?P<hour>\d\d?):\d\d(?P<second>:\d\d(?:(?P<point>[.,])(?P<fraction>\d+))?)?(?P<half> ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?"
)
_DATES = (
    r"\d{4}(?P<year_first>[-/.])\d\d?(?P=year_first)\d\d?",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<then>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    rf"(?P<named>\d\d?\.?[- /]?{_MONTH}[a-z]*\.?,?[- /]?(?:\d{{4}}|\d\d)|{_MONTH}[a-z]*\.? \d\d?,? \d{{4}})",
)
_FLAGS = re.ASCII | re.IGNORECASE
_STAMP = re.compile(rf"(?:{'|'.join(_DATES)})(?:(?P<gap>T|_|,? +){_CLOCK})?", _FLAGS)
_TIME_OF_DAY = re.compile(_CLOCK, _FLAGS)
_OVER_TWELVE = r"^\s*([0-9]+[-/])?(1[3-9]|2[0-9]|3[01])[-/]"

SPREADSHEET_DAYS = Reading(
    "time",
    f"TRY(TIMESTAMP '1899-12-30' + to_seconds(round(CAST(replace({CELL}, ',', '.') AS DOUBLE) * 86400)))",
)


def is_stamp(text: str) -> bool:
    match = _STAMP.fullmatch(text)
    # 1.2.10 is a version far more often than a date.
    return match is not None and not (match["mark"] == "." and len(text) < len("01.02.10"))


def is_time_of_day(text: str) -> bool:
    match = _TIME_OF_DAY.fullmatch(text)
    return match is not None and not match["zone"] and int(match["hour"]) <= 24


def fits(text: str, time_format: str) -> bool:
    try:
        datetime.strptime(text, time_format.replace("%-", "%"))
    except (ValueError, re.error):
        return False
    return True


def time_of_day_reading(texts: Collection[str]) -> Reading:
    formats = sorted({_clock_format(match) for text in texts if (match := _TIME_OF_DAY.fullmatch(text))})
    parsed = f"CAST(try_strptime({CELL}, [{sql_list(formats)}]) AS TIME)"
    return Reading("time", f"CASE WHEN trim({CELL}) IN ('24:00', '24:00:00') THEN TIME '24:00:00' ELSE {parsed} END")


def stamp_reading(column: str, texts: Collection[str], time_format: str | None) -> Reading:
    """A `time_format` that fits only the date still gives the order of day and month."""
    given = [text for text in texts if time_format and fits(text, time_format)]
    matches = [match for text in sorted({*texts} - {*given}) if (match := _STAMP.fullmatch(text))]
    day_first = _day_first(column, matches, time_format)
    examples = {_format(match, day_first): match.string for match in matches}
    if given and time_format:
        examples = {time_format: given[0], **examples}
    zoned = {spelling: bool(re.search("%z|Z$|UTC$|GMT$", spelling, re.IGNORECASE)) for spelling in examples}
    if len(set(zoned.values())) == 2:
        local, aware = (next(examples[each] for each in examples if zoned[each] == side) for side in (False, True))
        cause = (
            f"Column {column} mixes times with a zone, such as {quoted(aware)}, and without, such as {quoted(local)}."
        )
        raise unreadable(cause, "Export them alike, or list the column under `text`.")

    text, note = CELL, None
    if fractions := [match["fraction"][6:] for match in matches if len(match["fraction"] or "") > 6]:
        text = rf"regexp_replace({text}, '(:\d\d[.,]\d{{6}})\d+', '\1')"
        note = f"Column {column} is read to the microsecond." if any(map(int, fractions)) else None
    formats = f"[{sql_list(list(examples))}]"
    sql = f"try_strptime({text}, {formats})"
    if any(match["hour"] == "24" for match in matches):
        # Meters stamp a day's last interval 24:00.
        midnight = rf"regexp_replace({text}, '([ T])24:00', '\100:00')"
        sql = f"coalesce({sql}, try_strptime({midnight}, {formats}) + INTERVAL 1 DAY)"
    timed = any(re.search("%-?[HIcXT]", spelling) for spelling in examples)
    kind = "TIMESTAMPTZ" if any(zoned.values()) else "TIMESTAMP" if timed else "DATE"
    return Reading("time", f"CAST({sql} AS {kind})", note=note)


def _day_first(column: str, matches: list[re.Match[str]], time_format: str | None) -> bool:
    numeric = [match for match in matches if match["mark"]]
    days = [match.string for match in numeric if int(match["first"]) > 12 >= int(match["then"])]
    months = [match.string for match in numeric if int(match["then"]) > 12 >= int(match["first"])]
    order = re.findall("%-?([dmyY])", time_format or "")[:2]
    if sorted(order) == ["d", "m"]:
        if against := months if order == ["d", "m"] else days:
            cause = (
                f"In column {column}, {quoted(against[0])} does not have day and month in the order of {time_format}."
            )
            raise unreadable(cause, "Correct `time_format`.")
        return order == ["d", "m"]
    if short := next((match for match in numeric if match["mark"] == "-" and len(match["year"]) == 2), None):
        day_first = _format(short, True)
        year_first = day_first.replace("%d-%m-%y", "%y-%m-%d")
        raise unreadable(
            f"In column {column}, day and year cannot be told apart: {quoted(short.string)}.",
            f'Set `time_format` on the table: "{day_first}" if the day comes first, "{year_first}" if the year does.',
            option="time_format",
            choices={"day first": day_first, "year first": year_first},
        )
    if days and months:
        cause = f"Column {column} mixes day first, {quoted(days[0])}, and month first, {quoted(months[0])}."
        raise unreadable(cause, "Export them alike. Files that differ need a table each.")
    # Nobody writes the month first with dots.
    doubtful = [match for match in numeric if match["mark"] != "."]
    if days or months or not doubtful:
        return not months
    example = doubtful[-1]
    raise UndecidedError(
        _OVER_TWELVE,
        unreadable(
            f"In column {column}, day and month cannot be told apart: {quoted(example.string)}.",
            f'Set `time_format` on the table: "{_format(example, True)}" if the day comes first, '
            f'"{_format(example, False)}" if the month does.',
            option="time_format",
            choices={"day first": _format(example, True), "month first": _format(example, False)},
        ),
    )


def _format(match: re.Match[str], day_first: bool) -> str:
    if match["year_first"]:
        date = match["year_first"].join(("%Y", "%m", "%d"))
    elif match["mark"]:
        order = ("%d", "%m") if day_first else ("%m", "%d")
        date = match["mark"].join((*order, "%Y" if len(match["year"]) == 4 else "%y"))
    else:
        numbers = iter(("%d", "%Y" if match["named"][-4:].isdigit() else "%y"))

        def code(part: re.Match[str]) -> str:
            return next(numbers) if part[0].isdigit() else "%b" if len(part[0]) == 3 else "%B"

        date = re.sub(r"\d+|[A-Za-z]+", code, match["named"])
    return date + match["gap"] + _clock_format(match) if match["gap"] else date


def _clock_format(match: re.Match[str]) -> str:
    clock = "%I:%M" if match["half"] else "%H:%M"
    if match["second"]:
        clock += f":%S{match['point']}%f" if match["point"] else ":%S"
    return clock + re.sub("(?i)[AP]M", "%p", match["half"] or "") + re.sub("[+-].*", "%z", match["zone"] or "")
