"""Cross-validates other measures of amplification in the place of the finite horizon."""

import argparse
import math
from pathlib import Path

import numpy as np

from evals.blame import fit
from evals.blame.fit import SEEDS
from evals.figure import Figure
from evals.tool import Json


def _folded(graph: Json) -> list[dict[str, float]]:
    """In place of the finite horizon: WM-SAR's GEAF, on the steps folded by tool and agent."""
    names = [node["tool"] or node["agent"] for node in graph["nodes"]]
    index = {name: at for at, name in enumerate(dict.fromkeys(names))}
    links = np.zeros((len(index), len(index)))
    for edge in graph["edges"]:
        links[index[names[edge["from"]]], index[names[edge["to"]]]] = 1
    near = np.linalg.matrix_power(links + np.eye(len(index)), 4) > 0
    radii = [max(abs(np.linalg.eigvals(links[np.ix_(row, row)]))) for row in near]
    return [
        signals | {"geaf": math.log1p(radii[index[name]]) * (node["error"] > 0)}
        for signals, node, name in zip(_unamplified(graph), graph["nodes"], names, strict=True)
    ]


def _unamplified(graph: Json) -> list[dict[str, float]]:
    return [signals | {"reach": 0.0, "origin": 0.0} for signals in fit.shown(graph)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the real agent runs")
    data = parser.parse_args().data
    runs, made = [run for each in fit.real(data).values() for run in each], fit.made(data)
    designs = {
        "finite horizon": fit.Model(),
        "folded by tool and agent": fit.Model(_folded, ["geaf"]),
        "no amplification": fit.Model(_unamplified),
    }
    for name, design in designs.items():
        firsts = (zip(runs, design.held_out(runs, made, seed), strict=True) for seed in SEEDS)
        hits = sum(node["step"] == run.step for each in firsts for run, (node, _) in each)
        print(Figure(f"Who&When, with {name}: step", round(hits / len(SEEDS)), len(runs)))


if __name__ == "__main__":
    main()
