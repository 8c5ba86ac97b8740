"""Writes one case to disk, whole or not at all."""

import gzip
import json
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from lab import injection, windows
from lab.faults import Fault
from lab.otlp import Exports, Json
from lab.truth import Truth


@dataclass(frozen=True)
class Recording:
    """One case. Its windows are `window` seconds on each side of `start`, in Unix seconds."""

    topology: str
    start: int
    window: int
    faults: list[Fault]
    claimed: list[Fault]
    """What injection.json reports: the faults or, in a sham, one that was never planted."""
    exports: Exports
    truth: Truth


def write(folder: Path, recording: Recording) -> None:
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        _fill(draft, recording)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _fill(folder: Path, recording: Recording) -> None:
    start, window = recording.start, recording.window
    env = {"NAMESPACE": recording.topology, "TIMEZONE": "UTC"}
    for name, since in (("normal", start - window), ("abnormal", start)):
        env[f"{name.upper()}_START"] = str(since)
        env[f"{name.upper()}_END"] = str(since + window)
        for signal, requests in windows.cut(recording.exports, since, since + window).items():
            text = "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in requests)
            packed = gzip.compress(text.encode(), compresslevel=6, mtime=0)
            (folder / f"{name}_{signal}.jsonl.gz").write_bytes(packed)
    documents = {
        "env": env,
        "injection": injection.document(recording.claimed, _iso(start), _iso(start + window)),
        "truth": _truth_document(recording),
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document, indent=2) + "\n")


def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _truth_document(recording: Recording) -> Json:
    truth = recording.truth
    return {
        "schema": "tracewhy.lab-truth/1",
        "topology": recording.topology,
        "sham": not recording.faults,
        "start": _iso(recording.start),
        "faults": [
            {
                "service": fault.service,
                "kind": fault.kind,
                "params": fault.params,
                "touched": truth.touched[fault.service],
            }
            for fault in recording.faults
        ],
        "edges": [
            {"from": callee, "to": caller, "touched": count}
            for (callee, caller), count in truth.edges.items()
        ],
        "users_hurt": truth.users_hurt,
    }
