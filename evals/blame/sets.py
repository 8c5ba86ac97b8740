"""Runs whose root step is known, each with what `blame` says of it."""

import json
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evals.agents import transcript
from evals.agents.transcript import Transcript
from evals.blame.inject import FAULTS, Faults, inject
from evals.tool import Json, tracewhy

MOST_INJECTED = 500
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Labelled:
    step: int
    agent: str
    kind: str
    group: str
    """Runs of one group stay in one fold."""
    blamed: Json
    texts: tuple[str, ...] = ()
    speakers: tuple[str, ...] = ()


def who_and_when(folder: Path, *flags: str) -> list[Labelled]:
    """Labelled by the set's own experts."""
    runs = tracewhy("blame", folder, "--graph", *flags)["runs"]
    labelled = []
    for run in runs:
        log = json.loads(Path(run["source"]).read_text())
        texts = tuple(message["content"] for message in log["history"])
        speakers = tuple(it.get("name") or it["role"].split(" (")[0] for it in log["history"])
        step, agent = int(log["mistake_step"]), log["mistake_agent"]
        labelled.append(Labelled(step, agent, "", run["id"], run, texts, speakers))
    return labelled


def passing(data: Path) -> Iterator[tuple[str, bool, list[Transcript]]]:
    """Each set of runs, and whether the weights are fitted on it."""
    dojo = data / "agentdojo-benign/runs"
    names = ("gpt-4o-2024-05-13", "claude-3-7-sonnet-20250219", "gemini-1.5-pro-002")
    yield "tau-bench", True, transcript.tau_bench(data / "tau-bench-airline/gpt-4o-airline.json")
    pipelines = [transcript.agentdojo(dojo / name) for name in names]
    yield "AgentDojo", True, [replace(r, trial=i) for i, runs in enumerate(pipelines) for r in runs]
    yield "tau2 telecom", False, transcript.tau2(data / "tau2-sft-ab/telecom-solo_sft.json")
    yield "WorkBench", False, transcript.plain(*sorted(data.glob("workbench/*/gpt-4_all.jsonl")))


def _blame(
    failed: list[tuple[str, Transcript]], others: list[Transcript], *arguments: str | Path
) -> list[Json]:
    """Blames runs given with their tasks. Each is in one file with some of the `others`: those of
    four fifths of the tasks, and never of its own."""
    tasks = sorted({task for task, _ in failed})
    folds = [set(tasks[start::FOLDS]) for start in range(FOLDS)] if others else [set(tasks)]
    blamed: dict[str, Json] = {}
    with tempfile.TemporaryDirectory() as folder:
        for fold in folds:
            ours = [
                replace(run, task=str(index), score=0)
                for index, (task, run) in enumerate(failed)
                if task in fold
            ]
            rest = [replace(it, task=f"other {it.task}") for it in others if it.task not in fold]
            path = transcript.write(Path(folder, "runs.jsonl"), ours + rest)
            found = tracewhy("blame", path, "--graph", *arguments)["runs"]
            blamed |= {run["id"]: run for run in found}
    return [blamed[str(index)] for index in range(len(failed))]


def unmarked(runs: list[Transcript], setting: str = "") -> list[Labelled]:
    """Passing runs taken for failed, as if by an unseen fault at a random call or result."""
    dice, passed = random.Random(1), [run for run in runs if run.score]
    chosen = [(run.task, run) for run in passed if len(run.tools) > 1]
    blamed = _blame(chosen, passed if setting == "among" else [])
    calls = [[n for n in it["graph"]["nodes"] if n["tool"]] for it in blamed]
    return [
        Labelled(dice.choice(nodes)["step"], "agent", "no mark", task, run)
        for (task, _), run, nodes in zip(chosen, blamed, calls, strict=True)
    ]


def injected(
    runs: list[Transcript], setting: str = "", *flags: str, kinds: Faults = FAULTS
) -> list[Labelled]:
    """`setting` is `among` for passing runs of other tasks in the same input. For a baseline, it is
    `same` for the run before the fault, or `other` for the task's other passes."""
    passed = [run for run in runs if run.score]
    faults = [(run, inject(run, kinds, kind, 1)) for run in passed for kind in kinds.all]
    made = [(run, fault) for run, fault in faults if fault]
    chosen = random.Random(1).sample(made, min(len(made), MOST_INJECTED))
    with tempfile.TemporaryDirectory() as folder:
        arguments: list[str | Path] = [*flags]
        if setting in ("same", "other"):
            references = (
                replace(other, task=str(index))
                for index, (run, _) in enumerate(chosen)
                for other in passed
                if other.task == run.task and (other is run) == (setting == "same")
            )
            arguments += ["--baseline", transcript.write(Path(folder, "passed.jsonl"), references)]
        failed = [(run.task, fault.run) for run, fault in chosen]
        blamed = _blame(failed, passed if setting == "among" else [], *arguments)
    return [
        Labelled(fault.step, "agent", fault.kind, run.task, found)
        for (run, fault), found in zip(chosen, blamed, strict=True)
    ]
