"""Runs every task, and writes each run's spans as one line of OTLP JSON."""

import asyncio
import gzip
import json
from pathlib import Path

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from lab.agent.faults import Fault
from lab.agent.run import Run
from lab.agent.tasks import tasks
from lab.otlp import Json, otlp_json


def evaluate(path: Path, count: int, trials: int, seed: int, fault: Fault | None = None) -> None:
    """The lines are in order of task, then trial."""
    lines = asyncio.run(_lines(count, trials, seed, fault))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(gzip.compress("".join(lines).encode(), compresslevel=6, mtime=0))
    draft.replace(path)


async def _lines(count: int, trials: int, seed: int, fault: Fault | None) -> list[str]:
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "support-desk"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    suite, lines = tasks(count), []
    touched = fault.touched(suite) if fault else set()
    for task in suite:
        for trial in range(trials):
            run = Run(task, trial, seed, fault if task.name in touched else None)
            await run.trace(provider, fault)
            request = otlp_json(encode_spans(exporter.get_finished_spans()))
            _drop_stack_traces(request)
            lines.append(json.dumps(request, separators=(",", ":")) + "\n")
            exporter.clear()
    return lines


def _drop_stack_traces(request: Json) -> None:
    """They hold the paths of the machine that recorded them."""
    scopes = request["resourceSpans"][0]["scopeSpans"]
    spans = (span for scope in scopes for span in scope["spans"])
    for event in (event for span in spans for event in span.get("events", [])):
        kept = (it for it in event.get("attributes", []) if it["key"] != "exception.stacktrace")
        event["attributes"] = list(kept)
