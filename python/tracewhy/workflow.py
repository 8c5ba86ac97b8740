# Written by scripts/manual from the commands' declarations. Change those, not this file.
"""Say whether a regenerated workflow or runbook is safe to ship."""

from collections.abc import Sequence
from typing import Literal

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
    no_model: bool = False,
    models_dir: Place | None = None,
    embedder: str | None = None,
    entailer: str | None = None,
    llm: Llm | None = None,
) -> Result:
    """Name each change from an approved workflow to a new one: same, review or changed.

    Args:
        golden: The approved workflow: a file or a folder or JSON-lines file of several.
        candidate: The new one.
        approvals: A file of rewordings that a person has approved.
        approve: Add the reviews with these codes to that file; `all` adds every review.
        calibration: Thresholds from `workflow calibrate`, below which a rewording needs a
            review.
        judge: Send both workflows to the LLM, for marks on correctness, completeness, order and
            clarity.
        no_model: Use no text model: steps are aligned by their words, and no rewording passes.
        models_dir: Load the two default models from this folder, and download nothing.
        embedder: The embedding model's name or folder [default:
            sentence-transformers/all-MiniLM-L6-v2].
        entailer: The entailment model's name or folder [default:
            cross-encoder/nli-deberta-v3-xsmall].
        llm: An OpenAI-compatible or Anthropic endpoint. There is no default.
    """
    with Call("workflow diff") as call:
        call.add(call.file("golden", golden))
        call.add(call.file("candidate", candidate))
        call.path_option("approvals", approvals)
        call.option("approve", approve)
        call.path_option("calibration", calibration)
        call.switch("judge", judge)
        call.switch("no_model", no_model)
        call.path_option("models_dir", models_dir)
        call.option("embedder", embedder)
        call.option("entailer", entailer)
        call.llm(llm)
        return call.run(Result)


def perturb(
    workflows: Data,
    *,
    output: Place | None = None,
    kind: Literal["missing", "compressed", "reworded", "reordered", "altered"]
    | str
    | Sequence[Literal["missing", "compressed", "reworded", "reordered", "altered"] | str]
    | None = None,
    level: int | Sequence[int] | None = None,
    seed: int | None = None,
    min_steps: int | None = None,
    reword_by_llm: bool = False,
    llm: Llm | None = None,
) -> Result:
    """Make variants of workflows with known damage.

    Args:
        workflows: A workflow or a folder or JSON-lines file of several.
        output: A folder for one file of each kind and level, or a .jsonl file for all [default:
            JSON lines on standard output].
        kind: What to do to the steps [default: all five].
        level: The percentages of steps to touch, rounded up to whole steps [default: 10,30,50].
        seed: The same seed gives the same variants [default: 0].
        min_steps: Leave out workflows with fewer steps [default: 1].
        reword_by_llm: Send each workflow's steps to the LLM, which rewords them in the place of
            the rules.
        llm: An OpenAI-compatible or Anthropic endpoint. There is no default.
    """
    with Call("workflow perturb") as call:
        call.add(call.file("workflows", workflows))
        call.path_option("output", output)
        call.option("kind", kind)
        call.option("level", level)
        call.option("seed", seed)
        call.option("min_steps", min_steps)
        call.switch("reword_by_llm", reword_by_llm)
        call.llm(llm)
        return call.run(Result)


def calibrate(
    workflows: Data,
    *,
    output: Place | None = None,
    false_alarms: float | str | None = None,
    judge: bool = False,
    kind: Literal["missing", "compressed", "reworded", "reordered", "altered"]
    | str
    | Sequence[Literal["missing", "compressed", "reworded", "reordered", "altered"] | str]
    | None = None,
    level: int | Sequence[int] | None = None,
    seed: int | None = None,
    min_steps: int | None = None,
    reword_by_llm: bool = False,
    no_model: bool = False,
    models_dir: Place | None = None,
    embedder: str | None = None,
    entailer: str | None = None,
    llm: Llm | None = None,
) -> Result:
    """Measure how the metrics answer to known damage on your workflows, and set thresholds.

    Args:
        workflows: Approved workflows: a folder or a JSON-lines file.
        output: Write the calibration here, for `workflow diff --calibration`.
        false_alarms: The share of harmless variants on which the thresholds together may alert
            [default: 5%].
        judge: Send each variant and its workflow to the LLM, and add the curves of its marks.
        kind: What to do to the steps [default: all five].
        level: The percentages of steps to touch, rounded up to whole steps [default: 10,30,50].
        seed: The same seed gives the same variants [default: 0].
        min_steps: Leave out workflows with fewer steps [default: 1].
        reword_by_llm: Send each workflow's steps to the LLM, which rewords them in the place of
            the rules.
        no_model: Use no text model: steps are aligned by their words, and no rewording passes.
        models_dir: Load the two default models from this folder, and download nothing.
        embedder: The embedding model's name or folder [default:
            sentence-transformers/all-MiniLM-L6-v2].
        entailer: The entailment model's name or folder [default:
            cross-encoder/nli-deberta-v3-xsmall].
        llm: An OpenAI-compatible or Anthropic endpoint. There is no default.
    """
    with Call("workflow calibrate") as call:
        call.add(call.file("workflows", workflows))
        call.path_option("output", output)
        call.option("false_alarms", false_alarms)
        call.switch("judge", judge)
        call.option("kind", kind)
        call.option("level", level)
        call.option("seed", seed)
        call.option("min_steps", min_steps)
        call.switch("reword_by_llm", reword_by_llm)
        call.switch("no_model", no_model)
        call.path_option("models_dir", models_dir)
        call.option("embedder", embedder)
        call.option("entailer", entailer)
        call.llm(llm)
        return call.run(Result)
