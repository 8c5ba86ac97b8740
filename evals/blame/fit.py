"""Fits the weights of the signals as a conditional logit, and cross-validates it."""

import argparse
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evals.blame import sets
from evals.blame.sets import Labelled
from evals.tool import ROOT, Json

Vector = NDArray[np.float64]
Signals = Callable[[Json], list[dict[str, float]]]
"""From a run's graph to the signals of its nodes."""

DETECTORS = sorted((ROOT / "crates/tracewhy-blame/src/attribution/detect").glob("*.rs"))
ROW = re.compile(r'= "(\w+)", (Error|Context), (-?[\d.]+);')
SET_BY_HAND = (
    "failed_result",
    "outage",
    "narration",
    "crowded",
    "changes_state",
    "unexpected_call",
    "omits_expected",
    "unparsed_arguments",
    "copied_result",
    "provoked",
)
"""The training runs show these too seldom alone, or too one-sidedly, to fit them."""
RIDGE = 1.0
"""The precision of a normal prior, around 1 for an error and around 0 for the rest."""
LEAST_ERROR = 0.3
INJECTED_WORTH = 0.25
"""What an injected run counts for beside a real one. They are many, and much alike."""
UNMARKED_COPIES = 4
"""Makes a quarter of those runs ones whose fault leaves no mark, as many real faults leave none."""
FOLDS = 10
SEEDS = (1, 2, 3)
"""Each deals the folds anew. Cross-validated counts are the means over them."""


def shown(graph: Json) -> list[dict[str, float]]:
    return [node["signals"] for node in graph["nodes"]]


class Model:
    def __init__(self, signals: Signals = shown, more: Sequence[str] = ()) -> None:
        rows = [row for path in DETECTORS for row in ROW.findall(path.read_text())]
        rows += [(name, "Context", "0") for name in more]
        self.signals, self.names = signals, [name for name, _, _ in rows]
        self.is_error = np.array([aspect == "Error" for _, aspect, _ in rows])
        self.is_fixed = np.array([name in SET_BY_HAND for name in self.names])
        self.start = np.array([float(weight) for _, _, weight in rows]) * self.is_fixed
        self._tables: dict[Labelled, tuple[Vector, list[Json]]] = {}

    def table(self, run: Labelled) -> tuple[Vector, list[Json]]:
        """The signals of the nodes that can be blamed, and those nodes."""
        if run not in self._tables:
            graph = run.blamed.get("graph", {"nodes": [], "edges": []})
            pairs = zip(self.signals(graph), graph["nodes"], strict=True)
            kept = [(signals, node) for signals, node in pairs if node["score"] > 0]
            rows = [[signals.get(name, 0.0) for name in self.names] for signals, _ in kept]
            self._tables[run] = np.array(rows), [node for _, node in kept]
        return self._tables[run]

    def fit(self, runs: Sequence[Labelled]) -> Vector:
        """Maximises the likelihood by Newton's method. An error always adds to the blame."""
        usable = [run for run in runs if any(it["step"] == run.step for it in self.table(run)[1])]
        tables = [self.table(run) for run in usable]
        x = np.concatenate([table for table, _ in tables])
        owner = np.repeat(np.arange(len(usable)), [len(nodes) for _, nodes in tables])
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        is_root = np.array([n["step"] == r.step for r in usable for n in self.table(r)[1]])
        worth = np.array([INJECTED_WORTH if run.kind else 1.0 for run in usable])

        def shares(odds: Vector) -> Vector:
            return np.asarray(odds / np.add.reduceat(odds, starts)[owner])

        weights: Vector = self.start.copy()
        for _ in range(25):
            odds = np.exp(x @ weights)
            given, wanted = shares(odds), shares(odds * is_root)
            slope = x.T @ (worth[owner] * (wanted - given)) - RIDGE * (weights - self.is_error)
            means = np.add.reduceat(x * given[:, None], starts)
            curve = (x.T * (worth[owner] * given)) @ x - (means.T * worth) @ means
            free = ~self.is_fixed & ~(self.is_error & (weights <= LEAST_ERROR) & (slope < 0))
            system = curve[np.ix_(free, free)] + RIDGE * np.eye(free.sum())
            weights[free] += np.clip(np.linalg.solve(system, slope[free]), -1, 1)
            weights[self.is_error] = np.maximum(weights[self.is_error], LEAST_ERROR)
        return weights

    def first(self, run: Labelled, weights: Vector) -> tuple[Json, float]:
        """The node of the likeliest step, and that step's share."""
        table, nodes = self.table(run)
        if not nodes:
            return {"step": None, "agent": ""}, 0.0
        odds = np.exp(table @ weights)
        steps = np.array([node["step"] for node in nodes])
        sums = np.bincount(steps, odds)
        return nodes[int(np.argmax(odds * (steps == sums.argmax())))], sums.max() / sums.sum()

    def held_out(
        self, runs: Sequence[Labelled], always: Sequence[Labelled], seed: int
    ) -> list[tuple[Json, float]]:
        """`first` for each run, with weights fitted on `always` and on the other folds."""
        groups = sorted({run.group for run in runs})
        random.Random(seed).shuffle(groups)
        fold = {group: index % FOLDS for index, group in enumerate(groups)}
        weights = [
            self.fit([*always, *(run for run in runs if fold[run.group] != left_out)])
            for left_out in range(FOLDS)
        ]
        return [self.first(run, weights[fold[run.group]]) for run in runs]


def real(data: Path) -> dict[str, list[Labelled]]:
    names = ("Algorithm-Generated", "Hand-Crafted")
    return {name: sets.who_and_when(data / "who-and-when" / name) for name in names}


def made(data: Path) -> list[Labelled]:
    fitted = [runs for _, is_fitted, runs in sets.passing(data) if is_fitted]
    settings = ("", "among", "same", "other")
    faulty = [it for runs in fitted for each in settings for it in sets.injected(runs, each)]
    sound = [it for runs in fitted for each in ("", "among") for it in sets.unmarked(runs, each)]
    return faulty + UNMARKED_COPIES * sound


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes newly fitted weights into the detectors.")
    parser.add_argument("data", type=Path, help="the real agent runs")
    data, model = parser.parse_args().data, Model()
    runs = [run for each in real(data).values() for run in each] + made(data)
    weights = dict(zip(model.names, model.fit(runs), strict=True))

    def row(match: re.Match[str]) -> str:
        return f'= "{match[1]}", {match[2]}, {round(weights[match[1]], 1) + 0.0};'

    for path in DETECTORS:
        path.write_text(ROW.sub(row, path.read_text()))


if __name__ == "__main__":
    main()
