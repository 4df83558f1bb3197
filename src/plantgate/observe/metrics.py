"""Prometheus metrics. Labels name tools and outcomes, never callers."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from plantgate.observe.events import SECONDS_BUCKETS, CallEnded, Event, listen

_registry = CollectorRegistry()
ProcessCollector(registry=_registry)
_calls = Histogram(
    "plantgate_call_duration_seconds",
    "Calls, by tool and outcome.",
    ["tool", "outcome"],
    buckets=SECONDS_BUCKETS,
    registry=_registry,
)
_reloads = Counter("plantgate_config_reloads", "Reloads of the config, by outcome.", ["outcome"], registry=_registry)


def start_metrics() -> None:
    listen(_count)


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(_registry)
    all_workers = CollectorRegistry()
    MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]
    return generate_latest(all_workers)


def _count(event: Event) -> None:
    if isinstance(event, CallEnded):
        _calls_of(event.tool, event.outcome).observe(event.seconds)
    else:
        _reloads.labels("refused" if event.problem else "ok").inc()


@cache
def _calls_of(tool: str, outcome: str) -> Histogram:
    """`labels` takes a lock and validates, which costs more than the observation."""
    return _calls.labels(tool, outcome)
