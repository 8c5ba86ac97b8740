"""Times `explain` on agent runs, beside DuckDB's bare paired means and counts of calls."""

import argparse
import json
import random
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evals.agents import transcript
from evals.agents.transcript import Call, Say, Step, Transcript
from evals.timing import DUCKDB, run
from evals.tool import BINARY, causes

SIZES = (500, 10_000, 100_000)
TRIALS = 2

PEER = """
SELECT side, avg(mean), sum(calls) FROM (
    SELECT filename AS side, task_id, avg(reward) AS mean,
        sum(len(list_filter(messages, lambda m: m.tool_calls IS NOT NULL))) AS calls
    FROM read_json('{folder}/*.jsonl', filename = true) GROUP BY ALL
) GROUP BY ALL
"""


def simulated() -> list[Transcript]:
    """Four trials of 50 tasks, each with about eight calls and 8 kB of text."""
    dice, runs = random.Random(1), []
    for task in range(50):
        for trial in range(2 * TRIALS):
            rows = [{"id": f"R{task}-{row}", "note": "lorem ipsum " * 6} for row in range(8)]
            calls = [
                Call(f"tool_{(task + step) % 12}", {"id": f"R{task}-{step}"}, json.dumps(rows))
                for step in range(9)
                if dice.random() < 0.9
            ]
            request = Say("user", f"Look into R{task}-0.")
            steps: tuple[Step, ...] = (request, *calls, Say("assistant", "Done."))
            runs.append(Transcript(str(task), trial, dice.random() < 0.7, steps))
    return runs


def copies(runs: list[Transcript], count: int) -> Iterator[Transcript]:
    for index in range(count):
        original = runs[index % len(runs)]
        yield replace(original, task=f"{original.task}/{index // len(runs)}")


def blanked(run: Transcript, tool: str) -> Transcript:
    steps = [
        replace(s, result="") if isinstance(s, Call) and s.tool == tool else s for s in run.steps
    ]
    return replace(run, steps=tuple(steps), score=0) if tool in run.tools else run


def compare(name: str, runs: list[Transcript], count: int) -> None:
    tool = statistics.mode(tool for run in runs for tool in sorted(run.tools))
    baseline = [it for it in runs if it.trial < TRIALS]
    candidate = [blanked(it, tool) for it in runs if it.trial >= TRIALS]
    with tempfile.TemporaryDirectory() as folder:
        paths = [
            transcript.write(Path(folder, f"{index}.jsonl"), copies(side, count // 2))
            for index, side in enumerate((baseline, candidate))
        ]
        size = sum(path.stat().st_size for path in paths)
        ours, peers = [], []
        for _ in range(3):
            ours.append(run(BINARY, "explain", *paths, "--json"))
            peers.append(run(DUCKDB, "-no-init", "-c", PEER.format(folder=folder)))
    if (found := causes(json.loads(ours[0].output)))[:1] != [tool]:
        raise RuntimeError(f"the planted fault was not found: {found}")
    print(
        f"{count:>7,} {name} runs, {size / 1e6:5,.0f} MB: tracewhy {statistics.median_low(ours)}"
        f"   DuckDB {statistics.median_low(peers)}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tau-bench", type=Path, help="a log with four trials, to copy runs from")
    real = parser.parse_args().tau_bench
    name, runs = ("tau-bench", transcript.tau_bench(real)) if real else ("simulated", simulated())
    for count in SIZES:
        compare(name, runs, count)


if __name__ == "__main__":
    main()
