"""Times `blame` on one simulated run of 10,000 steps, beside Python's bare parse of the file."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from evals.agents import transcript
from evals.agents.transcript import Call, Say, Step, Transcript
from evals.timing import run
from evals.tool import BINARY

CALLS, FAULTY = 5000, 3000
PEER = "import json, sys; json.load(open(sys.argv[1]))"


def _call(index: int) -> Call:
    record = {"id": f"R{index:05}", "next": f"R{index + 1:05}", "note": "lorem ipsum dolor " * 25}
    result = "Error: the session is closed" if index >= CALLS - 20 else json.dumps(record)
    return Call(f"get_{index % 12}", {"id": record["id"]}, "[]" if index == FAULTY else result)


def main() -> None:
    steps: tuple[Step, ...] = (Say("user", "Follow R00000."), *map(_call, range(CALLS)))
    with tempfile.TemporaryDirectory() as folder:
        path = transcript.write(Path(folder, "run.jsonl"), [Transcript("long", 0, 0, steps)])
        peer = statistics.median_low(run(sys.executable, "-c", PEER, path) for _ in range(5))
        for method in ("horizon", "wm-sar"):
            command: list[str | Path] = [BINARY, "blame", path, "--json", "--method", method]
            ours = statistics.median_low(run(*command) for _ in range(5))
            step = json.loads(ours.output)["runs"][0]["step"]
            found = "found" if step == 2 * FAULTY + 2 else "missed"
            print(f"10,000 steps, {method}: tracewhy {ours} (root {found})   Python {peer}")


if __name__ == "__main__":
    main()
