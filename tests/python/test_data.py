"""Runs and tables that are in memory."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tracewhy

TABLES = {
    "list": list,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.Table.from_pylist,
}


def runs(failing):
    def messages(task):
        answer = "I cannot." if task < failing else "Done."
        return [
            {"role": "user", "content": f"Task {task}"},
            {"role": "assistant", "content": answer},
        ]

    return [
        {"task_id": it, "score": float(it >= failing), "messages": messages(it)} for it in range(30)
    ]


def spans(side):
    def span(trace, service, parent):
        delay = 50 * side
        return {
            "trace_id": f"{1000 * side + trace + 1:032x}",
            "span_id": f"{parent + 1:016x}",
            "parent_span_id": f"{parent:016x}" if parent else "",
            "service_name": service,
            "span_name": "GET /",
            "start_time_unix_nano": (1_700_000_000 + 100 * side + trace) * 10**9 + parent * 10**6,
            "duration_ms": 20 - 5 * parent + delay + trace % 3,
        }

    return [span(trace, *it) for trace in range(100) for it in [("web", 0), ("store", 1)]]


@pytest.mark.parametrize("kind", TABLES)
def test_runs_in_memory_give_what_their_files_give(kind, printed):
    sides = {"baseline": runs(0), "candidate": runs(12)}
    for name, records in sides.items():
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    result = tracewhy.explain(*map(TABLES[kind], sides.values()))
    assert result.verdict == "worse"
    assert result.to_dict() == printed("explain baseline.jsonl candidate.jsonl")


@pytest.mark.parametrize("kind", TABLES)
def test_so_do_spans(kind, printed):
    for side in range(2):
        pd.DataFrame(spans(side)).to_csv(f"{side}.csv", index=False)
    result = tracewhy.explain(*(TABLES[kind](spans(side)) for side in range(2)))
    assert result.root_causes[0]["component"] == "store"
    # A warning names the file.
    assert result.to_dict() | {"warnings": []} == printed("explain 0.csv 1.csv") | {"warnings": []}


def test_an_index_is_a_column_and_a_missing_score_stays_missing():
    frame = pd.DataFrame(runs(3)).set_index("task_id").astype({"score": "Float64"})
    frame.loc[5, "score"] = pd.NA
    query = "SELECT count(DISTINCT task) AS tasks, count(score) AS scored FROM runs"
    assert tracewhy.sql(frame, query=query).rows == [{"tasks": 30, "scored": 29}]


@pytest.mark.parametrize("kind", TABLES)
def test_so_does_a_table_for_an_effect(kind, printed):
    rows = pl.read_csv("causal/prompts.csv").to_dicts()
    result = tracewhy.causal.effect(
        TABLES[kind](rows), treatment="prompt", outcome="score", adjust="length"
    )
    line = "causal effect causal/prompts.csv --treatment prompt --outcome score --adjust length"
    assert result.to_dict() == printed(line)


def test_numbered_categories_stay_categories():
    frame = pd.read_csv("causal/prompts.csv").assign(code=lambda it: it["length"] % 7)
    asked = {"treatment": "prompt", "outcome": "score", "adjust": "code", "method": "ols"}
    named = tracewhy.causal.effect(frame, **asked, categorical="code").estimate
    assert tracewhy.causal.effect(frame.astype({"code": "category"}), **asked).estimate == named
    assert tracewhy.causal.effect(frame, **asked).estimate != named


def test_side_tables_are_rows_or_a_list_of_paths() -> None:
    columns = {"team": "red", "region": "north"}
    for name, value in columns.items():
        pd.DataFrame({"task_id": range(30), name: value}).to_csv(f"{name}.csv", index=False)
    rows = [{"task_id": task} | columns for task in range(30)]
    in_files, in_memory = (
        tracewhy.explain(runs(0), runs(12), side_table=table, by=list(columns)).groups
        for table in (["team.csv", Path("region.csv")], rows)
    )
    assert in_files and in_files == in_memory
