"""Running the tracewhy binary."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
BINARY = os.environ.get("TRACEWHY_BIN", str(ROOT / "target/release/tracewhy"))

Json = dict[str, Any]
Item = TypeVar("Item")
Result = TypeVar("Result")


def tracewhy(*arguments: str | Path) -> Json:
    """The JSON document that a command prints."""
    command = [BINARY, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)[:300]} exited {done.returncode}: {done.stderr}")
    document: Json = json.loads(done.stdout)
    return document


def each(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Applies `work` to the items, one for each core at a time."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def causes(explanation: Json) -> list[str]:
    return [cause["component"] for cause in explanation["root_causes"]]
