"""Whether sample traces of each format read with the calls and tokens that they hold."""

import json
from collections.abc import Iterator
from pathlib import Path

from evals.figure import Figure
from evals.tool import ROOT, each, tracewhy

COUNTS = ROOT / "evals/format_samples.json"
"""Counted by a separate program, which shares no code with the readers."""
QUERY = """
SELECT count(*) AS runs, sum(calls)::BIGINT AS calls, sum(input_tokens)::BIGINT AS input_tokens,
    sum(output_tokens)::BIGINT AS output_tokens
FROM runs
"""


def measure(data: Path) -> Iterator[Figure]:
    counts = json.loads(COUNTS.read_text())

    def is_right(name: str) -> bool:
        [row] = tracewhy("sql", data / "format-samples" / name, "-c", QUERY)["rows"]
        if row != counts[name]:
            print(f"  {name}: read {row}, counted {counts[name]}")
        return bool(row == counts[name])

    right = sum(each(is_right, counts))
    yield Figure("format samples with the right calls and tokens", right, len(counts), 1.0)
