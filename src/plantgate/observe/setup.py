"""Turns on the listeners that a serving process wants."""

import os

from plantgate.observe.logs import log, start_logging


def start(metrics: bool) -> None:
    start_logging()
    if metrics:
        from plantgate.observe.metrics import start_metrics

        start_metrics()
    if _otel_is_asked_for():
        try:
            from plantgate.observe.otel import start_otel
        except ImportError:
            # Not fatal: a host often passes on OTEL_* variables that were meant for itself.
            log.warning('OTEL_* is set, but nothing is exported. In the checkout, run: pip install ".[otel]"')
        else:
            start_otel()


def _otel_is_asked_for() -> bool:
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    return any(
        name.startswith("OTEL_") and (name.endswith("_ENDPOINT") or (name.endswith("_EXPORTER") and value == "otlp"))
        for name, value in os.environ.items()
    )
