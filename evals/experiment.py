"""Measures what the experiment runner adds to a trial, beside xargs starting the same program."""

import json
import tempfile
from pathlib import Path

from evals.timing import run
from evals.tool import BINARY

PLAN = """tasks = "tasks.jsonl"
design = "factorial"
repeats = {repeats}
system.command = ["echo", "yes"]
scorer.kind = "exact"
limits.concurrency = 1
factors = {{ a = [0, 1], b = [0, 1] }}
"""
TASKS = 500
ARMS = 4


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tasks = [{"id": it, "input": "word " * 100, "expected": "yes"} for it in range(TASKS)]
        (folder / "tasks.jsonl").write_text("".join(json.dumps(it) + "\n" for it in tasks))
        peer = run("xargs", "-a", folder / "tasks.jsonl", "-d", "\n", "-n", "1", "echo")
        print(f"xargs: {1000 * peer.seconds / TASKS:.2f} ms a call")
        for repeats in (5, 50):
            trials, plan = TASKS * ARMS * repeats, folder / "plan.toml"
            plan.write_text(PLAN.format(repeats=repeats))
            output = folder / str(repeats)
            first = run(BINARY, "experiment", "run", plan, "-o", output)
            again = run(BINARY, "experiment", "report", output)
            print(
                f"{trials} trials: {1000 * first.seconds / trials:.2f} ms each, "
                f"{1000 * first.gigabytes:.0f} MB; the report takes {again.seconds:.2f} s"
            )


if __name__ == "__main__":
    main()
