"""A sequence that must not be left to a model: read, calibrate, check the tolerance, and only then log."""

from itertools import pairwise
from typing import Any

import plantgate
from plantgate import ActionContext, AssetId, Context, ProcedureError

TOLERANCE_DEGC = 1.5


@plantgate.tool
def get_calibrated_temperature(ctx: Context, asset_id: AssetId) -> dict[str, Any]:
    """A turbine's latest temperature, corrected by its sensor's calibration table, beside its limit."""
    check = ctx.call("check_thresholds", asset_id=asset_id, metric="temperature")["checks"][0]
    if check["verdict"] == "unknown":
        raise ProcedureError(f"{asset_id} has no usable temperature ({check['reason']}).", hint="Check its gateway.")
    points = ctx.query("plant", "select raw, actual from calibration where tag = :tag order by raw", tag=asset_id)
    calibrated = _interpolated(check["value"], [(point["raw"], point["actual"]) for point in points])
    return {
        "raw": check["value"],
        "calibrated": round(calibrated, 2),
        "limit": check["high"],
        "unit": check["unit"],
        "out_of_tolerance": calibrated > check["high"] + TOLERANCE_DEGC,
    }


def _interpolated(raw: float, points: list[tuple[float, float]]) -> float:
    for (low_raw, low), (high_raw, high) in pairwise(points):
        if low_raw <= raw <= high_raw:
            return low + (high - low) * (raw - low_raw) / (high_raw - low_raw)
    raise ProcedureError(f"The calibration table does not cover {raw}.", hint="Have the sensor calibrated.")


def _overheating(ctx: Context, asset_id: AssetId) -> dict[str, Any]:
    reading: dict[str, Any] = ctx.call("get_calibrated_temperature", asset_id=asset_id)
    if not reading["out_of_tolerance"]:
        raise ProcedureError(
            f"{asset_id} is within tolerance, at {reading['calibrated']} degC.", hint="No incident is needed."
        )
    return reading


@plantgate.action(effect="Log an overheating incident for {asset_id}.", check=_overheating)
def log_overheating(ctx: ActionContext, asset_id: AssetId) -> dict[str, Any]:
    """Log an incident for a turbine whose calibrated temperature is out of tolerance."""
    reading = _overheating(ctx, asset_id)
    title = f"Calibrated temperature of {reading['calibrated']} degC is over the limit of {reading['limit']}"
    ctx.write(
        "commands",
        "insert into incidents (number, title, tag, severity, opened_at) "
        "select 'INC-' || (max(cast(substr(number, 5) as integer)) + 1), :title, :tag, 'major', datetime('now') "
        "from incidents",
        title=title,
        tag=asset_id,
    )
    return {"logged": title}
