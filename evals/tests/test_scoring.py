"""The scorers, on answers whose scores are known."""

import pytest

from evals import evidence, speed
from evals.figure import Figure
from evals.lab import edge_f1
from evals.tool import ROOT, causes, tracewhy


def edges(*pairs):
    return [{"from": pair[0], "to": pair[1]} for pair in pairs]


def test_edge_f1_counts_directed_pairs():
    assert edge_f1(edges("ab", "bc"), edges("ab", "cb", "cd")) == pytest.approx(0.4)
    assert edge_f1(edges("ab"), []) == 0
    assert edge_f1([], []) == 1


def test_a_count_must_be_exact_and_a_quantile_near():
    claim = {"sql": "quantile_disc", "rows": [{"calls": 200, "ms": 100.0}]}
    assert evidence.agrees(claim, [{"calls": 200, "ms": 100.9}])
    assert not evidence.agrees(claim, [{"calls": 201, "ms": 100.0}])
    assert not evidence.agrees(claim, [{"calls": 200, "ms": 102.0}])
    assert not evidence.agrees(claim, [])


def test_a_figure_out_of_bounds_says_so():
    assert Figure("hits", 9, 10, at_least=0.9).holds
    assert str(Figure("hits", 8, 10, at_least=0.9)).endswith("80.0%  OUT OF BOUNDS")


def test_the_bundled_incident_passes_the_evidence_check():
    case = ROOT / "examples" / "incident"
    results = evidence.check_case(case, tracewhy("explain", case))
    assert len(results) >= 5 and all(results)


def test_the_benchmark_plants_a_delay_that_is_found(tmp_path):
    speed.generate(40_000, tmp_path)
    explanation = tracewhy("explain", tmp_path)
    assert causes(explanation) == [speed.SLOW_SERVICE]
    assert explanation["traffic"]["candidate"]["spans"] == 20_000
