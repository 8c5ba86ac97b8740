import gzip
import json
import random

import pytest

from lab.__main__ import main
from lab.agent.desk import Desk
from lab.agent.faults import TARGETS, Fault
from lab.agent.script import Script
from lab.agent.tasks import Task, tasks


def play(task, seed, fault=None):
    """The score of a run without the SDK, in which the task's own slips are off."""
    desk, result = Desk(task.truth), None
    moves = Script(Task(task.name, task.topic, task.truth, 0), random.Random(seed), fault).play()
    for _ in range(20):
        try:
            result = desk.call(*moves.send(result))
        except StopIteration as end:
            return task.score(desk, end.value)
    return 0


def test_noise_alone_never_fails_a_task():
    assert {play(task, seed) for task in tasks(10) for seed in range(20)} == {1}


@pytest.mark.parametrize(
    "kind", sorted(set(TARGETS) - {"tool_error", "result_changed", "limit_reached"})
)
def test_a_fault_of_the_script_fails_every_task_that_it_touches(kind):
    for tool in TARGETS[kind] or [None]:
        fault = Fault(kind, tool)
        touched = [task for task in tasks(5) if task.name in fault.touched(tasks(5))]
        assert {play(task, 1, fault) for task in touched} == {0}, tool


@pytest.mark.parametrize(
    "fault",
    [
        "tool_error --tool track_parcel",
        "result_changed --tool track_parcel",
        "limit_reached",
    ],
)
def test_a_fault_around_the_script_is_recorded_with_a_score_of_zero(tmp_path, fault):
    path = tmp_path / "runs.jsonl.gz"
    assert main(["agent", "--tasks", "2", "-o", str(path), "--fault", *fault.split()]) == 0
    lines = gzip.decompress(path.read_bytes()).splitlines()
    assert len(lines) == 4
    scopes = json.loads(lines[-1])["resourceSpans"][0]["scopeSpans"]
    spans = {span["name"]: span for scope in scopes for span in scope["spans"]}
    facts = {it["key"]: it["value"] for it in spans["eval"]["attributes"]}
    assert facts["task.id"] == {"stringValue": "tracking-001"}
    assert facts["score"] == {"doubleValue": 0}
    assert {"invoke_agent support", "chat scripted", "execute_tool find_customer"} <= set(spans)


def test_a_fault_at_a_tool_that_it_cannot_harm_is_refused(tmp_path, capsys):
    flags = ["--fault", "order_changed", "--tool", "get_stock"]
    assert main(["agent", "-o", str(tmp_path / "runs.jsonl.gz"), *flags]) == 2
    assert "issue_refund" in capsys.readouterr().err
