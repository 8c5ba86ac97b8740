"""How often `blame` names the right step, beside simple rules and other designs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from evals.blame import fit, sets
from evals.blame.fit import SEEDS
from evals.blame.sets import Labelled
from evals.blame.unseen import UNSEEN
from evals.figure import Figure
from evals.tool import Json, tracewhy

LEAST_STEPS_AND_AGENTS = {"Algorithm-Generated": (0.38, 0.59), "Hand-Crafted": (0.21, 0.5)}
LEAST_INJECTED = {"tau-bench": 0.75, "AgentDojo": 0.71, "tau2 telecom": 0.72, "WorkBench": 0.7}
LEAST_AMONG = {"tau-bench": 0.8, "AgentDojo": 0.86, "tau2 telecom": 0.78, "WorkBench": 0.82}
TROUBLE = re.compile(r"error|exception|traceback|failed", re.IGNORECASE)


def _workers_first(run: Labelled) -> int:
    turns = Counter(it for it in run.speakers if it not in ("human", "Orchestrator"))
    return run.speakers.index(turns.most_common(1)[0][0]) if turns else 0


def _first(run: Labelled, test: Callable[[str], object], back: int = 0) -> int:
    return max(next((i - back for i, text in enumerate(run.texts) if i and test(text)), 1), 0)


RULES: dict[str, Callable[[Labelled], int]] = {
    "always step 1": lambda _: 1,
    "the step before the first error": lambda run: _first(run, TROUBLE.search, back=1),
    "the first code block": lambda run: _first(run, lambda text: "```" in text),
    "the busiest worker's first step": _workers_first,
}


def share(name: str, hits: float, total: int, at_least: float = 0.0) -> Figure:
    """With Wilson's 95% interval in its name."""
    z, rate = 1.96, hits / total
    middle = (rate + z**2 / 2 / total) / (1 + z**2 / total)
    half = z * math.sqrt(rate * (1 - rate) / total + z**2 / 4 / total**2) / (1 + z**2 / total)
    return Figure(f"{name} [{middle - half:.0%}, {middle + half:.0%}]", hits, total, at_least)


def _cross_validated(real: dict[str, list[Labelled]], made: list[Labelled]) -> Iterator[Figure]:
    runs, model = [run for each in real.values() for run in each], fit.Model()
    found = [model.held_out(runs, made, seed) for seed in SEEDS]

    def mean(hit: Callable[[Labelled, Json], bool], among: Sequence[Labelled]) -> int:
        pairs = (pair for each in found for pair in zip(runs, each, strict=True))
        return round(sum(hit(r, node) for r, (node, _) in pairs if r in among) / len(SEEDS))

    for name, among in real.items():
        steps = mean(lambda run, node: node["step"] == run.step, among)
        agents = mean(lambda run, node: node["agent"] == run.agent, among)
        low_step, low_agent = LEAST_STEPS_AND_AGENTS[name]
        yield share(f"{name}, cross-validated: step", steps, len(among), low_step)
        yield share(f"{name}, cross-validated: agent", agents, len(among), low_agent)
    third, hits = round(len(runs) / 3), 0
    for each in found:
        surest = sorted(zip(runs, each, strict=True), key=lambda pair: -pair[1][1])[:third]
        hits += sum(node["step"] == run.step for run, (node, _) in surest)
    yield share("The surest third, cross-validated: step", round(hits / len(SEEDS)), third, 0.44)


def _as_shipped(name: str, runs: list[Labelled], at_least: float) -> Iterator[Figure]:
    yield share(f"{name}: step", _right(runs), len(runs), at_least)
    if clear := [run for run in runs if run.blamed["stands_out"]]:
        yield share(f"{name}: step, where one stands out", _right(clear), len(clear))
    blamed = [run for run in runs if run.blamed["region"]]
    tokens = sum(it.blamed["tokens"]["region"] / it.blamed["tokens"]["whole"] for it in blamed)
    held = sum(run.step in run.blamed["region"] for run in blamed)
    chance = sum(len(it.blamed["region"]) / _length(it) for it in blamed)
    yield Figure(f"{name}: the region's share of tokens", tokens, len(blamed), at_most=0.4)
    yield Figure(f"{name}: a random region holds the step", chance, len(blamed))
    yield Figure(f"{name}: the region does", held, len(blamed), 2 * chance / len(blamed))


def _right(runs: list[Labelled]) -> int:
    return sum(run.blamed["step"] == run.step for run in runs)


def _length(run: Labelled) -> int:
    return len({node["step"] for node in run.blamed["graph"]["nodes"]})


def _testbed() -> Iterator[Figure]:
    for comparison in tracewhy("blame", "--compare")["comparisons"]:
        name, (ours, *others) = comparison["name"], comparison["methods"]
        yield Figure(f"{name}: the region holds the root", ours["root_held"], 50, 0.98)
        rivals = [it["radius"]["mean"] for it in others if it["equal_size"]]
        beaten = sum(radius >= ours["radius"]["mean"] for radius in rivals)
        yield Figure(f"{name}: baselines that leave no less", beaten, len(rivals), 1.0)


def measure(data: Path) -> Iterator[Figure]:
    yield from _testbed()
    real = fit.real(data)
    yield from _cross_validated(real, fit.made(data))
    for name, runs in real.items():
        yield from _as_shipped(f"{name}, as fitted", runs, 0.0)
        for rule, choose in RULES.items():
            steps = [min(choose(run), len(run.texts) - 1) for run in runs]
            pairs = list(zip(runs, steps, strict=True))
            yield share(f"  {rule}: step", sum(r.step == s for r, s in pairs), len(runs))
            yield share(
                f"  {rule}: agent", sum(r.agent == r.speakers[s] for r, s in pairs), len(runs)
            )
        spectral = sets.who_and_when(data / "who-and-when" / name, "--method", "wm-sar")
        yield share("  --method wm-sar: step", _right(spectral), len(runs))
    for name, _, passing in sets.passing(data):
        runs = sets.injected(passing)
        yield from _as_shipped(f"{name}, injected", runs, LEAST_INJECTED[name])
        among = sets.injected(passing, "among")
        yield from _as_shipped(f"{name}, among passing runs", among, LEAST_AMONG[name])
        for setting, words in (("", "alone"), ("among", "among passing runs")):
            sound = sets.unmarked(passing, setting)
            alarms = sum(run.blamed["stands_out"] for run in sound)
            yield Figure(f"  {words}, no fault: one stands out", alarms, len(sound), at_most=0.1)
            unseen = sets.injected(passing, setting, kinds=UNSEEN)
            yield share(f"  {words}, kinds kept out of design", _right(unseen), len(unseen))
        for kind in sorted({run.kind for run in runs}):
            for words, all_kinds in (("", runs), (", among passing runs", among)):
                of_kind = [run for run in all_kinds if run.kind == kind]
                yield Figure(f"  {kind}{words}", _right(of_kind), len(of_kind))
        for baseline, words in (("same", "the run itself"), ("other", "other passing runs")):
            if baseline == "same" or len({it.task for it in passing}) < len(passing):
                runs = sets.injected(passing, baseline)
                yield share(f"  with {words} as --baseline", _right(runs), len(runs))
        yield share(
            "  --method wm-sar", _right(sets.injected(passing, "", "--method", "wm-sar")), len(runs)
        )
