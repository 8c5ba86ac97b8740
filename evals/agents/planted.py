"""Whether a fault planted in real runs is named first."""

import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evals.agents import transcript
from evals.agents.edits import EDITS, STAND_IN, Edit
from evals.agents.naming import Planted, figures
from evals.agents.transcript import Transcript
from evals.figure import Figure
from evals.tool import each, tracewhy

TOOLS_TRIED = 4
FIFTH = 0.2


@dataclass(frozen=True)
class Sides:
    """Two sets of real runs between which nothing that matters differs."""

    name: str
    baseline: list[Transcript]
    candidate: list[Transcript]
    at_least: tuple[float, ...]
    """For each of `REACHES`, the share of faults that must be named."""


@dataclass(frozen=True)
class Reach:
    name: str
    is_fifth: bool
    passed_first: bool = False
    """Whether tasks that passed are chosen first. In the others, a fault can do no harm."""
    is_harmless: bool = False
    """Whether the edited runs keep their scores."""


REACHES = (
    Reach("all its tasks", is_fifth=False),
    Reach("a fifth, passed first", is_fifth=True, passed_first=True),
    Reach("any fifth", is_fifth=True),
)
HARMLESS = Reach("any fifth, scores kept", is_fifth=True, is_harmless=True)
MOST_BLAMED = 0.1


def sides(data: Path) -> Iterator[Sides]:
    tau = transcript.tau_bench(data / "tau-bench-airline/gpt-4o-airline.json")

    def trials(*chosen: int) -> list[Transcript]:
        return [run for run in tau if run.trial in chosen]

    yield Sides("tau-bench, 2 trials a side", trials(0, 1), trials(2, 3), (0.93, 0.93, 0.89))
    yield Sides("tau-bench, 1 trial a side", trials(0), trials(1), (0.83, 0.69, 0.67))
    yield Sides("tau-bench, edited copy", trials(2), trials(2), (0.91, 0.91, 0.91))
    dojo = data / "agentdojo-benign/runs"
    pair = ("gpt-4o-2024-05-13", "gpt-4o-2024-05-13-tool_filter")
    old, new = (transcript.agentdojo(dojo / name) for name in pair)
    yield Sides("AgentDojo", old, new, (0.9, 0.9, 0.9))
    pair = ("opus-4-6_distyl_pr168.json", "sonnet-4-5_aide_pr80.json")
    old, new = (transcript.tau2(data / "tau2-airline-models" / name) for name in pair)
    yield Sides("tau2 airline, two systems", old, new, (0.92, 0.84, 0.88))
    solo = transcript.tau2(data / "tau2-sft-ab/telecom-solo_sft.json")
    yield Sides("tau2 telecom, edited copy", solo, solo, (0.95, 0.93, 0.93))


def plant(runs: list[Transcript], edit: Edit, tool: str, reach: Reach) -> list[Transcript]:
    """Edits and fails the runs of some of the tasks that the edit alters.

    With fewer such tasks than a fifth of all, there is no case and the result is empty.
    """
    edited = [edit.apply(run.steps, tool) if tool in run.tools else run.steps for run in runs]
    altered = sorted({run.task for run, new in zip(runs, edited, strict=True) if new != run.steps})
    if len(altered) < _fifth(runs):
        return []
    random.Random(f"{edit.name} {tool}").shuffle(altered)
    passed = {run.task for run in runs if run.score and reach.passed_first}
    altered.sort(key=lambda task: task not in passed)
    chosen = altered[: _fifth(runs)] if reach.is_fifth else altered
    return [
        replace(run, steps=steps, score=run.score if reach.is_harmless else 0)
        if run.task in chosen and steps != run.steps
        else run
        for run, steps in zip(runs, edited, strict=True)
    ]


def _fifth(runs: list[Transcript]) -> int:
    return round(FIFTH * len({run.task for run in runs}))


def cases(pair: Sides, reach: Reach, folder: Path) -> list[Planted]:
    baseline = transcript.write(folder / "baseline.jsonl", pair.baseline)
    uses = Counter(tool for run in pair.candidate for tool in sorted(run.tools))

    def case(choice: tuple[Edit, str]) -> Planted | None:
        edit, tool = choice
        if not (runs := plant(pair.candidate, edit, tool, reach)):
            return None
        path = transcript.write(folder / f"{edit.name}-{tool}.jsonl".replace(" ", "_"), runs)
        places = {tool, STAND_IN} if edit.is_at_tool else {"agent"}
        return Planted(path.stem, edit.kind, places, tracewhy("explain", baseline, path))

    choices = [(edit, tool) for edit in EDITS for tool, _ in uses.most_common(TOOLS_TRIED)]
    return [found for found in each(case, choices) if found]


def harmless(pair: Sides, folder: Path) -> Figure:
    """A new error, loop or result is named whatever it does. Another way to work must not be."""
    faults = ("tool_error", "loop", "result_changed")
    found = cases(pair, HARMLESS, folder)
    found = [it for it in found if it.kind not in faults and not it.name.startswith("rejected")]
    named = sum(bool(it.explanation["root_causes"]) for it in found)
    return Figure(f"{pair.name}, {HARMLESS.name}: a cause", named, len(found), at_most=MOST_BLAMED)


def measure(data: Path) -> Iterator[Figure]:
    for pair in sides(data):
        for reach, bound in zip(REACHES, pair.at_least, strict=True):
            with tempfile.TemporaryDirectory() as folder:
                yield from figures(
                    f"{pair.name}, {reach.name}", cases(pair, reach, Path(folder)), bound
                )
        if "1 trial" in pair.name:
            with tempfile.TemporaryDirectory() as folder:
                yield harmless(pair, Path(folder))
