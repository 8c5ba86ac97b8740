"""The silent faults of other tools, on the real tables where they were seen."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evals.figure import Figure
from evals.tool import Json, tracewhy

LALONDE = ["--treatment=treat", "--outcome=re78"]
LALONDE += ["--adjust=age,educ,black,hisp,marr,nodegree,re74,re75"]
KIDNEY = ["--treatment=treatment", "--treated=open", "--outcome=success", "--adjust=stone_size"]
NHEFS = ["--treatment=qsmk", "--outcome=wt82_71", "--method=ipw"]
NHEFS += ["--adjust=sex,race,age,education,smokeintensity,smokeyrs,exercise,active,wt71"]


def _reordered(table: Path, command: str, *flags: str) -> list[Json]:
    """The answers for the file as it is, with its rows shuffled, and with its columns reversed."""
    header, *rows = table.read_text().splitlines()
    shuffled = [header, *random.Random(0).sample(rows, len(rows))]
    mirrored = [",".join(reversed(line.split(","))) for line in (header, *reversed(rows))]
    answers = [tracewhy("causal", command, table, *flags)]
    with tempfile.TemporaryDirectory() as folder:
        for lines in shuffled, mirrored:
            Path(folder, "table.csv").write_text("\n".join(lines))
            answers.append(tracewhy("causal", command, Path(folder, "table.csv"), *flags))
    return answers


def measure(folder: Path) -> Iterator[Figure]:
    def effect(name: str, *flags: str) -> Json:
        return tracewhy("causal", "effect", folder / f"{name}.csv", *flags)

    kidney = _reordered(folder / "kidney_stones.csv", "effect", *KIDNEY, "--method=psm")
    matched = _reordered(
        folder / "lalonde_cps.csv", "effect", *LALONDE, "--method=psm", "--target=att"
    )
    graphs = _reordered(folder / "sachs.csv", "discover", "--bootstrap=10")
    on_treated = effect("lalonde_cps", *LALONDE, "--method=ipw", "--target=att")
    clipped = effect("lalonde_cps", *LALONDE, "--method=ipw", "--target=att", "--clip=0.05")
    on_all = [
        effect("lalonde_cps", *LALONDE, f"--method={it}") for it in ("ols", "ipw", "aipw", "dml")
    ]
    gapped = effect("nhefs", *NHEFS)
    with tempfile.TemporaryDirectory() as scratch:
        lines = (folder / "nhefs.csv").read_text().splitlines()
        Path(scratch, "whole.csv").write_text("\n".join(it for it in lines if it.split(",")[2]))
        whole = tracewhy("causal", "effect", Path(scratch, "whole.csv"), *NHEFS)
    avoided = {
        "ties in matching": abs(kidney[0]["estimate"] - 0.0537) < 1e-4,
        "order of rows and columns": all(
            it == each[0] for each in (kidney, matched, graphs) for it in each
        ),
        "clipping by default": on_treated["estimate"] > 0 and on_treated["overlap"]["clipped"] == 0,
        "clipping in silence": "clipped" in clipped["summary"],
        "poor overlap on the treated": "overlap" in on_treated["summary"],
        "no overlap": all("overlap" in it["summary"] and not it["reliable"] for it in on_all),
        "missing outcomes": gapped["estimate"] == whole["estimate"]
        and sum(it["missing"] for it in gapped["arms"]) == 63,
    }
    for trap in (name for name, is_avoided in avoided.items() if not is_avoided):
        print(f"  not avoided: {trap}")
    yield Figure("causal: known traps avoided", sum(avoided.values()), len(avoided), at_least=1)
