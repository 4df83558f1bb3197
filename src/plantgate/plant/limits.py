"""The thresholds that the operator has mapped, and what they allow of a reading."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import inf, isfinite, isnan, nan
from typing import Any

from plantgate.config.settings import Config
from plantgate.plant.clock import Values
from plantgate.plant.filters import has_id
from plantgate.plant.latest import Pair
from plantgate.plant.relation import MappedSelect, Relation, id_text
from plantgate.plant.stream import read_all, single
from plantgate.plant.units import conversion
from plantgate.reading.reader import Reader
from plantgate.sources.values import shortest_single

_REQUIRED = ("asset", "metric")


@dataclass(frozen=True, slots=True)
class Threshold:
    """A side with no limit is infinite. One whose limit is no number is NaN."""

    low: float
    high: float
    unit: str | None

    @property
    def readable(self) -> bool:
        return not (isnan(self.low) or isnan(self.high))


@dataclass(frozen=True, slots=True)
class Band:
    """The values, in one unit, that all of a pair's thresholds allow. A value at a limit is within it.

    `doubt` is the reason why being within it is not enough for `ok`.
    """

    low: float = -inf
    high: float = inf
    doubt: str | None = None

    @classmethod
    def of(cls, thresholds: Sequence[Threshold], unit: str | None) -> "Band":
        low, high, doubt = -inf, inf, None if thresholds else "no_threshold"
        for threshold in thresholds:
            if convert := conversion(threshold.unit, unit):
                # NaN loses both comparisons.
                low, high = max(low, convert(threshold.low)), min(high, convert(threshold.high))
                doubt = doubt if threshold.readable else "no_threshold"
            else:
                doubt = "unit_mismatch"
        return cls(low, high, doubt)

    def excess(self, value: float) -> float:
        """How far outside, or 0."""
        if value > self.high and value not in as_single(self.high):
            return value - self.high
        return self.low - value if value < self.low and value not in as_single(self.low) else 0.0

    def severity(self, value: float) -> float:
        """The excess in proportion, so that metrics can be ranked against each other."""
        limits = [limit for limit in (self.low, self.high) if isfinite(limit)]
        scale = self.high - self.low if len(limits) == 2 else sum(limits)
        return self.excess(value) / (abs(scale) or 1)


def as_single(limit: float) -> tuple[float, float]:
    """How a 32-bit column stores and shows a reading at the limit, where it is fine enough to tell whole numbers."""
    return (single(limit), shortest_single(single(limit))) if abs(limit) < 2**24 else (limit, limit)


def unit_of(thresholds: Sequence[Threshold], measured: str | None) -> str | None:
    """The unit to show a check in: the threshold's, where the reading converts into it."""
    fitting = (threshold.unit for threshold in thresholds if threshold.unit and conversion(measured, threshold.unit))
    return next(fitting, measured)


def shown_in(unit: str | None, value: float, measured: str | None) -> float | None:
    convert = conversion(measured, unit)
    return convert(value) if convert else None


class Thresholds:
    def __init__(self, config: Config) -> None:
        settings = config.plant.thresholds
        self.mapping = MappedSelect(config, ("plant", "thresholds"), settings, _REQUIRED) if settings else None

    async def open(self, reader: Reader) -> Relation | None:
        relation = await self.mapping.open(reader) if self.mapping else None
        if relation and not (relation.has("low") or relation.has("high")):
            raise relation.mapping.missing(relation, "high")
        return relation

    async def of(self, reader: Reader, assets: Collection[str]) -> dict[Pair, list[Threshold]]:
        relation = await self.open(reader)
        if relation is None:
            return {}
        names, values = [name for name in ("asset", "metric", "low", "high", "unit") if relation.has(name)], Values()
        sql = (
            f"SELECT {', '.join(map(relation.column, names))} FROM {relation.table} "
            f"WHERE {has_id(relation, values, 'asset', assets)} AND {relation.column('metric')} IS NOT NULL"
        )
        found: dict[Pair, list[Threshold]] = defaultdict(list)
        for cells in await read_all(reader, relation, sql, values):
            row = dict(zip(names, cells, strict=True))
            unit = str(row.get("unit") or "").strip() or None
            threshold = Threshold(_limit(row.get("low"), -inf), _limit(row.get("high"), inf), unit)
            asset = id_text(row["asset"])
            if asset in assets and (threshold.low, threshold.high) != (-inf, inf):
                found[asset, id_text(row["metric"])].append(threshold)
        return dict(found)


def _limit(cell: Any, otherwise: float) -> float:
    if cell is None or cell == "":
        return otherwise
    try:
        limit = float(cell)
    except (TypeError, ValueError):
        return nan
    written = float(f"{limit:.7g}")
    return written if abs(limit) < 2**24 and single(written) == limit else limit
