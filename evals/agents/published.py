"""Published eval results, whose scores must be their publishers'."""

import math
from collections.abc import Iterator
from pathlib import Path

from evals.agents import claims
from evals.figure import Figure
from evals.tool import Json, tracewhy


def _passes(side: Json, runs: int, passed: int) -> bool:
    return bool(side["runs"] == runs and math.isclose(side["score"]["mean"], passed / runs))


def measure(data: Path) -> Iterator[Figure]:
    coder = data / "mini-swe-agent"
    judges = sorted(it for it in (data / "livemcpbench").iterdir() if it.is_dir())
    regraded = tracewhy("explain", *judges)
    tabled = tracewhy("explain", coder / "trajs", "--side-table", coder / "results_summary.csv")
    agree = [
        _passes(tracewhy("explain", coder)["sides"]["candidate"], 500, 371),
        _passes(tabled["sides"]["candidate"], 500, 371),
        _passes(regraded["sides"]["baseline"], 95, 75),
        _passes(regraded["sides"]["candidate"], 95, 59),
    ]
    yield Figure("published scores", sum(agree), len(agree), at_least=1.0)
    is_said = regraded["verdict"] == "inconclusive" and "grading changed" in regraded["summary"]
    yield Figure("a second judge is not blamed on the agent", int(is_said), 1, at_least=1.0)
    yield claims.check("published runs", [judges])
