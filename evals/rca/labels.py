"""Running `rca label`, and reading its answer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from evals.tool import Json, tracewhy

Fault = tuple[str, str]
"""A service and a type of fault."""
Edge = tuple[str, str]

VERDICTS = ("attributed", "unexplained_impact", "absorbed", "ineffective")
# One type for each way in which a fault can show at its target.
SHAM_TYPES = (
    "NetworkDelay",
    "CPUStress",
    "JVMException",
    "JVMLatency",
    "MemoryStress",
    "PodFailure",
    "JVMMySQLLatency",
    "NetworkLoss",
    "HTTPResponseAbort",
    "NetworkPartition",
    "JVMGarbageCollector",
    "JVMMySQLException",
    "TimeSkew",
)


def label(case: Path, faults: Iterable[Fault] = ()) -> Json:
    """Labels a case with these faults or, without any, with those of its `injection.json`."""
    flags = [part for service, kind in faults for part in ("--service", service, "--fault", kind)]
    return tracewhy("rca", "label", case, *flags)


def edges(graph: Json) -> set[Edge]:
    """The hops between services of a label or a `causal_graph.json`."""
    service = graph["component_to_service"]
    pairs = {(service[edge["source"]], service[edge["target"]]) for edge in graph["edges"]}
    return {(source, target) for source, target in pairs if source != target}


def services(labelled: Json) -> list[str]:
    return list(labelled["stages"]["observed"]["services"])


def has_path(labelled: Json) -> bool:
    """Whether it reaches users or, short of that, any other service."""
    return labelled["verdict"] == "attributed" or bool(edges(labelled))


def print_verdicts(name: str, labels: Sequence[Json]) -> None:
    counts = Counter(
        (fault["fault_type"], fault["verdict"]) for it in labels for fault in it["faults"]
    )
    for kind in sorted({kind for kind, _ in counts}):
        cells = [f"{counts[kind, it]} {it}" for it in VERDICTS if counts[kind, it]]
        print(f"{name}, {kind}: {', '.join(cells)}")
