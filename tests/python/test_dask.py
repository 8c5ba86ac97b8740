"""A real scheduler with worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tracewhy
from distributed import SchedulerPlugin
from tracewhy import rca

from evals.spread import cluster, generate


@pytest.fixture(scope="module")
def client():
    with cluster(2) as client:
        yield client


class Killer(SchedulerPlugin):
    """Kills a worker when it has finished its first task of some kind."""

    def __init__(self, pids, prefix):
        self.pids, self.prefix = pids, prefix

    def transition(self, key, start, finish, *_, worker=None, **__):
        if self.pids and finish == "memory" and key.startswith(self.prefix):
            os.kill(self.pids[worker], signal.SIGKILL)
            self.pids = None


def test_an_incident_with_logs_and_metrics_is_explained_alike(client):
    Path("incident/abnormal_notes.txt").write_text("not telemetry")
    case = Path("incident").absolute()
    local = tracewhy.explain(case)
    assert local.root_causes and local.warnings
    assert tracewhy.explain(case, client=client).to_dict() == local.to_dict()


@pytest.mark.parametrize("kill_after", [None, "work", "summarise"])
def test_traces_that_cross_files_give_the_local_result_though_a_worker_dies(client, kill_after):
    generate(40_000, Path("recording"), files=6, prefixes=("a", "b"))
    recording = Path("recording").absolute()
    client.wait_for_workers(2)
    pids = client.run(os.getpid)
    if kill_after:
        client.register_plugin(Killer(pids, kill_after), name=kill_after)
    spread = tracewhy.explain(recording, client=client)
    assert spread.root_causes and spread.onset["found"]
    assert spread.to_dict() == tracewhy.explain(recording).to_dict()
    client.wait_for_workers(2)
    assert (set(client.run(os.getpid).values()) != set(pids.values())) == bool(kill_after)


def test_nothing_stays_on_the_cluster(client):
    tracewhy.explain("incident", client=client)
    deadline = time.monotonic() + 60
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_cases_are_spread(client, pool):
    def files(folder):
        kept = (it for it in Path(folder).rglob("*") if it.is_file() and ".labels" not in it.parts)
        return {it.relative_to(folder): it.read_bytes() for it in kept}

    assert (
        rca.curate(pool, "spread", client=client).to_dict() == rca.curate(pool, "local").to_dict()
    )
    assert files("spread") == files("local") and len(files("local")) > 5
    board = rca.bench("local", "runs", no_sql=True, client=client)
    assert board.to_dict() == rca.bench("local", no_sql=True).to_dict()
    assert len(list(Path("runs/explain").iterdir())) == 1


def test_a_command_runs_in_the_clients_folder_and_can_be_tried_again(client, pool):
    Path("agent.sh").write_text("cat answer.json")
    asked = {"command": ["sh", "agent.sh"], "no_sql": True}

    def unanswered(**more):
        return rca.bench(pool, "runs", **asked, **more).overall["entrants"][0]["unanswered"]

    assert unanswered(client=client) == 2
    Path("answer.json").write_text('{"root_causes": ["payment"]}')
    assert (unanswered(), unanswered(client=client, retry_errors=True)) == (2, 0)


def test_a_workers_error_keeps_its_type(client):
    Path("incident/normal_traces.jsonl.gz").write_bytes(b"")
    with pytest.raises(tracewhy.InputError, match=r"normal_traces\.jsonl\.gz"):
        tracewhy.explain("incident", subject="services", client=client)


def test_a_worker_on_another_version_is_named_with_its_cure(client):
    client.run(lambda: setattr(__import__("tracewhy"), "__version__", "0.0.1"))
    with pytest.raises(tracewhy.RunError, match=r"(?s)has tracewhy 0\.0\.1.*pip install"):
        tracewhy.explain("incident", client=client)
    client.run(lambda it: setattr(__import__("tracewhy"), "__version__", it), tracewhy.__version__)


def test_a_missing_extra_is_named_with_its_cure():
    script = "import sys, tracewhy; sys.modules['distributed'] = None\n"
    script += "tracewhy.explain('incident', client=1)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'tracewhy[dask]'" in done.stderr
