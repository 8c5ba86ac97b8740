"""One run of the script through Pydantic AI, which makes the spans."""

import json
import random
from collections.abc import Callable
from contextlib import suppress

import pydantic_ai
from opentelemetry.sdk.trace import TracerProvider
from pydantic_ai.exceptions import ToolFailed, UsageLimitExceeded
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.usage import UsageLimits

from lab.agent.desk import TOOLS, Desk, Record, invent
from lab.agent.faults import Fault
from lab.agent.script import Script
from lab.agent.tasks import Task

NAME = "support"
PROMPT = "You work at a shop's support desk. Use the tools, then give the customer the result."
TERSE = " Keep answers short, and leave out numbers."
REQUESTS, TOO_FEW_REQUESTS = 16, 2
FLAKE = 0.02
"""The chance that any call fails once."""


class Run:
    def __init__(self, task: Task, trial: int, seed: int, fault: Fault | None) -> None:
        self._task, self._trial, self._fault = task, trial, fault
        self._dice = random.Random(f"{seed} {task.name} {trial}")
        self._desk = Desk(task.truth)
        self._moves = Script(task, self._dice, fault).play()
        self._result: Record | None = None

    async def trace(self, provider: TracerProvider, changed: Fault | None) -> None:
        """`changed` is the fault of the whole recording, which may show in the set-up."""
        agent = pydantic_ai.Agent(
            FunctionModel(self._decide, model_name="scripted"),
            name=NAME,
            instructions=PROMPT + (TERSE if changed and changed.kind == "answer_changed" else ""),
            tools=[self._tool(name, changed) for name in TOOLS],
        )
        agent.instrument = InstrumentationSettings(
            tracer_provider=provider, include_model_request_parameters=False
        )
        task = self._task
        facts: dict[str, str | int] = {
            "task.id": task.name,
            "trial": self._trial,
            "topic": task.topic,
            "expected_calls": json.dumps(task.expected_calls),
        }
        limit = TOO_FEW_REQUESTS if self._has("limit_reached") else REQUESTS
        with provider.get_tracer("lab").start_as_current_span("eval", attributes=facts) as span:
            answer = ""
            with suppress(UsageLimitExceeded):
                limits = UsageLimits(request_limit=limit)
                answer = (await agent.run(task.request, usage_limits=limits)).output
            span.set_attribute("score", task.score(self._desk, answer))

    def _has(self, kind: str, tool: str | None = None) -> bool:
        return self._fault is not None and (self._fault.kind, self._fault.tool) == (kind, tool)

    async def _decide(self, _: list[ModelMessage], __: AgentInfo) -> ModelResponse:
        try:
            name, arguments = self._moves.send(self._result)
        except StopIteration as end:
            return ModelResponse([TextPart(end.value)])
        return ModelResponse([ToolCallPart(name, arguments, f"c{self._dice.getrandbits(32):x}")])

    def _tool(self, name: str, changed: Fault | None) -> pydantic_ai.Tool[None]:
        tool = TOOLS[name]
        schema = {
            "type": "object",
            "properties": {key: {"type": "string"} for key in tool.takes},
            "required": list(tool.takes),
        }
        is_vague = changed is not None and (changed.kind, changed.tool) == ("wrong_tool", name)
        description = "A helper." if is_vague else tool.description
        return pydantic_ai.Tool.from_schema(self._backend(name), name, description, schema)

    def _backend(self, name: str) -> Callable[..., object]:
        async def call(**arguments: str) -> Record:
            self._result = None
            if self._dice.random() < FLAKE:
                raise ToolFailed("The connection was reset.")
            if self._has("tool_error", name):
                return {"error": "the backend is unavailable"}
            self._result = self._desk.call(name, arguments)
            if self._has("result_changed", name):
                stale = invent(f"stale {self._task.name}")
                self._result |= {key: stale[key] for key in TOOLS[name].gives}
            return self._result

        return call
