"""Pairs of workflows, and `workflow diff` on many of them at once."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evals.tool import BINARY, Json

# A chain of steps, or a workflow in the plain format.
Workflow = Sequence[str] | Json
Pair = tuple[Workflow, Workflow]

STRUCTURAL = {"missing", "added", "merged", "split", "reordered", "rewired"}


def records(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def write(path: Path, workflows: Iterable[Workflow]) -> Path:
    def record(index: int, workflow: Workflow) -> dict[str, Any]:
        body = workflow if isinstance(workflow, dict) else {"steps": list(workflow)}
        return {"id": f"{index:06}", **body}

    path.write_text("".join(json.dumps(record(*it)) + "\n" for it in enumerate(workflows)))
    return path


def diff_files(golden: Path, candidate: Path, *flags: str) -> Json:
    command = [BINARY, "workflow", "diff", str(golden), str(candidate), "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(f"{' '.join(command)} exited {done.returncode}: {done.stderr}")
    document: Json = json.loads(done.stdout)
    return document


def diff(pairs: Sequence[Pair], *flags: str) -> list[Json]:
    """The comparison of each pair, in order."""
    with tempfile.TemporaryDirectory() as folder:
        golden = write(Path(folder, "golden.jsonl"), (pair[0] for pair in pairs))
        candidate = write(Path(folder, "candidate.jsonl"), (pair[1] for pair in pairs))
        compared: list[Json] = diff_files(golden, candidate, *flags)["workflows"]
        return compared


def kinds(comparison: Json) -> set[str]:
    return {change["kind"] for change in comparison["changes"]}
