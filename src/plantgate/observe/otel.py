"""OpenTelemetry traces and metrics over OTLP/HTTP, set up by the standard OTEL_* variables."""

import os
import time

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode

from plantgate.observe.events import SECONDS_BUCKETS, CallEnded, Event, listen


def start_otel() -> None:
    """The providers are not made global: libraries would then add spans that quote errors and arguments."""
    resource = Resource.create({"service.name": "plantgate"}).merge(OTELResourceDetector().detect())
    if _exports("TRACES"):
        _trace_calls(resource)
    if _exports("METRICS"):
        _measure_calls(resource)


def _exports(signal: str) -> bool:
    setting = os.environ.get
    endpoint = setting("OTEL_EXPORTER_OTLP_ENDPOINT") or setting(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
    return setting(f"OTEL_{signal}_EXPORTER", "otlp" if endpoint else "none") == "otlp"


def _trace_calls(resource: Resource) -> None:
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("plantgate")

    def trace(event: Event) -> None:
        if not isinstance(event, CallEnded):
            return
        ended = time.time_ns()
        fields = {key: value for key, value in event.as_record().items() if value is not None}
        span = tracer.start_span(
            event.tool,
            context=extract({"traceparent": event.origin.traceparent or ""}),
            kind=SpanKind.SERVER,
            attributes={f"plantgate.{key}": _attribute(value) for key, value in fields.items()},
            start_time=ended - int(event.seconds * 1e9),
        )
        if event.outcome != "ok":
            span.set_status(StatusCode.ERROR, str(event.outcome))
        span.end(ended)

    listen(trace)


def _attribute(value: object) -> str | int | float:
    return value if isinstance(value, int | float) else " ".join(value) if isinstance(value, list) else str(value)


def _measure_calls(resource: Resource) -> None:
    provider = MeterProvider(resource=resource, metric_readers=[PeriodicExportingMetricReader(OTLPMetricExporter())])
    durations = provider.get_meter("plantgate").create_histogram(
        "plantgate.call.duration", unit="s", explicit_bucket_boundaries_advisory=SECONDS_BUCKETS
    )

    def measure(event: Event) -> None:
        if isinstance(event, CallEnded):
            durations.record(event.seconds, {"tool": event.tool, "outcome": str(event.outcome)})

    listen(measure)
