"""Tables of readings, long or wide: their metrics, units and pace."""

import math
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from statistics import median
from typing import Any

from plantgate.core.catalog import Column
from plantgate.core.errors import GateError
from plantgate.onboarding import columns
from plantgate.onboarding.entries import Entry
from plantgate.onboarding.survey import Surveyed
from plantgate.plant.clock import TICKS_PER_SECOND
from plantgate.sources.files.names import split_unit, words

_TABLE_WORDS = ("reading", "telemetr", "measure", "histor", "sensor", "scada", "sample", "trend", "metric", "mess")
_QUANTITIES = (
    "temperature", "pressure", "vibration", "flow", "level", "humidity", "power", "energy", "speed", "voltage",
    "current", "torque",
)  # fmt: skip
_SHORT_FOR = {"temp": "temperature", "vib": "vibration"}
_LABELS = ("asset", "time", "metric", "unit", "quality")
_AGREED = (*_LABELS, "value")
_NO_READING = (-999, -9999, -99999, -999999, -32768)
_DEFAULT_MAX_AGE_SECONDS = 900
_MOST_METRICS_COMPARED = 30
# Each unit with the one that is a thousand times smaller.
_THOUSANDTH = {
    "GW": "MW", "MW": "kW", "kW": "W", "MWh": "kWh", "kWh": "Wh", "MPa": "kPa", "kPa": "Pa", "bar": "mbar",
    "kV": "V", "V": "mV", "kA": "A", "A": "mA", "s": "ms", "m": "mm", "t": "kg",
}  # fmt: skip


def as_telemetry(table: Surveyed, assets: Surveyed | None, ids: Collection[str], alone: bool) -> Entry | None:
    """`ids` are those that the assets and the limits name."""
    time = columns.time_column(table)
    if time is None:
        return None
    asset = columns.asset_column(table, assets)
    value = table.find(columns.VALUE)
    metric = columns.metric_column(table, asset) if value else None
    quality = columns.quality_column(table)
    measured = columns.measures(table, time, asset, metric, quality)
    if not (measured or metric) or not (asset or alone or table.table.kind == "file" or table.named(*_TABLE_WORDS)):
        return None

    entry = Entry("telemetry", table)
    if asset is None and (asset := columns.telling_apart(table, time, time, metric, quality, table.find(columns.UNIT))):
        entry.guesses.append(f"{asset.name} tells the assets apart.")
    entry.take(asset=asset)
    if asset is None:
        entry.only_asset = _asset_named_by(table.table.name, ids)
        entry.constant("asset", entry.only_asset)
        entry.guesses.append(f"No column names an asset, so all rows belong to one called {entry.only_asset}.")
    entry.take_time("time", time)

    if value and (metric or measured == [value]):
        entry.take(metric=metric)
        name = next((word for word in words(table.table.name) if word in _QUANTITIES), "value")
        if metric is None:
            entry.constant("metric", name)
            entry.guesses.append(f"No column names the metric, so it is called {name}.")
            entry.units |= {name: unit} if (unit := columns.unit_of(value)) else {}
        entry.take(value=value, unit=table.find(columns.UNIT, asset), quality=table.find(("quality",)))
    else:
        for column in measured:
            _take_metric(entry, column, alone=len(measured) == 1)
    if quality and "quality" not in entry.selected:
        entry.take(quality=quality)
        entry.guesses.append(f"{quality.name} says whether a reading is good. Others are left out, and counted.")
    _allow_for_pace(entry)
    return entry


def _asset_named_by(name: str, ids: Collection[str]) -> str:
    """`log_pump_01` holds PUMP-01. A bare number in a name may be anything."""

    def spaced(text: str) -> str:
        return f" {' '.join(words(text.lower()))} "

    fits = [id for id in ids if any(map(str.isalpha, id)) and spaced(id) in spaced(name)]
    widest = [id for id in fits if all(spaced(other) in spaced(id) for other in fits)]
    return widest[0] if len(widest) == 1 else name


def _take_metric(entry: Entry, column: Column, alone: bool) -> None:
    name = split_unit(column.name)[0]
    name = name if name.isidentifier() else "_".join(words(name)) or column.name
    if name.lower() in (*_AGREED, *map(str.lower, entry.selected)):
        name = f"{name}_{len(entry.selected)}"
    entry.take(**{name: column})
    beside = columns.unit_column_of(entry.table, column)
    if beside and alone:
        entry.take(unit=beside)
    elif unit := entry.table.values(beside)[0] if beside else columns.unit_of(column):
        entry.units[name] = unit


def _allow_for_pace(entry: Entry) -> None:
    """Hourly readings would be stale for most of each hour."""
    if "clock" in entry.columns:
        return
    sample, stamps = entry.table.sample, entry.table.sample[entry.columns["time"].name]
    owners = sample[entry.columns["asset"].name] if "asset" in entry.columns else [None] * len(stamps)
    moments = defaultdict(set)
    for owner, stamp in zip(owners, stamps, strict=True):
        with suppress(TypeError, ValueError, OverflowError):
            moments[owner].add(_seconds(stamp, entry.settings.get("epoch")))
    steps = [later - earlier for each in moments.values() for earlier, later in pairwise(sorted(each))]
    if len(steps) >= 5 and _DEFAULT_MAX_AGE_SECONDS < 2 * (step := median(steps)) < 30 * 86400:
        entry.settings["max_age"] = _duration(2 * step)
        entry.guesses.append(f"A reading comes about every {_duration(step)}, and is stale after twice that.")


