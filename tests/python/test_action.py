"""The GitHub Action's script, with the variables that a runner gives it."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("TRACEWHY_BIN", ROOT / "target/debug/tracewhy"))


@pytest.mark.parametrize(
    ("inputs", "status", "verdict", "words"),
    [
        ({}, 1, "worse", "get_stock"),
        ({"ARGUMENTS": "--tolerance\r\nscore=0.5\n\n"}, 0, "worse", "get_stock"),
        ({"BASELINE": "incident", "CANDIDATE": ""}, 1, "worse", "payment"),
        (
            {
                "COMMAND": "workflow diff",
                "BASELINE": "workflow/golden.md",
                "CANDIDATE": "workflow/golden.md",
                "ARGUMENTS": "--no-model",
            },
            0,
            "same",
            "Same",
        ),
        ({"BASELINE": "$(touch hacked)"}, 2, None, "    error: $(touch hacked): cannot be opened"),
    ],
)
def test_it_gates_and_writes_the_summary(inputs, status, verdict, words):
    usual = {
        "BASELINE": "agent/baseline",
        "CANDIDATE": "agent/candidate",
        "COMMAND": "explain",
        "ARGUMENTS": "",
    }
    runner = {
        "RUNNER_TEMP": str(Path.cwd()),
        "GITHUB_STEP_SUMMARY": "summary",
        "GITHUB_OUTPUT": "output",
    }
    path = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    Path("output").touch()
    assert (
        subprocess.run(ROOT / "scripts/action", env=usual | runner | path | inputs).returncode
        == status
    )
    outputs = dict(it.split("=", 1) for it in Path("output").read_text().splitlines())
    assert outputs.get("verdict") == verdict and words in Path("summary").read_text()
    assert verdict is None or Path(outputs["reports"], "report.html").exists()
    assert not Path("hacked").exists()
