"""Real runs in a form that is easy to edit, and their spelling as plain JSON lines."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evals.tool import Json


@dataclass(frozen=True)
class Say:
    role: str
    text: str


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json
    result: str


Step = Say | Call


@dataclass(frozen=True)
class Transcript:
    task: str
    trial: int
    score: float
    steps: tuple[Step, ...]

    @property
    def tools(self) -> set[str]:
        return {step.tool for step in self.steps if isinstance(step, Call)}


def tau_bench(path: Path) -> list[Transcript]:
    runs = json.loads(path.read_text())
    return [Transcript(str(r["task_id"]), r["trial"], r["reward"], _steps(r["traj"])) for r in runs]


def tau2(path: Path) -> list[Transcript]:
    return [
        Transcript(run["task_id"], 0, run["reward_info"]["reward"], _steps(run["messages"]))
        for run in json.loads(path.read_text())["simulations"]
    ]


def agentdojo(pipeline: Path) -> list[Transcript]:
    runs = [json.loads(path.read_text()) for path in sorted(pipeline.glob("*/*.json"))]
    return [
        Transcript(f"{r['suite_name']}/{r['user_task_id']}", 0, r["utility"], _steps(r["messages"]))
        for r in runs
    ]


def plain(*paths: Path) -> list[Transcript]:
    runs = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    return [Transcript(run["task_id"], 0, run["reward"], _steps(run["messages"])) for run in runs]


def _steps(messages: list[Json]) -> tuple[Step, ...]:
    """In these logs, results come in the order of their calls."""
    results = iter([_text(message) for message in messages if message["role"] == "tool"])
    steps: list[Step] = []
    for message in messages:
        if message["role"] != "tool" and (text := _text(message)):
            steps.append(Say(message["role"], text))
        steps.extend(Call(*_call(c), next(results, "")) for c in message.get("tool_calls") or [])
    return tuple(steps)


def _text(message: Json) -> str:
    content = message.get("error") if isinstance(message.get("error"), str) else message["content"]
    if isinstance(content, list):
        return "".join(part["content"] for part in content)
    return content or ""


def _call(call: Json) -> tuple[str, Json]:
    match call:
        case {"function": {"name": name, "arguments": text}}:
            return name, json.loads(text)
        case {"function": name, "args": arguments} | {"name": name, "arguments": arguments}:
            return name, arguments
    raise ValueError(f"not a call: {call}")


def line(run: Transcript) -> str:
    messages = list(_messages(run.steps))
    record = {"task_id": run.task, "trial": run.trial, "reward": run.score, "messages": messages}
    return json.dumps(record) + "\n"


def write(path: Path, runs: Iterable[Transcript]) -> Path:
    with path.open("w") as file:
        file.writelines(map(line, runs))
    return path


def _messages(steps: Iterable[Step]) -> Iterator[Json]:
    for index, step in enumerate(steps):
        if isinstance(step, Say):
            yield {"role": step.role, "content": step.text}
        else:
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            call = {"id": f"c{index}", "type": "function", "function": function}
            yield {"role": "assistant", "content": None, "tool_calls": [call]}
            yield {"role": "tool", "tool_call_id": call["id"], "content": step.result}
