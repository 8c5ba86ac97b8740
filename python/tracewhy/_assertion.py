"""The gate of `explain`, as an assertion for tests."""

from typing import Any

from tracewhy._commands import explain
from tracewhy._data import Data
from tracewhy._explain import Explanation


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
