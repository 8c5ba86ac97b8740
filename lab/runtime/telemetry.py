"""One process's OpenTelemetry SDK: traces, logs and metrics, exported over OTLP/HTTP."""

import resource
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from random import Random

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import NoOpTracer, Span, SpanKind, StatusCode, Tracer

from lab.topology import Level, Service

_EXPORT_MS = 1000
# Not the machine's own name, so that a case can be shared.
_NODE = "node-1"
_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"

Attributes = dict[str, str | int]


class Telemetry:
    """With no sink it records nothing, as in an untraced load generator."""

    def __init__(self, namespace: str, service: Service, sink: str | None) -> None:
        identity = Resource.create(
            {
                "service.namespace": namespace,
                "service.name": service.name,
                "service.version": service.version,
                "service.instance.id": str(uuid.uuid4()),
                **_placement(namespace, service),
            }
        )
        scope = f"{namespace}.{service.name}"
        self._traces = TracerProvider(resource=identity, shutdown_on_exit=False)
        self._logs = LoggerProvider(resource=identity, shutdown_on_exit=False)
        self._logger = self._logs.get_logger(scope)
        self._tracer: Tracer = NoOpTracer()
        self._cpu_sample = (time.monotonic(), time.process_time())
        if sink is None:
            return

        self._tracer = self._traces.get_tracer(scope)
        spans, logs = OTLPSpanExporter(f"{sink}/v1/traces"), OTLPLogExporter(f"{sink}/v1/logs")
        self._traces.add_span_processor(BatchSpanProcessor(spans, schedule_delay_millis=_EXPORT_MS))
        self._logs.add_log_record_processor(
            BatchLogRecordProcessor(logs, schedule_delay_millis=_EXPORT_MS)
        )
        reader = PeriodicExportingMetricReader(
            OTLPMetricExporter(f"{sink}/v1/metrics"), export_interval_millis=_EXPORT_MS
        )
        self._metrics = MeterProvider([reader], identity, shutdown_on_exit=False)
        meter = self._metrics.get_meter(scope)
        meter.create_observable_counter("process.cpu.time", [_cpu_time], "s")
        meter.create_observable_gauge("process.cpu.utilization", [self._cpu_utilization], "1")
        meter.create_observable_up_down_counter("process.memory.usage", [_memory_usage], "By")

    def span(
        self,
        name: str,
        kind: SpanKind,
        attributes: Attributes | None = None,
        parent: Context | None = None,
    ) -> AbstractContextManager[Span]:
        # The SDK's own record of an exception has a stack trace, which would name the injector.
        return self._tracer.start_as_current_span(
            name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
        )

    def log(self, level: Level, text: str) -> None:
        """Write a log line, tied to the current span."""
        self._logger.emit(
            timestamp=time.time_ns(),
            severity_number=SeverityNumber[level],
            severity_text=level,
            body=text,
        )

    def flush(self) -> None:
        self._traces.force_flush()
        self._logs.force_flush()

    def _cpu_utilization(self, _: CallbackOptions) -> Iterator[Observation]:
        """The share of one core used since the last sample."""
        wall, cpu = self._cpu_sample
        self._cpu_sample = (time.monotonic(), time.process_time())
        yield Observation((self._cpu_sample[1] - cpu) / (self._cpu_sample[0] - wall))


def _placement(namespace: str, service: Service) -> Attributes:
    """Where Kubernetes would say that the process runs: a pod of its own, on the one node."""
    template = Random(f"{service.name}/{service.version}").choices(_SUFFIX_LETTERS, k=9)
    replica = Random().choices(_SUFFIX_LETTERS, k=5)
    return {
        "k8s.namespace.name": namespace,
        "k8s.deployment.name": service.name,
        "k8s.pod.name": f"{service.name}-{''.join(template)}-{''.join(replica)}",
        "k8s.container.name": service.name,
        "container.name": service.name,
        "k8s.node.name": _NODE,
        "host.name": _NODE,
    }


def mark_failed(span: Span, error_type: str) -> None:
    span.set_status(StatusCode.ERROR)
    span.set_attribute("error.type", error_type)


def _cpu_time(_: CallbackOptions) -> Iterator[Observation]:
    yield Observation(time.process_time())


def _memory_usage(_: CallbackOptions) -> Iterator[Observation]:
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    yield Observation(resident_pages * resource.getpagesize())
