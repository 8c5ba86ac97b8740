"""`rca grade` on real investigations, against the labels of their authors' own program."""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from evals.figure import Figure
from evals.tool import Json, tracewhy

SAME_COUNT = 0.85
NAVIGATION = 0.92
EVIDENCE_USE = 0.95
PARSED = 0.99


def lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def their_transitions(folder: Path) -> dict[tuple[str, str], list[dict[str, str]]]:
    found = defaultdict(list)
    with (folder / "transitions.csv").open(newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda it: int(it["transition_idx"])):
            found[row["exp_id"], row["dataset_index"]].append(row)
    return found


def queries(run: Json) -> list[Json]:
    return [query for it in run["rounds"] for query in it["queries"]]


def agreement(name: str, folder: Path, runs: list[Json], floors: bool) -> Iterator[Figure]:
    theirs = their_transitions(folder)
    both = [(run["transitions"], theirs[run["setup"], Path(run["run"]).stem]) for run in runs]
    same = [(ours, rows) for ours, rows in both if len(ours) == len(rows)]
    yield Figure(f"{name}: as many transitions", len(same), len(runs), SAME_COUNT * floors)
    pairs = [pair for ours, rows in same for pair in zip(ours, rows, strict=True)]
    for key, column, floor in (
        ("navigation", "label", NAVIGATION),
        ("evidence_use", "rt_utilization", EVIDENCE_USE),
    ):
        agreed = sum(ours[key] == row[column] for ours, row in pairs)
        yield Figure(f"{name}: same {key}", agreed, len(pairs), floor * floors)


def measure(folder: Path) -> Iterator[Figure]:
    name = "rca grade"
    grades = tracewhy("rca", "grade", folder / "index.jsonl")
    runs = grades["runs"]
    yield Figure(f"{name}: runs graded", len(runs), len(lines(folder / "index.jsonl")), 1)
    yield from agreement(name, folder, runs, floors=True)
    for setup in sorted({run["setup"] for run in runs}):
        yield from agreement(setup, folder, [it for it in runs if it["setup"] == setup], False)
    asked = [query for run in runs for query in queries(run)]
    yield Figure(f"{name}: queries parsed", sum(it["parsed"] for it in asked), len(asked), PARSED)
    fired, judged = Counter[str](), Counter[str]()
    for rate in (rate for setup in grades["setups"] for rate in setup["failures"]):
        fired[rate["mode"]] += rate["fired"]
        judged[rate["mode"]] += rate["judged"]
    for mode, count in judged.items():
        yield Figure(f"{name}: {mode} fires", fired[mode], count)
