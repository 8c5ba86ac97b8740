"""Checks that each claim about agent runs is what its query returns."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from evals.evidence import agrees
from evals.figure import Figure
from evals.tool import Json, each, tracewhy

Arguments = Sequence[str | Path]


def claims(node: object) -> Iterator[Json]:
    if isinstance(node, dict) and "sql" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from claims(child)


def results(inputs: Arguments, flags: Arguments = ()) -> list[bool]:
    """Runs all the queries as one, so that the inputs are read once."""
    found = list({it["sql"]: it for it in claims(tracewhy("explain", *inputs, *flags))}.values())
    columns = (f"(SELECT to_json(list(q))::VARCHAR FROM ({it['sql']}) q)" for it in found)
    query = f"SELECT unnest([{', '.join(columns)}]) AS returned"
    checked = []
    for claim, row in zip(found, tracewhy("sql", *inputs, "-c", query)["rows"], strict=True):
        checked.append(agrees(claim, json.loads(row["returned"] or "[]")))
        if not checked[-1]:
            print(f"  {inputs[-1]}: {claim['claim']} returned {row['returned']}")
    return checked


def check(name: str, cases: Sequence[Arguments]) -> Figure:
    checked = [result for case in each(results, cases) for result in case]
    return Figure(f"{name}: queries that return their figures", sum(checked), len(checked), 1.0)
