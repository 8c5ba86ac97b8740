"""`explain`, `blame` and `sql`."""

from collections.abc import Mapping
from typing import Any, Literal

from tracewhy._call import Call, Llm, Names, Size, Time
from tracewhy._data import Data, Place
from tracewhy._result import Json, Result

Subject = Literal["agents", "services"]


class Explanation(Result):
    """The result of `explain`."""

    verdict: Literal["worse", "better", "changed", "no_change", "inconclusive", "no_baseline"]
    summary: str
    root_causes: list[Json]
    suspects: list[Json]
    propagation: list[Json]
    setup_changes: list[Json]
    unchecked: list[Json]
    _is_gated = False

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"_is_gated": self._is_gated}

    @property
    def passed(self) -> bool:
        """With `gate`, whether the gate held. Without, whether the verdict is not `worse`."""
        return super().passed and (self._is_gated or self.verdict != "worse")


def _inputs(call: Call, first: Data, second: Data | None, side_table: Data | None) -> None:
    name = "data" if second is None else "baseline"
    call.add(call.file(name, first), call.maybe_file("candidate", second))
    call.flags(side_table=call.maybe_file("side_table", side_table))


def explain(
    baseline: Data,
    candidate: Data | None = None,
    *,
    subject: Subject | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
    lower_is_better: Names | None = None,
    higher_is_better: Names | None = None,
    cluster: str | None = None,
    by: Names | None = None,
    table: Place | None = None,
    at: Time | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
    gate: bool = False,
    tolerance: Mapping[str, float | str] | None = None,
    client: object = None,
) -> Explanation:
    """Says whether the outcome moved, where that started and how it spread.

    Without a candidate, the first input is a case folder, a recording, or one set of runs.
    With a Dask `client`, its workers read the telemetry of services.
    """
    with Call("explain", client) as call:
        _inputs(call, baseline, candidate, side_table)
        call.flags(**{"as": subject}, field=field, cluster=cluster, by=by, at=at, column=column)
        call.flags(table=call.maybe_path("table", table), duration_unit=duration_unit)
        call.flags(memory=memory, tolerance=tolerance)
        call.flags(lower_is_better=lower_is_better, higher_is_better=higher_is_better)
        call.switches(gate=gate)
        result = call.run(Explanation)
        result._is_gated = gate
        return result


def assert_no_regression(
    baseline: Data, candidate: Data | None = None, **options: Any
) -> Explanation:
    """Fails a test, with the explanation, where `explain --gate` would exit with 1.

    That is if it got worse, if the data cannot tell, or if harm could hide in what was not
    checked.
    It takes the keywords of `explain`, such as `tolerance={"score": 0.02}`.
    """
    __tracebackhide__ = True
    result = explain(baseline, candidate, **options, gate=True)
    if not result.passed:
        reasons = [
            text for label, text in result._answer.notes if label in ("gate tripped", "hint")
        ]
        raise AssertionError("\n".join([*reasons, "", result.to_text()]))
    return result


def blame(
    run: Data,
    *,
    baseline: Data | None = None,
    task: str | None = None,
    all: bool = False,
    method: Literal["horizon", "wm-sar"] | None = None,
    budget: float | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
    lower_is_better: Names | None = None,
    higher_is_better: Names | None = None,
    memory: Size | None = None,
    graph: bool = False,
    repair: bool = False,
    rate: bool = False,
    llm: Llm | None = None,
) -> Result:
    """Names the step that broke each failed run, and the least that must be redone."""
    with Call("blame --json") as call:
        call.add(call.file("run", run))
        call.flags(baseline=call.maybe_file("baseline", baseline), task=task, method=method)
        call.flags(side_table=call.maybe_file("side_table", side_table), field=field)
        call.flags(budget=budget, memory=memory)
        call.flags(lower_is_better=lower_is_better, higher_is_better=higher_is_better)
        call.switches(all=all, graph=graph, repair=repair, rate=rate)
        call.llm(llm)
        return call.run(Result)


def sql(
    baseline: Data,
    candidate: Data | None = None,
    *,
    query: str,
    subject: Subject | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
    lower_is_better: Names | None = None,
    higher_is_better: Names | None = None,
    at: Time | None = None,
    column: Mapping[str, str] | None = None,
    duration_unit: str | None = None,
    memory: Size | None = None,
) -> Result:
    """Runs one SELECT on the records that `explain` reads. The result has `rows`."""
    with Call("sql") as call:
        _inputs(call, baseline, candidate, side_table)
        call.flags(**{"as": subject}, query=query, field=field, at=at, column=column)
        call.flags(duration_unit=duration_unit, memory=memory)
        call.flags(lower_is_better=lower_is_better, higher_is_better=higher_is_better)
        return call.run(Result)
