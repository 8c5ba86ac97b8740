"""Times `rca grade` on real investigations, beside Python's bare parse of their JSON."""

import argparse
import resource
import sys
from pathlib import Path

from evals.timing import run
from evals.tool import BINARY

REPEATS = 5
BARE_PARSE = """
import contextlib, json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("runs/*/*.json"):
    for message in json.loads(path.read_bytes()):
        with contextlib.suppress(ValueError, TypeError):
            json.loads(message["content"])
"""


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--investigations", type=Path, required=True, help="its unpacked folder")
    folder = parser.parse_args().investigations
    commands: dict[str, list[str | Path]] = {
        "rca grade, all runs": [BINARY, "rca", "grade", folder / "index.jsonl", "--json"],
        "Python's bare parse": [sys.executable, "-c", BARE_PARSE, folder],
    }
    for name, command in commands.items():
        before = cpu_seconds()
        median = sorted(run(*command) for _ in range(REPEATS))[REPEATS // 2]
        print(f"{name}: {median}, {(cpu_seconds() - before) / REPEATS:.2f} CPU-seconds")


if __name__ == "__main__":
    main()
