"""`rca label` on Nezha's fault injections, which have no true paths to compare with."""

import hashlib
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evals import nezha
from evals.figure import Figure
from evals.rca.lab import INNOCENT_ATTRIBUTED, SHAM_PATHS
from evals.rca.labels import SHAM_TYPES, Fault, edges, has_path, label, print_verdicts, services
from evals.tool import Json, each

NAME = "nezha, rca label"
DELAYS_ATTRIBUTED = 0.75
SPLITS = 8
FAULTS_PER_TYPE = 2


def measure(data: Path) -> Iterator[Figure]:
    cases = nezha.cases(data)
    labels = dict(zip(cases, each(label, cases), strict=True))
    print_verdicts(NAME, list(labels.values()))
    delays = [it for it in labels.values() if fault(it)[1] == "NetworkDelay"]
    attributed = sum(it["verdict"] == "attributed" for it in delays)
    yield Figure(f"{NAME}: network delays attributed", attributed, len(delays), DELAYS_ATTRIBUTED)
    yield from innocents(labels)
    yield shams(labels)


def fault(labelled: Json) -> Fault:
    return labelled["faults"][0]["service"], labelled["faults"][0]["fault_type"]


def neighbours(labelled: Json) -> list[str]:
    """The services that are easiest to mistake for the target: those on its paths, and those
    that it calls or that call it."""
    target = fault(labelled)[0]
    calls = [pair for pair in labelled["stages"]["observed"]["edges"] if target in pair]
    return sorted({service for pair in [*calls, *edges(labelled)] for service in pair} - {target})


def innocents(labels: dict[Path, Json]) -> Iterator[Figure]:
    for what, delays in (("delays", True), ("other faults", False)):
        swaps = [
            (case, (service, fault(it)[1]))
            for case, it in labels.items()
            if (fault(it)[1] == "NetworkDelay") == delays
            for service in neighbours(it)
        ]
        swapped = each(lambda swap: label(swap[0], [swap[1]]), swaps)
        wrong = sum(it["verdict"] == "attributed" for it in swapped)
        name = f"{NAME}: {what}, innocent neighbour attributed"
        yield Figure(name, wrong, len(swaps), 0, INNOCENT_ATTRIBUTED)


def shams(labels: dict[Path, Json]) -> Figure:
    def digest(case: Path) -> bytes:
        return hashlib.sha256((case / "normal_traces.parquet").read_bytes()).digest()

    def split(draw: tuple[Path, int]) -> list[bool]:
        case, seed = draw
        generator = random.Random(seed)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            nezha.write_split(case, seed, folder)
            entry = labels[case]["stages"]["observed"]["edges"][0][1]
            targets = services(label(folder, [(entry, SHAM_TYPES[0])]))
            return [
                has_path(label(folder, [(service, kind)]))
                for kind in SHAM_TYPES
                for service in generator.sample(targets, FAULTS_PER_TYPE)
            ]

    baselines = sorted({digest(case): case for case in labels}.values())
    by_split = each(split, [(case, seed) for case in baselines for seed in range(SPLITS)])
    paths = [path for one in by_split for path in one]
    return Figure(f"{NAME}: fault-free splits with a path", sum(paths), len(paths), 0, SHAM_PATHS)
