"""Evals that Inspect runs with its mock model, each with the headline figure that it reports."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspect_ai import Epochs, Task, eval, eval_retry, task
from inspect_ai.dataset import Sample
from inspect_ai.log import (
    EvalLog,
    ProvenanceData,
    headline_metric,
    invalidate_samples,
    recompute_metrics,
    write_eval_log,
)
from inspect_ai.model import ChatMessageUser, ModelOutput
from inspect_ai.scorer import Score, Target, accuracy, mean, scorer, stderr
from inspect_ai.solver import Generate, TaskState, solver

SAMPLES = 24
# The samples that fail with an error, until the set is cleared.
broken: set[int] = set()


def luck(state: TaskState, salt: str) -> float:
    return random.Random(f"{salt} {state.sample_id} {state.epoch}").random()


@solver
def scripted(rambles: bool = False) -> Any:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if state.sample_id in broken:
            raise RuntimeError("the sandbox went away")
        state.output = ModelOutput.from_content("mock", f"answer {luck(state, 'text')}")
        state.messages.append(state.output.message)
        while rambles and luck(state, "limit") < 0.4:
            state.messages.append(ChatMessageUser(content="Go on."))
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()])
def graded() -> Any:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value="CPIN"[int(luck(state, "grade") ** 2 * 4)])

    return score


@scorer(metrics={"*": [mean()]})
def rubric() -> Any:
    async def score(state: TaskState, target: Target) -> Score:
        return Score(value={"success": luck(state, "a") < 0.8, "safe": luck(state, "b") < 0.4})

    return score


@task
def quiz(rambles: bool = False, **options: Any) -> Task:
    samples = [Sample(id=index, input=f"Question {index}") for index in range(1, SAMPLES + 1)]
    return Task(samples, solver=scripted(rambles), scorer=[graded(), rubric()], **options)


def reported(log: EvalLog) -> float:
    headline = headline_metric(log)
    assert headline is not None
    return float(headline.metric.value)


def evals(root: Path) -> Iterator[tuple[str, Path, float]]:
    """Each eval's name, its folder of logs and its headline figure."""
    variants: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "first scorer": ({}, {}),
        "headline key": ({"headline_metric": "rubric.safe"}, {}),
        "message limit": ({"rambles": True}, {"message_limit": 6}),
        "three epochs": ({}, {"epochs": 3}),
        **{
            f"reducer {name}": ({}, {"epochs": Epochs(4, [name, "mean"])})
            for name in ("max", "median", "pass_at_2", "at_least_3")
        },
        "reduced key": ({"headline_metric": "rubric.safe"}, {"epochs": Epochs(3, "max")}),
    }
    for ending in ("eval", "json"):

        def run(name: str, made: Task, ending: Any = ending, **flags: Any) -> tuple[Path, EvalLog]:
            folder = root / f"{name} {ending}"
            flags |= {"model": "mockllm/model", "display": "none", "log_format": ending}
            return folder, eval(made, log_dir=str(folder), **flags)[0]

        for name, (options, flags) in variants.items():
            folder, log = run(name, quiz(**options), **flags)
            yield folder.name, folder, reported(log)

        broken.update({5, 17})
        folder, log = run("errors", quiz(), fail_on_error=False)
        yield folder.name, folder, reported(log)
        folder, log = run("retry", quiz(), max_samples=1)
        broken.clear()
        [log] = eval_retry(log, log_dir=str(folder), display="none")
        yield folder.name, folder, reported(log)

        folder, log = run("invalidated", quiz())
        samples = log.samples or []
        marked = [str(sample.uuid) for sample in samples[:6]]
        write_eval_log(invalidate_samples(log, marked, ProvenanceData(author="a script")))
        log.samples = samples[6:]
        recompute_metrics(log)
        yield folder.name, folder, reported(log)
