import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINARY = os.environ.get("TRACEWHY_BIN", str(ROOT / "target/debug/tracewhy"))


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    """Each test works in a copy of the examples, and its processes find the module."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))


@pytest.fixture
def printed():
    def run(line, *more):
        done = subprocess.run([BINARY, *line.split(), *more, "--json"], capture_output=True)
        assert done.returncode in (0, 1), done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def pool():
    for name, fault in [("a", "NetworkDelay"), ("b", "CPUStress")]:
        shutil.copytree("incident", f"pool/{name}")
        injection = {"engine_config": [{"app": "payment", "chaos_type": fault}]}
        Path(f"pool/{name}/injection.json").write_text(json.dumps(injection))
    return Path("pool")
