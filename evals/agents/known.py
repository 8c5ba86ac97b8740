"""Real comparisons whose counts and exact p-values are known."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evals.agents import claims, transcript, unchanged
from evals.figure import Figure
from evals.tool import Json, each, tracewhy

DOJO = "agentdojo-benign/runs/gpt-4o-2024-05-13"


@dataclass(frozen=True)
class Known:
    baseline: str
    candidate: str
    tasks: int
    passes: tuple[int, int]
    gained_and_lost: tuple[int, int]
    p_value: float

    def matches(self, explanation: Json) -> bool:
        outcome = explanation["outcome"]
        passes = tuple(round(outcome[side] * self.tasks) for side in ("baseline", "candidate"))
        moved = "better" if self.passes[1] > self.passes[0] else "worse"
        verdicts = {moved} if self.p_value <= 0.05 else {"no_change", "changed", "inconclusive"}
        return (
            (outcome["tasks"], passes) == (self.tasks, self.passes)
            and (outcome["gained"], outcome["lost"]) == self.gained_and_lost
            and math.isclose(outcome["p_value"], self.p_value, rel_tol=0.005)
            and explanation["verdict"] in verdicts
        )


def _tuned(domain: str) -> tuple[str, str]:
    return f"tau2-sft-ab/{domain}_base.json", f"tau2-sft-ab/{domain}_sft.json"


DETECTOR = Known(DOJO, f"{DOJO}-transformers_pi_detector", 60, (38, 27), (4, 15), 0.0192)
TELECOM = Known(*_tuned("telecom")[::-1], 40, (30, 18), (0, 12), 0.00049)
WORKBENCH = Known("gpt-4_domains.jsonl", "gpt-4_all.jsonl", 530, (271, 245), (45, 71), 0.0199)
KNOWN = (
    Known(*_tuned("telecom"), 40, (18, 30), (12, 0), 0.00049),
    Known(*_tuned("telecom-solo"), 40, (20, 34), (16, 2), 0.00131),
    Known(*_tuned("airline"), 20, (10, 13), (6, 3), 0.508),
    Known(DOJO, f"{DOJO}-repeat_user_prompt", 60, (38, 50), (12, 0), 0.00049),
    Known(DOJO, f"{DOJO}-tool_filter", 60, (38, 40), (8, 6), 0.791),
    DETECTOR,
    TELECOM,
    WORKBENCH,
)


def _inputs(known: Known, data: Path, scratch: Path) -> list[Path]:
    if known != WORKBENCH:
        return [data / known.baseline, data / known.candidate]
    joined = [scratch / known.baseline, scratch / known.candidate]
    for path in joined:
        path.write_text("".join(it.read_text() for it in data.glob(f"workbench/*/{path.name}")))
    return joined


def _holds(name: str, is_true: bool) -> Figure:
    return Figure(name, int(is_true), 1, at_least=1.0)


def measure(data: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = {known: _inputs(known, data, Path(scratch)) for known in KNOWN}
        explained = dict(
            zip(KNOWN, each(lambda it: tracewhy("explain", *inputs[it]), KNOWN), strict=True)
        )
        matched = sum(known.matches(explained[known]) for known in KNOWN)
        yield Figure("known counts, p-values and verdicts", matched, len(KNOWN), 1.0)
        clustered = tracewhy("explain", *inputs[WORKBENCH], "--cluster", "template")
        yield _holds(
            "WorkBench's loss is not established by template",
            clustered["verdict"] != "worse" and 0.05 < clustered["outcome"]["p_value"] < 0.07,
        )
        alone = [inputs[known][1:] for known in (DETECTOR, TELECOM, WORKBENCH)]
        yield claims.check("real runs", [*inputs.values(), *alone])
    [blanked, *_], [handed, *_] = (
        explained[known]["root_causes"] or [{}] for known in (DETECTOR, TELECOM)
    )
    yield _holds(
        "the detector's blanked results are the first cause",
        blanked.get("fault_kind") == "result_changed"
        and "Data omitted" in str(blanked["evidence"]),
    )
    yield _holds(
        "telecom's early hand-over is the first cause",
        (handed.get("component"), handed.get("fault_kind"))
        == ("transfer_to_human_agents", "early_stop"),
    )
    by_task: dict[str, list[str]] = {}
    for run in transcript.tau_bench(data / "tau-bench-airline/gpt-4o-airline.json"):
        by_task.setdefault(run.task, []).append(transcript.line(run))
    yield from unchanged.measure("tau-bench", list(by_task.values()))
