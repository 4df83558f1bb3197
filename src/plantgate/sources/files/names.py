"""What a column's name says about it."""

import re
from collections.abc import Sequence

UNIT = (
    r"(?:°|º|deg\.? ?)[CFK]?|℃|℉|%(?: ?RH)?|[kMm]?W[hp]?|[kM]?VA[rh]?|[km]?V|[km]?A|k?Hz|[hkM]?Pa|m?bar[ag]?|psi[ag]?"
    r"|[kcmµ]?m(?:/s[2²]?|/h)?|m[3³](?:/(?:h|min|s))?|[lL](?:/(?:h|min|s))?|k?g|t/h|kg/[hs]|rpm|RPM|1/min|pp[mb]|k?Nm?"
    r"|dBA?|[CFK]|m?s|min|h|W/m[2²]|gpm|cfm"
)
_UNIT_CELL = re.compile(rf"[\[(].*[\])]|{UNIT}|units?|-|[hHmMsSdDyYjJtT]{{2,4}}([-/.: ]+[hHmMsSdDyYjJtT]{{2,4}})+")
_UNIT_IN_NAME = re.compile(rf"(.*\S)\s*(?:\[([^\[\]]+)\]|\(({UNIT})\)|(?:,| in) ({UNIT}))")
_TIME_WORDS = {
    "time", "timestamp", "datetime", "date", "ts", "stamp", "day", "at", "opened", "closed", "created", "updated",
    "start", "end", "zeit", "zeitstempel", "datum", "uhrzeit", "fecha", "heure", "tijd",
}  # fmt: skip
# The last word of a name whose values are labels, even where they look like numbers.
_ID_WORDS = {"id", "asset", "tag", "code", "name", "serial", "no", "nr", "key", "parent", "alias", "batch", "version"}
# These also end the names of measurements, such as `air quality` and `inlet sensor`.
_LABEL_WORDS = _ID_WORDS | {
    "number", "machine", "device", "sensor", "site", "equipment", "lot", "part", "order", "model", "status", "state",
    "mode", "type", "kind", "class", "category", "quality", "severity", "priority", "unit", "metric", "comment", "note",
    "notes", "message", "title", "description", "summary", "remarks", "reason", "region", "country",
}  # fmt: skip


def words(name: str) -> list[str]:
    """`machineID` and `Machine id` are both machine, id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def names_a_time(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(words(name))


def names_a_label(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(words(name)[-1:])


def names_an_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:])


def is_unit(cell: str) -> bool:
    return _UNIT_CELL.fullmatch(cell) is not None


def split_unit(name: str) -> tuple[str, str | None]:
    """`Temperature [°C]` is Temperature, in °C."""
    match = _UNIT_IN_NAME.fullmatch(name)
    return (match[1], match[2] or match[3] or match[4]) if match else (name, None)


def column_names(cells: Sequence[str]) -> list[str]:
    """Distinct names. Capitals that carry no meaning go, so that `Time` and `TIME` in two exports are one column."""
    names: dict[str, str] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.replace("\ufeff", "").split()) or unnamed(position)
        if re.fullmatch(r"[A-Za-z_ ]+", name) and (name.isupper() or name.istitle()):
            name = name.lower()
        first, count = name, 1
        while name.lower() in names:
            count += 1
            name = f"{first}_{count}"
        names[name.lower()] = name
    return list(names.values())


def unnamed(position: int) -> str:
    return f"column{position}"
