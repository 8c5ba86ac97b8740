"""Times the structural metrics and `workflow diff`, beside WorFEval's method in networkx."""

import argparse
import itertools
import json
import os
import random
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import networkx as nx

from evals.tool import BINARY, ROOT, tracewhy
from evals.workflow.pairs import records

SCORER = Path(BINARY).parent / "examples/structure_speed"
ROUNDS, STEPS = 200, 1000


def text(steps: list[str], edges: list[tuple[int | str, int | str]]) -> str:
    lines = "".join(f"{at}: {step}\n" for at, step in enumerate(steps, 1))
    return f"Node:\n{lines}Edge: " + " ".join(f"({one},{other})" for one, other in edges)


def chained(steps: list[str]) -> str:
    ends: list[int | str] = ["START", *range(1, len(steps) + 1), "END"]
    return text(steps, list(itertools.pairwise(ends)))


def wide(steps: list[str]) -> str:
    numbers = range(1, len(steps) + 1)
    return text(steps, [*(("START", it) for it in numbers), *((it, "END") for it in numbers)])


def own_pairs() -> list[list[str]]:
    """The bundled runbooks against their variants."""
    runbooks = ROOT / "examples/workflow/runbooks.jsonl"
    golden = {it["id"]: it["steps"] for it in records(runbooks)}
    variants = tracewhy("workflow", "perturb", runbooks, "--kind", "missing,compressed,reworded")
    return [
        [chained(golden[it["id"]]), chained(it["workflow"]["steps"])] for it in variants["variants"]
    ]


def cpu_seconds(command: list[str | Path], cache: Path, given: str = "") -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "TRACEWHY_CACHE": str(cache), "RAYON_NUM_THREADS": "1"}
    done = subprocess.run(command, input=given.encode(), env=environment, capture_output=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peer(golden: str, candidate: str) -> tuple[int, int]:
    """A weighted matching on shared words, the longest run over 20 orders, and shared edges."""
    steps = [re.findall(r"^\d+: (.*)", it, re.MULTILINE) for it in (golden, candidate)]
    graphs = [nx.DiGraph(re.findall(r"\((\d+),(\d+)\)", it)) for it in (golden, candidate)]
    words = [[set(step.lower().split()) for step in side] for side in steps]
    likeness = nx.Graph()
    for (g, one), (c, other) in itertools.product(enumerate(words[0], 1), enumerate(words[1], 1)):
        if (weight := len(one & other) / len(one | other)) > 0.3:
            likeness.add_edge((0, str(g)), (1, str(c)), weight=weight)
    partner = {min(it)[1]: max(it)[1] for it in nx.max_weight_matching(likeness)}
    longest = 0
    for order in itertools.islice(nx.all_topological_sorts(graphs[0]), 20):
        runs: list[tuple[int, int]] = []
        for place in (int(partner[it]) for it in order if it in partner):
            runs.append((1 + max((run for run, at in runs if at < place), default=0), place))
        longest = max([longest, *(run for run, _ in runs)])
    shared = nx.intersection(nx.relabel_nodes(graphs[0], partner), graphs[1])
    return longest, max(map(len, nx.weakly_connected_components(shared)), default=0)


def large(scratch: Path) -> Iterator[tuple[str, list[str | Path]]]:
    """Simulated workflows of 1,000 steps, against candidates with one step dropped."""
    rng = random.Random(0)
    runbooks = records(ROOT / "examples/workflow/runbooks.jsonl")
    texts = [step for it in runbooks for step in it["steps"]]
    steps = [f"{rng.choice(texts)} on host {at}" for at in range(STEPS)]
    for shape, every in itertools.product((chained, wide), (10, 1)):
        edited = [it if at % every else f"Next, {it}" for at, it in enumerate(steps)]
        del edited[STEPS // 2 + 1]
        if shape is wide:
            rng.shuffle(edited)
        files = [scratch / "golden.txt", scratch / "candidate.txt"]
        files[0].write_text(shape(steps))
        files[1].write_text(shape(edited))
        name = f"{shape.__name__}, {STEPS // every} reworded"
        yield name, [BINARY, "workflow", "diff", *files, "--json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workflows", type=Path, help="the real workflows")
    folder = parser.parse_args().workflows
    real = folder and records(folder / "reference-scores/worfeval_207_pairs.jsonl")
    pairs = [[it["gold"], it["candidate"]] for it in real] if real else own_pairs()
    with tempfile.TemporaryDirectory() as name:
        scratch, given = Path(name), json.dumps(pairs)
        cold = cpu_seconds([SCORER, "1"], scratch / "scores", given)
        warm = cpu_seconds([SCORER, str(ROUNDS)], scratch / "scores", given) / ROUNDS
        start = time.process_time()
        list(itertools.starmap(peer, pairs))
        theirs = time.process_time() - start
        print(f"{len(pairs)} pairs; pairs a CPU-second, parsing included:")
        print(f"  structural metrics, vectors cached  {len(pairs) / warm:8.0f}")
        print(f"  the same in networkx, by words      {len(pairs) / theirs:8.0f}")
        print(f"  structural metrics, with embedding  {len(pairs) / cold:8.0f}")
        files = [scratch / "golden.jsonl", scratch / "candidate.jsonl"]
        for side, file in enumerate(files):
            lines = (json.dumps({"id": at, "text": it[side]}) for at, it in enumerate(pairs))
            file.write_text("\n".join(lines))
        command: list[str | Path] = [BINARY, "workflow", "diff", *files, "--json"]
        for state in ("nothing cached", "all cached"):
            rate = len(pairs) / cpu_seconds(command, scratch / "diffs")
            print(f"  the whole command, {state:<17}{rate:8.0f}")
        for case, command in large(scratch):
            _, cached = (cpu_seconds(command, scratch / "diffs") for _ in range(2))
            print(f"{STEPS} steps, {case}: the whole command, cached, {cached:.2f} CPU-s")


if __name__ == "__main__":
    main()
