"""`check_thresholds`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from math import isfinite

from plantgate.core.answer import Answer, Body
from plantgate.core.errors import Code, GateError
from plantgate.core.suggest import did_you_mean
from plantgate.plant.checking import MOST_TRACED, Limits, check
from plantgate.plant.limits import Band, shown_in
from plantgate.plant.plant import Plant
from plantgate.plant.telemetry import Inquiry, some_of
from plantgate.plant.times import EARLIEST, Range, parse_range
from plantgate.plant.verdicts import WORST_FIRST, Check, Period, overall
from plantgate.tools.built_in import evidence
from plantgate.tools.built_in.evidence import COUNT, NUMBER, NUMBER_OR_NULL, TEXT, TEXT_OR_NULL, list_of, object_of
from plantgate.tools.tool import Arguments, Call

_VERDICT = {"type": "string", "enum": list(WORST_FIRST)}
_REASONS = ["stale", "no_data", "no_threshold", "bad_quality", "unit_mismatch", "source_unavailable"]
_CHECK = {
    "asset_id": TEXT,
    "metric": TEXT,
    "verdict": _VERDICT,
    "reason": {"type": "string", "enum": _REASONS},
    **evidence.MOMENT,
    "unit": TEXT_OR_NULL,
    "low": NUMBER_OR_NULL,
    "high": NUMBER_OR_NULL,
    "limit_unit": TEXT_OR_NULL,
    "source": TEXT_OR_NULL,
    **evidence.UNUSABLE,
    "count": COUNT,
    "left_out": COUNT,
    "min": NUMBER_OR_NULL,
    "max": NUMBER_OR_NULL,
    "no_data_seconds": COUNT,
    "coverage": NUMBER,
    "excursion_count": COUNT,
    "excursions": list_of(object_of({"start": TEXT, "end": TEXT, "peak": NUMBER})),
}
SCHEMA = object_of(
    evidence.DOUBTS
    | {
        "verdict": _VERDICT,
        "start": TEXT,
        "end": TEXT,
        "totals": object_of(dict.fromkeys(WORST_FIRST, COUNT)),
        "checks": list_of(object_of(_CHECK, "asset_id", "metric", "verdict")),
    },
    "verdict",
    "checks",
)


async def answer(plant: Plant, call: Call, arguments: Arguments) -> Answer:
    reader, metric = call.reader, arguments["metric"]
    inquiry = Inquiry(plant.stores, reader)
    span = parse_range(arguments["start"], arguments["end"], reader.databases.config.zone, inquiry.now)
    notes = []
    if arguments["asset_id"]:
        subject = (await plant.assets.resolve(reader, arguments["asset_id"])).id
        limits = await _of_asset(inquiry, subject, metric)
    else:
        subject, assets = "the fleet", {asset.id for asset in await plant.assets.visible(reader)}
        limits = await _of_fleet(inquiry, assets, metric)
        if unchecked := len(assets - {asset for asset, _ in limits}):
            notes.append(f"{unchecked} of {len(assets)} assets have no threshold to check.")
    checks = await check(inquiry, limits, span)
    if not checks and not notes:
        notes.append("There is nothing to check.")
    notes += evidence.future_notes(one.newest for one in checks)
    if span:
        notes += _coverage_notes(checks) + evidence.repeated_hour_notes(inquiry, span)
    if any(one.period and one.period.overlaps for one in checks):
        notes.append("Mappings overlap in time: a reading that two of them hold is twice in count.")

    counted = Counter(one.verdict for one in checks)
    summary: Body = {"verdict": overall(checks), **_range_shown(span)}
    if not arguments["asset_id"] or len(checks) > 1:
        summary["totals"] = {verdict: counted[verdict] for verdict in WORST_FIRST}
    listed = checks[: reader.access.limits.rows]
    shown = [_shown(one, inquiry.now) for one in listed]

    def render(count: int) -> Body:
        cut = list(_cuts(listed[:count], len(checks)))
        return evidence.doubts(inquiry, cut=cut, notes=notes) | summary | {"checks": shown[:count]}

    return Answer(f"Thresholds of {subject}: {summary['verdict']}", len(shown), render)


async def _of_asset(inquiry: Inquiry, asset: str, metric: str | None) -> Limits:
    limits = await inquiry.thresholds({asset})
    if metric:
        if (asset, metric) not in limits:
            metric = await inquiry.respelled(asset, metric, (name for _, name in limits))
        return {(asset, metric): limits.get((asset, metric), ())}
    return limits or {(asset, name): () for name in (await inquiry.metrics(asset))[: inquiry.reader.access.limits.rows]}


async def _of_fleet(inquiry: Inquiry, assets: set[str], metric: str | None) -> Limits:
    limits = await inquiry.thresholds(assets)
    if not metric or not limits:
        return limits
    if wanted := {pair: one for pair, one in limits.items() if pair[1].casefold() == metric.strip().casefold()}:
        return wanted
    known = sorted({name for _, name in limits})
    hint = did_you_mean(metric, known, f"There are thresholds for: {some_of(known)}.")
    raise GateError(Code.NOT_FOUND, f"No asset has a threshold for {metric}.", hint)


def _range_shown(span: Range | None) -> Body:
    return {name: time for name in ("start", "end") if span and (time := getattr(span, name)) != EARLIEST}


def _coverage_notes(checks: Sequence[Check]) -> list[str]:
    shares = [1 - one.period.coverage for one in checks if one.period and one.period.no_data_seconds]
    if not shares:
        return []
    share = f"{max(shares):.0%}" if 0.01 <= max(shares) <= 0.99 or max(shares) == 1 else f"{max(shares):.2%}"
    if len(checks) == 1:
        notes = [f"{share} of the range had no data."]
    else:
        notes = [f"{len(shares)} of {len(checks)} checks had no data for part of the range, up to {share} of it."]
    if any(one.verdict == "unknown" and one.doubt == "no_data" and one.period and one.period.count for one in checks):
        notes.append("Where the reason is no_data, the readings that do exist are all within their limits.")
    return notes


def _cuts(listed: Sequence[Check], total: int) -> Iterator[str]:
    if len(listed) < total:
        yield f"The {len(listed)} worst of {total} checks; verdict and totals cover all. Name an asset or a metric."
    periods = [one.period for one in listed if one.period]
    if any(period.excursion_count is None for period in periods):
        yield f"Excursions are traced for at most {MOST_TRACED} breaches. Name an asset for the others."
    if any((period.excursion_count or 0) > len(period.excursions) for period in periods):
        yield "Only the largest excursions are listed. Ask for a shorter range to see the others."


def _shown(check: Check, now: datetime) -> Body:
    body: Body = {"asset_id": check.asset, "metric": check.metric, "verdict": check.verdict}
    if check.verdict == "unknown":
        body["reason"] = check.doubt
    reading, band, limit_unit = check.reading, check.band, check.unit
    if band == Band(doubt="unit_mismatch"):
        limit_unit = check.thresholds[0].unit
        band = Band.of(check.thresholds, limit_unit)
    usable = reading if check.newest.good else None
    value = shown_in(check.unit, usable.value, usable.unit) if usable and usable.value is not None else None
    last = evidence.moment(value, usable.time if usable else None, now) | {"source": reading and reading.source}
    if check.period and not reading:
        last = {}
    body |= {"value": last.pop("value")} if last else {}
    body["unit"] = check.unit
    body |= {side: limit if isfinite(limit) else None for side, limit in (("low", band.low), ("high", band.high))}
    if limit_unit != check.unit:
        body["limit_unit"] = limit_unit
    return body | last | evidence.unusable(check.newest, now) | (_period_shown(check.period) if check.period else {})


def _period_shown(period: Period) -> Body:
    body: Body = {"count": period.count, "min": period.low, "max": period.high}
    if period.left_out:
        body["left_out"] = period.left_out
    body |= {"no_data_seconds": round(period.no_data_seconds), "coverage": int(period.coverage * 1e4) / 1e4}
    if period.excursion_count is not None:
        body |= {"excursion_count": period.excursion_count, "excursions": [run._asdict() for run in period.excursions]}
    return body
