"""The tools that answer from telemetry."""

from collections.abc import Iterable
from functools import partial

from plantgate.config.parameters import Parameter
from plantgate.tools.built_in import telemetry, thresholds
from plantgate.tools.services import Services
from plantgate.tools.tool import Tool

_METRIC = Parameter(required=False, maxLength=500, description="Default: all")
_START = Parameter(required=False, description="ISO 8601, a date, -24h, -7d, today or yesterday")
_END = Parameter(required=False, description="Excluded. Default: now")


def tools(services: Services) -> Iterable[Tool]:
    plant, mapped = services.plant, services.config.plant
    if not (mapped.telemetry or mapped.live):
        return
    reads = (*plant.assets.reads, *(mapping.statement for mapping, _ in plant.stores.telemetry))
    yield Tool(
        name="get_telemetry",
        title="Get sensor readings",
        description="Use for an asset's sensor values. Gives the latest, or with start a range's exact "
        "count, mean, min, max, gaps and trend.",
        parameters={
            "asset_id": Parameter(type="asset"),
            "metric": _METRIC,
            "start": _START,
            "end": _END,
            "max_points": Parameter(type="integer", minimum=1, maximum=1000, default=100),
            "chart": Parameter(type="boolean", default=False, description="Add a PNG"),
        },
        output_schema=telemetry.SCHEMA,
        run=partial(telemetry.answer, plant),
        reads=reads,
    )
    if limits := plant.stores.thresholds.mapping:
        yield Tool(
            name="check_thresholds",
            title="Check readings against limits",
            description="Use to ask if readings are too high or low: now, or with start, when they were. "
            "The verdict unknown does not mean ok.",
            parameters={
                "asset_id": Parameter(
                    type="asset", required=False, description="Id or name. Default: all, worst first"
                ),
                "metric": _METRIC,
                "start": _START,
                "end": _END,
            },
            output_schema=thresholds.SCHEMA,
            run=partial(thresholds.answer, plant),
            reads=(*reads, limits.statement),
        )
