"""What a setting really caused. Several tables are stacked, and told apart by `input`."""

from collections.abc import Mapping
from typing import Literal

from tracewhy._call import Call, Names
from tracewhy._data import Data, Place, categories, holds_runs
from tracewhy._result import Result

__all__ = ["discover", "effect", "paths", "shap", "uplift"]

Level = str | float | bool | None


def _inputs(call: Call, tables: tuple[Data, ...], side_table: Data | None) -> None:
    names = ["data"] if len(tables) == 1 else [f"data{it + 1}" for it in range(len(tables))]
    for name, table in zip(names, tables, strict=True):
        call.add(call.file(name, table, as_records=holds_runs(table)))
    call.flags(side_table=call.maybe_file("side_table", side_table))


def _level(level: Level) -> str | None:
    return None if level is None else str(level)


def effect(
    data: Data,
    *more: Data,
    treatment: Names,
    outcome: str,
    adjust: Names | None = None,
    dag: str | Place | None = None,
    method: str | None = None,
    target: Literal["ate", "att"] | None = None,
    control: Level = None,
    treated: Level = None,
    categorical: Names | None = None,
    continuous: bool = False,
    by: str | None = None,
    cost: str | None = None,
    lower_is_better: bool = False,
    cluster: str | None = None,
    propensity: float | str | None = None,
    instrument: Names | None = None,
    mediator: Names | None = None,
    unit: str | None = None,
    time: str | None = None,
    learner: str | None = None,
    folds: int | str | None = None,
    clip: float | None = None,
    errors: str | None = None,
    refute: bool = False,
    draws: int | None = None,
    benchmark: str | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
) -> Result:
    """Estimates the effect of a setting that was not assigned at random."""
    with Call("causal effect") as call:
        _inputs(call, (data, *more), side_table)
        call.flags(treatment=treatment, outcome=outcome, adjust=adjust, dag=dag, method=method)
        call.flags(target=target, control=_level(control), treated=_level(treated))
        call.flags(categorical=categorical, by=by, cost=cost, cluster=cluster)
        call.flags(propensity=propensity, instrument=instrument, mediator=mediator, unit=unit)
        call.flags(time=time, learner=learner, folds=folds, clip=clip, errors=errors, draws=draws)
        call.flags(benchmark=benchmark, seed=seed, sheet=sheet, field=field)
        call.flags(categorical=categories(data))
        call.switches(continuous=continuous, lower_is_better=lower_is_better, refute=refute)
        return call.run(Result)


def uplift(
    data: Data,
    *more: Data,
    treatment: str,
    outcome: str,
    features: Names | None = None,
    method: Names | None = None,
    learner: str | None = None,
    control: Level = None,
    treated: Level = None,
    categorical: Names | None = None,
    score: str | None = None,
    propensity: float | str | None = None,
    clip: float | None = None,
    cluster: str | None = None,
    cost_per_row: float | None = None,
    lower_is_better: bool = False,
    segments: int | None = None,
    table: Place | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
) -> Result:
    """Finds who gains from a setting and who is harmed, and a rule for whom to give it."""
    with Call("causal uplift") as call:
        _inputs(call, (data, *more), side_table)
        call.flags(treatment=treatment, outcome=outcome, features=features, method=method)
        call.flags(learner=learner, control=_level(control), treated=_level(treated))
        call.flags(categorical=categorical, score=score, propensity=propensity, clip=clip)
        call.flags(cluster=cluster, cost_per_row=cost_per_row, segments=segments)
        call.flags(table=table, seed=seed)
        call.flags(sheet=sheet, field=field)
        call.flags(categorical=categories(data))
        call.switches(lower_is_better=lower_is_better)
        return call.run(Result)


def shap(
    data: Data,
    *more: Data,
    outcome: str | None = None,
    features: Names | None = None,
    categorical: Names | None = None,
    method: str | None = None,
    learner: str | None = None,
    trees: Place | None = None,
    background: str | None = None,
    rows: int | None = None,
    table: Place | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
) -> Result:
    """Says which columns a predictor of the outcome leans on, by Shapley values."""
    with Call("causal shap") as call:
        _inputs(call, (data, *more), side_table)
        call.flags(outcome=outcome, features=features, categorical=categorical, method=method)
        call.flags(learner=learner, trees=trees, background=background, rows=rows, table=table)
        call.flags(seed=seed, sheet=sheet, field=field)
        call.flags(categorical=categories(data))
        return call.run(Result)


def paths(
    data: Data,
    *more: Data,
    path: str | None = None,
    outcome: str | None = None,
    failures: str | None = None,
    value: str | None = None,
    separator: str | None = None,
    order: int | None = None,
    sheet: str | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
) -> Result:
    """Shares out successes among the steps of paths, or among an agent's tools."""
    with Call("causal paths") as call:
        _inputs(call, (data, *more), side_table)
        call.flags(path=path, outcome=outcome, failures=failures, value=value)
        call.flags(separator=separator, order=order, sheet=sheet, field=field)
        return call.run(Result)


def discover(
    data: Data,
    *more: Data,
    columns: Names | None = None,
    method: str | None = None,
    alpha: float | None = None,
    bootstrap: int | None = None,
    test: Names | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    field: Mapping[str, str] | None = None,
    side_table: Data | None = None,
) -> Result:
    """Suggests a causal graph, as hypotheses to test."""
    with Call("causal discover") as call:
        _inputs(call, (data, *more), side_table)
        call.flags(columns=columns, method=method, alpha=alpha, bootstrap=bootstrap, test=test)
        call.flags(seed=seed, sheet=sheet, field=field)
        return call.run(Result)
