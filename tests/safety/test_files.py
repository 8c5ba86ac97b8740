"""What is written is private where it must be, harms nothing, and leaves nothing behind."""

import errno
import json
import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import tracewhy

from .conftest import BINARY, Endpoint, run

AGENT = "agent/baseline agent/candidate"
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full and /proc")


def shared(folder: str) -> list[Path]:
    """What others may read of a folder that is not empty."""
    paths = [Path(folder), *Path(folder).rglob("*")]
    assert any(it.is_file() for it in paths)
    return [it for it in paths if it.stat().st_mode & 0o077]


def stand_in_for_duckdb(script: str, monkeypatch: pytest.MonkeyPatch) -> None:
    program = Path("duckdb").absolute()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("TRACEWHY_DUCKDB", str(program))


QUERIES = {
    "telemetry": [BINARY, "sql", "incident", "-c", "SELECT 1"],
    "standard input": [BINARY, "sql", "-", "-c", "SELECT 1"],
    "python": [
        sys.executable,
        "-c",
        "import tracewhy; tracewhy.sql([{'task_id': 1, 'score': 1}], query='SELECT 1')",
    ],
}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", QUERIES.values(), ids=QUERIES.keys())
def test_temporary_copies_are_private_and_go_with_a_signal(
    command: list[str], stop: signal.Signals, monkeypatch: pytest.MonkeyPatch
) -> None:
    os.mkfifo("started")
    stand_in_for_duckdb("echo > started; exec sleep 600", monkeypatch)
    with Path("agent/baseline/runs.jsonl.gz").open("rb") as runs:
        process = subprocess.Popen(
            command, stdin=runs, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)
        )
    Path("started").read_text()
    modes = {stat.S_IMODE(it.stat().st_mode) for it in Path("tmp").iterdir()}
    process.send_signal(stop)
    assert process.wait() == -stop
    assert 0o700 in modes
    assert modes <= {0o700, 0o600}
    assert list(Path("tmp").iterdir()) == []


def test_an_ignored_signal_stays_ignored(monkeypatch: pytest.MonkeyPatch) -> None:
    stand_in_for_duckdb("kill -HUP $PPID; echo broken >&2; exit 1", monkeypatch)
    done = run(
        f"sql {AGENT} -c 1",
        status=3,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
    )
    assert "broken" in done.stderr


def test_recordings_trials_and_caches_are_private(llm: Endpoint) -> None:
    send = (
        "import gzip, os, urllib.request as web\n"
        "body = gzip.open('incident/normal_traces.jsonl.gz').readline()\n"
        "url = os.environ['OTEL_EXPORTER_OTLP_ENDPOINT'] + '/v1/traces'\n"
        "request = web.Request(url, body, {'content-type': 'application/json'})\n"
        "web.build_opener(web.ProxyHandler({})).open(request)"
    )
    run("record -o recordings/one --", sys.executable, "-c", send)
    assert list(Path("recordings/one").glob("traces-*"))
    assert shared("recordings/one") == []

    run("experiment run experiment/plan.toml -o trials")
    run("experiment report trials --sample 5")
    assert Path("trials/labels.csv").stat().st_size > 0
    assert [it.name for it in shared("trials")] == ["lock"]

    llm.reply = dict.fromkeys(["correctness", "completeness", "order", "clarity"], 5) | {
        "reason": ""
    }
    judge = f"--judge --llm {llm.url} --model m --cache cache"
    run(f"workflow diff workflow/golden.md workflow/golden.md --no-model {judge}")
    assert shared("cache") == []


def test_a_report_keeps_its_mode() -> None:
    Path("page.html").touch(0o640)
    run(f"explain {AGENT} --html page.html --markdown summary.md")
    modes = [stat.S_IMODE(Path(it).stat().st_mode) for it in ("page.html", "summary.md")]
    assert modes == [0o640, 0o644]
    assert Path("page.html").read_text()


@needs_linux
@pytest.mark.parametrize("mode", ["w", "a"])
@pytest.mark.parametrize(
    "target", ["/dev/stdout", "/dev/stderr", "/dev/fd/{}", "/proc/self/fd/{}", "job.log"]
)
def test_a_log_is_added_to(target: str, mode: str) -> None:
    line = "workflow diff workflow/golden.md workflow/golden.md --no-model"
    with Path("job.log").open(mode, buffering=1) as log:
        log.write("first\n")
        stream = {} if "{}" in target else {"stderr" if "stderr" in target else "stdout": log}
        target = target.format(log.fileno())
        run(f"{line} --markdown {target} --junit {target}", pass_fds=[log.fileno()], **stream)
        log.write("last\n")
    text = Path("job.log").read_text()
    assert text.startswith("first\n## ")
    assert "</testsuites>\n" in text
    assert text.endswith("last\n")


def test_parallel_approvals_are_all_kept() -> None:
    names = [letter * 3 for letter in "abcdefghijkl"]
    for name in names:
        for side, verb in [("old", "Tell"), ("new", "Inform")]:
            Path(f"{name}-{side}.md").write_text(f"1. {verb} the {name} team.\n2. Leave.\n")
    Path("approved").mkdir()
    flags = ["--no-model", "--approvals", "approved/all.json", "--approve", "all"]
    commands = [
        [BINARY, "workflow", "diff", f"{it}-old.md", f"{it}-new.md", *flags] for it in names
    ]
    processes = [subprocess.Popen(it, stdout=subprocess.DEVNULL) for it in commands]
    assert [it.wait() for it in processes] == [0] * len(names)
    assert len(json.loads(Path("approved/all.json").read_text())["approved"]) == len(names)
    assert [it.name for it in Path("approved").iterdir()] == ["all.json"]


@needs_linux
def test_a_full_disk_is_called_one(monkeypatch: pytest.MonkeyPatch) -> None:
    with Path("/dev/full").open("w") as full:
        failures = [run(f"explain {AGENT}", status=3, stdout=full)]
    failures.append(run(f"explain {AGENT} --html /dev/full", status=3))
    stand_in_for_duckdb("echo 'IO Error: No space left on device' >&2; exit 1", monkeypatch)
    failures.append(run(f"sql {AGENT} -c 1", status=3))
    assert ["the disk is full" in it.stderr for it in failures] == [True] * 3


def test_python_calls_a_full_disk_one(monkeypatch: pytest.MonkeyPatch) -> None:
    def full(*_: object, **__: object) -> None:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "open", full)
    with pytest.raises(tracewhy.RunError, match="the disk is full"):
        tracewhy.explain([{"task_id": 1, "score": 1}])


@pytest.mark.parametrize("line", ["explain - agent/candidate", f"explain {AGENT} --html page.html"])
def test_a_failed_write_is_not_bad_input_and_harms_nothing(line: str) -> None:
    Path("page.html").write_text("old")
    before = sorted(Path().rglob("*"))
    with Path("agent/baseline/runs.jsonl.gz").open("rb") as runs:
        limit = (resource.RLIMIT_FSIZE, (1000, 1000))
        done = run(line, status=3, stdin=runs, preexec_fn=lambda: resource.setrlimit(*limit))
    assert "File too large" in done.stderr
    assert (sorted(Path().rglob("*")), Path("page.html").read_text()) == (before, "old")
