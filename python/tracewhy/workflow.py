"""Whether a regenerated workflow or runbook is safe to ship."""

from collections.abc import Sequence

from tracewhy._call import Call, Llm, Names
from tracewhy._data import Data, Place
from tracewhy._result import Result

__all__ = ["calibrate", "diff", "perturb"]


def diff(
    golden: Data,
    candidate: Data,
    *,
    approvals: Place | None = None,
    approve: Names | None = None,
    calibration: Place | None = None,
    judge: bool = False,
    llm: Llm | None = None,
    no_model: bool = False,
    models_dir: Place | None = None,
    embedder: str | None = None,
    entailer: str | None = None,
) -> Result:
    """Names each change. The `verdict` is same, review or changed; only same has `passed`."""
    with Call("workflow diff") as call:
        call.add(call.file("golden", golden), call.file("candidate", candidate))
        call.flags(approvals=approvals, approve=approve, calibration=calibration)
        call.flags(models_dir=models_dir, embedder=embedder, entailer=entailer)
        call.switches(judge=judge, no_model=no_model)
        call.llm(llm)
        return call.run(Result)


def perturb(
    workflows: Data,
    *,
    output: Place | None = None,
    kind: Names | None = None,
    level: int | Sequence[int] | None = None,
    seed: int | None = None,
    min_steps: int | None = None,
    reword_by_llm: bool = False,
    llm: Llm | None = None,
) -> Result:
    """Makes variants of workflows with known damage."""
    with Call("workflow perturb") as call:
        call.add(call.file("workflows", workflows))
        call.flags(output=output, kind=kind, level=level, seed=seed, min_steps=min_steps)
        call.switches(reword_by_llm=reword_by_llm)
        call.llm(llm)
        return call.run(Result)


def calibrate(
    workflows: Data,
    *,
    output: Place | None = None,
    false_alarms: float | str | None = None,
    kind: Names | None = None,
    level: int | Sequence[int] | None = None,
    seed: int | None = None,
    min_steps: int | None = None,
    judge: bool = False,
    reword_by_llm: bool = False,
    llm: Llm | None = None,
    no_model: bool = False,
    models_dir: Place | None = None,
    embedder: str | None = None,
    entailer: str | None = None,
) -> Result:
    """Measures how the metrics answer to known damage on your workflows, and sets thresholds."""
    with Call("workflow calibrate") as call:
        call.add(call.file("workflows", workflows))
        call.flags(output=output, kind=kind, level=level, seed=seed, min_steps=min_steps)
        call.flags(
            false_alarms=false_alarms, models_dir=models_dir, embedder=embedder, entailer=entailer
        )
        call.switches(judge=judge, reword_by_llm=reword_by_llm, no_model=no_model)
        call.llm(llm)
        return call.run(Result)
