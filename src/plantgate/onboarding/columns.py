"""The columns that play the agreed parts, found by their names, keys and first values."""

from statistics import median

from plantgate.core.catalog import Column
from plantgate.onboarding.survey import Surveyed, key_of
from plantgate.sources.files.names import is_unit, names_a_label, names_a_time, split_unit, words


def _with_ids(*nouns: str) -> tuple[str, ...]:
    return tuple(noun + end for noun in nouns for end in ("id", "", "tag", "code", "no", "nr", "number", "name"))


THINGS = (
    "asset", "equipment", "machine", "turbine", "device", "anlage", "maschine", "pump", "motor", "inverter", "meter",
    "gateway", "station", "vehicle",
)  # fmt: skip
ASSET = (*_with_ids(*THINGS, "tag", "sensor"), "unitid", "unitno")
SURELY_METRIC = (
    *_with_ids("metric", "measurement", "signal", "parameter", "variable", "channel", "quantity"),
    "measure", "messgröße",
)  # fmt: skip
METRIC = (*SURELY_METRIC, "sensortype", *_with_ids("tag", "sensor"), "key", "name", "type")
VALUE = ("value", "val", "reading", "floatvalue", "numericvalue", "wert", "messwert")
UNIT = ("unit", "units", "uom", "engunits", "einheit")
LOW = ("low", "min", "minimum", "lower", "lo", "lowlimit", "lowerlimit", "minvalue", "minlimit", "lsl", "alarmlow")
HIGH = (
    "high", "max", "maximum", "upper", "hi", "highlimit", "upperlimit", "maxvalue", "maxlimit", "usl", "alarmhigh",
    "threshold", "limit",
)  # fmt: skip
ID = ("id", "number", "no", "nr", "key", "code")
NAME = ("name", "displayname", "label", "title", "bezeichnung", *(f"{thing}name" for thing in THINGS))
PARENT = _with_ids("parent", "parentasset", "parentequipment")
MESSAGE = ("message", "msg", "title", "summary", "description", "text", "details", "note", "comment", "reason", "cause")
KIND = ("kind", "type", "eventtype", "category")
LINK = ("link", "url")
INCIDENT = _with_ids("incident", "ticket")
TIME = ("time", "timestamp", "ts", "datetime", "tstamp", "measuredat", "recordedat", "at", "zeitstempel", "zeit")
OPENED = ("opened", "openedat", "start", "started", "startedat", "starttime", "reportedat", "created", "createdat")
CLOSED = ("closed", "closedat", "end", "ended", "endedat", "endtime", "resolved", "resolvedat")

_QUALITY = ("quality", "qualitycode", "dataintegrity", "qualität", "status")
_OPC_GOOD = 192
_NOT_MEASURED = {"record", "index", "row", "seq", "year", "month", "day", "hour", "column1", "unnamed0"}
_SECRET_WORDS = {"password", "passwd", "secret", "token", "hash", "apikey", "credential", "credentials"}
_UNIT_ENDINGS = {
    "degc": "degC", "celsius": "degC", "degf": "degF", "kw": "kW", "kwh": "kWh", "bar": "bar", "mbar": "mbar",
    "psi": "psi", "kpa": "kPa", "hpa": "hPa", "rpm": "rpm", "hz": "Hz", "pct": "%", "percent": "%", "ppm": "ppm",
}  # fmt: skip
# From 2001 to 2286, in each unit.
_EPOCH_OF_DIGITS = {10: "s", 13: "ms", 16: "us", 19: "ns"}


def time_column(table: Surveyed, preferred: tuple[str, ...] = TIME, *taken: Column | None) -> Column | None:
    times = [column for column in table.table.columns if column not in taken and is_time(table, column)]
    rank = {key: at for at, key in enumerate(preferred)}
    return min(times, key=lambda column: rank.get(key_of(column.name), len(rank)), default=None)


def is_time(table: Surveyed, column: Column) -> bool:
    return table.is_stamp(column) or epoch_of(table, column) is not None


def epoch_of(table: Surveyed, column: Column) -> str | None:
    numbers = [value for value in table.values(column) if isinstance(value, int | float) and abs(value) < 1e20]
    if not numbers or not (names_a_time(column.name) or key_of(column.name) in ("t", "epoch", *TIME)):
        return None
    return _EPOCH_OF_DIGITS.get(len(str(int(median(numbers)))))


def asset_column(table: Surveyed, assets: Surveyed | None) -> Column | None:
    if assets and assets.source is table.source:
        for column in table.table.columns:
            if column.references and column.references.table == assets.table.name:
                return column
    return table.find(ASSET, *(column for column in table.table.columns if _is_fraction(table, column)))


def metric_column(table: Surveyed, asset: Column | None) -> Column | None:
    # In InfluxDB's exports, a `_measurement` holds several metrics.
    field = next((column for column in table.table.columns if column.name == "_field"), None)
    return field or table.find(METRIC, asset)


def quality_column(table: Surveyed) -> Column | None:
    """Only its values tell it from a product's quality, or from a status such as `running`."""
    for column in filter(None, (table.find([key]) for key in _QUALITY)):
        values = table.values(column)
        texts = [str(value).lower() for value in values]
        is_worded = all(text.startswith(("good", "bad", "uncertain", "questionable")) for text in texts)
        if values and (is_worded or 2 * values.count(_OPC_GOOD) > len(values)):
            return column
    return None


def unit_column_of(table: Surveyed, measure: Column) -> Column | None:
    """The column right after it, as loggers write `Temperature,Unit,Humidity,Unit`."""
    after = table.table.columns[table.table.columns.index(measure) + 1 :]
    for column in after[:1]:
        values = table.values(column)
        if not set(UNIT).isdisjoint(words(column.name)) and values and all(is_unit(str(value)) for value in values):
            return column
    return None


def telling_apart(table: Surveyed, time: Column, *taken: Column | None) -> Column | None:
    """Where rows share a time, the label that differs between them."""
    stamps = table.sample.get(time.name, [])
    labels = [c for c in table.table.columns if c not in taken and not c.primary_key and key_of(c.name) not in ID]
    for column in labels:
        if column.type == "text" or (column.type in ("integer", "uuid") and names_a_label(column.name)):
            cells = table.sample.get(column.name, [])
            if len(set(cells)) > 1 and len(set(zip(stamps, cells, strict=True))) >= 1.5 * len(set(stamps)):
                return column
    return None


def measures(table: Surveyed, *taken: Column | None) -> list[Column]:
    return [
        column
        for column in table.table.columns
        if column not in taken
        and table.is_number(column)
        and not (column.primary_key or column.references or is_time(table, column))
        and not ((names_a_label(column.name) and column.type != "float") or key_of(column.name) in _NOT_MEASURED)
    ]


def attributes(table: Surveyed, *taken: Column | None) -> list[Column]:
    """Without those whose names say that they are secret."""
    return [
        column
        for column in table.table.columns
        if column not in taken and column.type != "bytes" and _SECRET_WORDS.isdisjoint(words(column.name))
    ]


def unit_of(column: Column) -> str | None:
    return column.unit or split_unit(column.name)[1] or unit_ending(column.name)


def unit_ending(name: str) -> str | None:
    last = "".join(words(split_unit(name)[0])[-1:])
    # In current_c, the c is a phase.
    return f"deg{last.upper()}" if last in ("c", "f") and "temp" in name.lower() else _UNIT_ENDINGS.get(last)


def _is_fraction(table: Surveyed, column: Column) -> bool:
    return any(isinstance(value, float) and not value.is_integer() for value in table.values(column))
