"""Sends each signal through the Python SDK, by the protocol that it is given."""

import sys
from importlib import import_module

from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def exporters(signal):
    return import_module(f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}.{signal}_exporter")


traces, logs = TracerProvider(), LoggerProvider()
traces.add_span_processor(BatchSpanProcessor(exporters("trace").OTLPSpanExporter()))
logs.add_log_record_processor(BatchLogRecordProcessor(exporters("log").OTLPLogExporter()))
metrics = MeterProvider([PeriodicExportingMetricReader(exporters("metric").OTLPMetricExporter())])

for order in range(20):
    with traces.get_tracer("app").start_as_current_span("checkout", attributes={"order": order}):
        logs.get_logger("app").emit(body="paid")
metrics.get_meter("app").create_counter("orders").add(20)
