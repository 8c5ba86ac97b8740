"""Checks a benchmark that was curated from lab cases against the lab's truth."""

import argparse
import json
import sys
from pathlib import Path

from evals.figure import Figure
from evals.rca.lab import edge_figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pool", type=Path)
    parser.add_argument("benchmark", type=Path)
    arguments = parser.parse_args()
    cases = json.loads((arguments.benchmark / "summary.json").read_text())["cases"]
    kept = [case for case in cases if case["name"]]
    truths = [json.loads((arguments.pool / it["source"] / "truth.json").read_text()) for it in kept]
    graphs = [
        json.loads((arguments.benchmark / "cases" / it["name"] / "causal_graph.json").read_text())
        for it in kept
    ]
    hurt = sum(truth["users_hurt"] and not truth["sham"] for truth in truths)
    figures = [
        *edge_figures("benchmark", graphs, truths),
        Figure("benchmark: cases in which a fault hurt users", hurt, len(kept)),
    ]
    print(*figures, sep="\n")
    return int(not all(figure.holds for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
