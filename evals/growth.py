"""Times each command on simulated input of a usual size, and of ten times that."""

import argparse
import csv
import json
import random
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from evals import speed
from evals.agents import speed as agents
from evals.agents import transcript
from evals.timing import run
from evals.tool import BINARY, ROOT

Maker = Callable[[int], None]
"""Writes input of the given size into the current folder."""

EXAMPLES = ROOT / "examples"
FAULT = f"--service {speed.SLOW_SERVICE} --fault NetworkDelay"
EFFECT = "rows.csv --treatment arm --outcome score"
PLAN = """tasks = "tasks.jsonl"
design = "factorial"
system.command = ["echo", "yes"]
scorer.kind = "exact"
factors = { a = [0, 1], b = [0, 1] }
"""


def lines(name: str, records: Iterable[object]) -> None:
    Path(name).write_text("".join(json.dumps(it) + "\n" for it in records))


def runs(count: int) -> None:
    made = agents.simulated()
    before = [it for it in made if it.trial < agents.TRIALS]
    after = [agents.blanked(it, "tool_3") for it in made if it.trial >= agents.TRIALS]
    for name, side in (("before", before), ("after", after)):
        transcript.write(Path(f"{name}.jsonl"), agents.copies(side, count))


def steps(count: int) -> None:
    """Twenty runs a side, with this many steps each."""
    made = agents.simulated()[:20]
    long = [replace(it, steps=it.steps * (count // 2 // len(it.steps))) for it in made]
    transcript.write(Path("before.jsonl"), long)
    transcript.write(Path("after.jsonl"), [agents.blanked(it, "tool_3") for it in long])


def spans(count: int) -> None:
    Path("case").mkdir()
    speed.generate(count, Path("case"))


def rows(count: int) -> None:
    dice = random.Random(1)
    with Path("rows.csv").open("w") as file:
        writer = csv.writer(file)
        writer.writerow(["a", "b", "c", "arm", "score", "path", "won"])
        for _ in range(count):
            a, b, c = (dice.gauss() for _ in range(3))
            arm = int(dice.gauss() < a)
            score = a + b * arm + dice.gauss()
            path = " > ".join(dice.sample("pqrstuvw", dice.randint(1, 4)))
            writer.writerow([a, b, c, arm, score, path, int(score > 0)])


def tasks(count: int) -> None:
    lines("tasks.jsonl", ({"id": it, "input": "Is it?", "expected": "yes"} for it in range(count)))
    Path("plan.toml").write_text(PLAN)


def _workflow(dice: random.Random, length: int) -> list[str]:
    verbs = ("Check", "Restart", "Drain", "Copy", "Label", "Scale", "Open", "Close")
    things = ("queue", "replica", "volume", "gateway", "index", "cache")
    return [f"{dice.choice(verbs)} the {dice.choice(things)} {it}." for it in range(length)]


def workflows(count: int) -> None:
    dice = random.Random(1)
    lines("set.jsonl", ({"id": str(it), "steps": _workflow(dice, 10)} for it in range(count)))


def workflow_steps(count: int) -> None:
    golden = _workflow(random.Random(1), count)
    lines("golden.json", [{"steps": golden}])
    lines("candidate.json", [{"steps": [it for at, it in enumerate(golden) if at % 10]}])


def cases(count: int) -> None:
    for index in range(count):
        case = shutil.copytree(EXAMPLES / "incident", Path("pool", str(index)))
        # With equal bytes, a label would merely be recalled.
        env = json.loads((case / "env.json").read_text()) | {"NAMESPACE": f"shop-{index}"}
        (case / "env.json").write_text(json.dumps(env))


def investigations(count: int) -> None:
    Path("runs").mkdir()
    shutil.copytree(EXAMPLES / "investigation", "truth")
    for index in range(count):
        shutil.copy("truth/run.json", f"runs/{index}.json")


JOBS: list[tuple[Maker, int, list[str]]] = [
    (
        runs,
        1_000,
        [
            "explain before.jsonl after.jsonl --html page.html",
            "explain after.jsonl --table runs.csv",
            "blame after.jsonl --html page.html",
            "blame after.jsonl --baseline before.jsonl",
            "sql after.jsonl -c 'SELECT count(*) FROM runs'",
            "causal paths after.jsonl",
        ],
    ),
    (steps, 200, ["explain before.jsonl after.jsonl", "blame after.jsonl --baseline before.jsonl"]),
    (
        spans,
        200_000,
        [
            "explain case --html page.html",
            "explain case/abnormal_traces.parquet",
            "sql case -c 'SELECT count(*) FROM normal_traces'",
            f"rca label case {FAULT}",
            f"rca cut case {FAULT} --start 1700000010 --end 1700000020 -o cut",
        ],
    ),
    (
        rows,
        10_000,
        [
            f"causal effect {EFFECT} --adjust a,b,c --refute",
            f"causal uplift {EFFECT} --features a,b,c",
            "causal shap rows.csv --outcome score --features a,b,c,arm",
            "causal paths rows.csv --outcome won",
            "causal discover rows.csv --columns a,b,c,arm,score",
        ],
    ),
    (tasks, 200, ["experiment run plan.toml -o trials", "experiment report trials"]),
    (
        workflows,
        50,
        [
            "workflow diff set.jsonl set.jsonl --no-model",
            "workflow perturb set.jsonl",
            "workflow calibrate set.jsonl --no-model",
        ],
    ),
    (workflow_steps, 100, ["workflow diff golden.json candidate.json --no-model"]),
    (cases, 10, ["rca curate pool -o benchmark", "rca bench pool --no-sql"]),
    (investigations, 100, ["rca grade runs --truth truth", "rca score runs truth --no-sql"]),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="what to grow, such as runs or spans")
    only = parser.parse_args().only
    for make, usual, commands in JOBS:
        if only and make.__name__ not in only:
            continue
        times = []
        for size in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                make(size)
                times.append([run(BINARY, *shlex.split(it), most_status=1) for it in commands])
        print(f"{usual:,} {make.__name__.replace('_', ' ')}, and ten times as many")
        for command, small, large in zip(commands, *times, strict=True):
            ratio = large.seconds / small.seconds
            print(f"  {small}  {large}  {ratio:5.1f} times  {command}", flush=True)


if __name__ == "__main__":
    main()
