"""Experiments that show which part of a prompt or a set-up earns its keep."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from tracewhy._call import Call
from tracewhy._data import Place, plain
from tracewhy._function import wrapped
from tracewhy._result import Result

__all__ = ["report", "run"]


def run(
    plan: Place | Mapping[str, Any],
    output: Place | None = None,
    *,
    system: Callable[..., Any] | None = None,
    scorer: Callable[..., Any] | None = None,
    dry_run: bool = False,
    retry_errors: bool = False,
) -> Result:
    """Runs the trials that `output` lacks, and reports.

    `plan` is a TOML file, or a dict with its keys, whose `tasks` may also be a table.
    `system(task, settings)` and `scorer(task, answer)` take the places of its commands. They are
    called from several threads. A system also gets `prompt` and `tools`, if the plan has them.
    """
    if output is None and not dry_run:
        raise TypeError("`output`, the folder that keeps the trials, is needed unless `dry_run`")
    with Call("experiment run") as call:
        text = None
        if isinstance(plan, Mapping):
            tasks = {"tasks": call.file("tasks", plan["tasks"])} if "tasks" in plan else {}
            text = json.dumps(plain({**plan, **tasks}))
        call.add("plan" if text else call.path("plan", plan))
        call.flags(output=call.maybe_path("output", output))
        call.switches(dry_run=dry_run, retry_errors=retry_errors)
        return call.run(
            Result, plan=text, system=wrapped("system", system), scorer=wrapped("scorer", scorer)
        )


def report(folder: Place, *, sample: int | None = None) -> Result:
    """Says what each part contributes. `sample` also writes so many trials to `labels.csv`."""
    with Call("experiment report") as call:
        call.add(call.path("folder", folder))
        call.flags(sample=sample)
        return call.run(Result)
