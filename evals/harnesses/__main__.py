"""Runs the evals into a folder, and exits 1 unless tracewhy gives each the harness's own score."""

import math
import sys
from pathlib import Path

from evals.figure import Figure
from evals.harnesses import with_harbor, with_inspect
from evals.tool import tracewhy


def main(root: Path) -> int:
    figures = []
    for harness, evals in (("Inspect", with_inspect.evals), ("Harbor", with_harbor.evals)):
        agreements = []
        for name, folder, reported in evals(root / harness):
            found = tracewhy("explain", folder)
            ours = found["sides"]["candidate"]["score"]["mean"]
            doubts = [it["what"] for it in found["unchecked"] if "needed" in it]
            agreements.append(math.isclose(ours, reported) and not found["skipped_records"])
            print(f"{harness}, {name}: {reported:.4f}, and here {ours:.4f}", *doubts)
        figures.append(Figure(f"{harness}'s own score", sum(agreements), len(agreements), 1.0))
    print(*figures, sep="\n")
    return int(not all(figure.holds for figure in figures))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
