"""Runs the agent twice on each task, and exports the runs as OpenTelemetry spans.

Arguments change its settings, as in `rates=cached tone=brief`.
"""

import json
import sys
from pathlib import Path

from agent import Json, solve
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("refunds")


def call(name: str, arguments: Json, result: Json) -> Json:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": json.dumps(result),
    }
    with tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes):
        return result


def message(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def run(task: Json, settings: Json, trial: int) -> None:
    with tracer.start_as_current_span("invoke_agent refunds") as span:
        answer = solve(task, settings, trial, call)
        span.set_attributes(
            {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.agent.name": "refunds",
                "gen_ai.input.messages": message("user", task["input"]),
                "gen_ai.output.messages": message("assistant", answer),
                # These three are all that tracewhy needs beyond the usual instrumentation.
                "task.id": task["id"],
                "trial": trial,
                "score": task["expected"] in answer,
            }
        )


settings = {"rates": "live", "tone": "warm"} | dict(it.split("=") for it in sys.argv[1:])
for line in Path(__file__).with_name("tasks.jsonl").read_text().splitlines():
    for trial in range(2):
        run(json.loads(line), settings, trial)
provider.shutdown()
