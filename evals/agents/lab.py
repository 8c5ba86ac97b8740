"""Accuracy on the lab's scripted agent."""

import gzip
import random
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from evals.agents import claims, unchanged
from evals.agents.naming import Planted, figures
from evals.figure import Figure
from evals.tool import each, tracewhy
from lab.agent.evaluation import evaluate
from lab.agent.faults import TARGETS, Fault
from lab.agent.run import NAME
from lab.agent.tasks import tasks

TASKS, TRIALS, FIFTH = 50, 2, 10
TOOLS_TRIED = 2
SOUND_TRIALS = 8


def faults(most: int) -> Iterator[Fault]:
    """Each kind at some of its tools, in at most `most` of the tasks."""
    for kind, targets in TARGETS.items():
        tools: list[str | None] = [*random.Random(f"{kind} {most}").sample(targets, len(targets))]
        for tool in tools[:TOOLS_TRIED] or [None]:
            reach = len(Fault(kind, tool).touched(tasks(TASKS)))
            yield Fault(kind, tool, min(1, most / reach))


def _record(folder: Path, fault: Fault | None) -> Path:
    """A recording is kept, and used again."""
    name = f"{fault.kind}-{fault.tool}-{fault.share:.2f}" if fault else "sound"
    path = folder / f"{name}.jsonl.gz"
    if not path.exists():
        seed = random.Random(name).getrandbits(32)
        evaluate(path, TASKS, TRIALS if fault else SOUND_TRIALS, seed, fault)
    return path


def measure(folder: Path) -> Iterator[Figure]:
    reaches = {"all its tasks": list(faults(TASKS)), "a fifth": list(faults(FIFTH))}
    wanted = list(dict.fromkeys([None, *(fault for each in reaches.values() for fault in each)]))
    with ProcessPoolExecutor() as pool:
        paths = dict(zip(wanted, pool.map(_record, [folder] * len(wanted), wanted), strict=True))
    lines = gzip.decompress(paths[None].read_bytes()).decode().splitlines(keepends=True)
    by_task = [lines[at : at + SOUND_TRIALS] for at in range(0, len(lines), SOUND_TRIALS)]
    yield from unchanged.measure("lab agent", by_task)
    with tempfile.TemporaryDirectory() as scratch:
        baseline = Path(scratch, "baseline.jsonl")
        baseline.write_text("".join(line for runs in by_task for line in runs[:TRIALS]))

        def case(fault: Fault) -> Planted:
            places = {fault.tool or NAME} | (
                {"web_search"} if fault.kind == "wrong_tool" else set()
            )
            explanation = tracewhy("explain", baseline, paths[fault])
            return Planted(paths[fault].name, fault.kind, places, explanation)

        for reach, planted in reaches.items():
            yield from figures(f"lab agent, {reach}", each(case, planted), at_least=0.9)
        yield claims.check("lab agent", [[baseline, paths[it]] for it in reaches["a fifth"]])