def _seconds(stamp: Any, epoch: str | None) -> float:
    if epoch:
        return float(stamp) / TICKS_PER_SECOND[epoch]
    moment = datetime.fromisoformat(stamp.isoformat() if isinstance(stamp, date) else stamp)
    return (moment.replace(tzinfo=None) - datetime.min).total_seconds()


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes // 60}h" if minutes % 60 == 0 else f"{minutes}m"


async def leave_out_marks(entry: Entry) -> None:
    """Loggers write -9999 where they have no reading. Files are searched whole, and databases in their sample."""
    table = entry.table
    measured = {name: column for name, column in entry.columns.items() if name not in (*_LABELS, "clock")}
    numbers = {
        name: [value for value in table.values(column) if isinstance(value, int | float | Decimal)]
        for name, column in measured.items()
    }
    lowest = [min(values, default=None) for values in numbers.values()]
    if table.table.kind == "file":
        with suppress(GateError):
            minima = ", ".join(f"min({entry.selected[name]})" for name in measured)
            lowest = list((await table.read(f"select {minima} from {table.sql_name}")).rows[0])
    for (name, values), mark in zip(numbers.items(), lowest, strict=True):
        if mark in _NO_READING and all(value > mark / 2 for value in values if value != mark):
            entry.selected[name] = f"nullif({entry.selected[name]}, {int(mark)})"
            entry.guesses.append(f"{int(mark)} in {measured[name].name} means that there is no reading.")


async def leave_out_repeats(entry: Entry) -> None:
    """For a table of several exports, whose periods may overlap."""
    with suppress(GateError):
        once = replace(entry, distinct=True)
        counts = await entry.table.read(f"select count(*), (select count(*) from ({once.sql})) from ({entry.sql})")
        if repeats := counts.rows[0][0] - counts.rows[0][1]:
            entry.distinct = True
            entry.guesses.append(f"Its files overlap: {repeats:,} repeated rows count once.")


def take_names_from_limits(entry: Entry, limits: Entry) -> None:
    """Readings meet their limit only under the very same name. A heading is often spelled in another way."""
    named = dict.fromkeys(map(str, limits.table.values(limits.columns["metric"])))
    spellings = {_meaning(name): name for name in named if name.lower() not in _AGREED}
    if "metric" in entry.columns:
        for metric in dict.fromkeys(map(str, entry.table.values(entry.columns["metric"]))):
            if metric not in named and (other := spellings.get(_meaning(metric))):
                limits.respelled[other] = metric
                limits.guesses.append(f"{other} is the metric that {entry.table.label} calls {metric}.")
        return
    taken = set(map(str.lower, entry.selected))
    for old in [name for name in entry.selected if name not in _AGREED and name not in named]:
        new = spellings.get(_meaning(old))
        if new and (new.lower() == old.lower() or new.lower() not in taken):
            taken.add(new.lower())
            entry.rename(old, new)


def _meaning(metric: str) -> str:
    """`Bearing Temperature` and `bearing_temp_c` alike."""
    parts = words(split_unit(metric)[0])
    if len(parts) > 1 and columns.unit_ending(metric):
        parts.pop()
    return "".join(_SHORT_FOR.get(part, part) for part in parts)


async def take_units_from_limits(entry: Entry, limits: Entry) -> None:
    """Readings of 2100 against a limit of 3.2 MW are in kW. Taken for MW, they would be a false alarm."""
    if "unit" in entry.selected or "unit" not in limits.columns:
        return
    bound = limits.columns.get("high") or limits.columns["low"]
    cells = (
        limits.table.sample[column.name] for column in (*map(limits.columns.__getitem__, ("metric", "unit")), bound)
    )
    known = {
        limits.respelled.get(metric, metric): (unit, limit)
        for metric, unit, limit in zip(*cells, strict=True)
        if metric and unit and limit
    }
    alike = []
    for metric, (unit, limit) in list(known.items())[:_MOST_METRICS_COMPARED]:
        if metric in entry.units or not (typical := await _typical(entry, metric)):
            continue
        with suppress(TypeError, ValueError):
            ratio = typical / abs(float(limit))
            if 30 < ratio < 3000 and unit in _THOUSANDTH:
                entry.units[metric] = _THOUSANDTH[unit]
                entry.guesses.append(
                    f"{metric} is in {_THOUSANDTH[unit]}: it reads {typical:g}, and its limit is {limit} {unit}."
                )
            else:
                entry.units[metric] = unit
                alike.append(metric)
    if alike:
        entry.guesses.append(f"The unit of {', '.join(alike)} is that of its limit.")


async def _typical(entry: Entry, metric: str) -> float | None:
    """The size of the metric's larger readings, which standstills do not pull down."""
    selected, table = entry.selected, entry.table
    if "metric" in selected:
        sql = f"select {selected['value']} from {table.sql_name} where {selected['metric']} = :metric"
    elif metric in selected:
        sql = f"select {selected[metric]} from {table.sql_name} where {selected[metric]} <> 0"
    else:
        return None
    with suppress(GateError, ValueError, TypeError):
        rows = await table.read(sql, {"metric": metric})
        sizes = sorted(abs(float(value)) for (value,) in rows.rows if value)
        return sizes[len(sizes) * 3 // 4] if sizes else None
    return None
