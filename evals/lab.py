"""Accuracy on cases that the lab recorded, against its own ledger of what each fault touched."""

import json
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from evals import evidence
from evals.figure import Figure
from evals.tool import Json, causes, each, tracewhy

KINDS = {
    "method_delay": "application_method_slow",
    "network_delay": "network_delay",
    "database_delay": "database_call_slow",
    "error": "application_exception",
    "kill": "pod_unavailable",
    "cpu": "cpu_stress",
    "memory": "mem_stress",
    "wrong_return": "wrong_return_value",
}
ONSET_SECONDS = 1.0


def edge_f1(true: list[Json], found: list[Json]) -> float:
    """F1 over directed pairs of services; 1 when both sets are empty."""
    truth, answer = ({(edge["from"], edge["to"]) for edge in edges} for edges in (true, found))
    return 2 * len(truth & answer) / (len(truth) + len(answer)) if truth or answer else 1.0


def as_one_recording(case: Path) -> Json:
    """Explains a case with its two sides mixed, under names that do not tell them apart."""
    with tempfile.TemporaryDirectory() as folder:
        for index, path in enumerate(sorted(case.glob("*.jsonl.gz"))):
            Path(folder, f"{index}.jsonl.gz").write_bytes(path.read_bytes())
        return tracewhy("explain", folder)


def measure(folder: Path) -> Iterator[Figure]:
    truths = {
        path.parent: json.loads(path.read_text()) for path in sorted(folder.glob("*/truth.json"))
    }
    explained = dict(zip(truths, each(lambda case: tracewhy("explain", case), truths), strict=True))
    searched = dict(zip(truths, each(as_one_recording, truths), strict=True))
    faulty = [case for case, truth in truths.items() if not truth["sham"]]
    shams = [case for case in truths if case not in faulty]

    def figure(
        name: str, hits: list[bool] | list[float], low: float = 0, high: float = 1
    ) -> Figure:
        return Figure(f"{folder.name}: {name}", sum(hits), len(hits), low, high)

    def exact(case: Path, explanation: Json) -> bool:
        return set(causes(explanation)) == {fault["service"] for fault in truths[case]["faults"]}

    def kinds(case: Path) -> list[bool]:
        named = {c["component"]: c["fault_kind"] for c in explained[case]["root_causes"]}
        return [named.get(f["service"]) == KINDS[f["kind"]] for f in truths[case]["faults"]]

    def on_time(case: Path) -> bool:
        if not (onset := searched[case]["onset"]):
            return False
        error = datetime.fromisoformat(onset["time"]) - datetime.fromisoformat(
            truths[case]["start"]
        )
        return abs(error.total_seconds()) <= ONSET_SECONDS

    verdicts = {case: explanation["verdict"] for case, explanation in explained.items()}
    f1 = [edge_f1(truths[case]["edges"], explained[case]["propagation"]) for case in faulty]
    yield figure("exact set of causes", [exact(c, explained[c]) for c in faulty], low=0.9)
    yield figure("mean Edge F1", f1, low=0.9)
    yield figure("inconclusive", [verdicts[c] == "inconclusive" for c in faulty], high=0.1)
    yield figure("faults named with their exact kind", [hit for c in faulty for hit in kinds(c)])
    yield figure(
        "worse exactly when users were hurt",
        [(verdicts[c] == "worse") == truths[c]["users_hurt"] for c in faulty],
    )
    yield figure("shams with a root cause", [bool(causes(explained[c])) for c in shams], high=0.05)
    yield figure(
        "shams called worse or better", [verdicts[c] in ("worse", "better") for c in shams]
    )
    yield figure("no --at: onset found within 1 s", [on_time(c) for c in faulty])
    yield figure("no --at: exact set of causes", [exact(c, searched[c]) for c in faulty])
    yield figure("no --at: shams with a root cause", [bool(causes(searched[c])) for c in shams])
    yield evidence.check(folder.name, explained)
