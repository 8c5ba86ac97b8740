# Written by scripts/manual from the commands' declarations. Change those, not this file.
"""Finds where a failure started, and the verified path by which it spread.

Each function is a command, and each keyword one of its flags.

    >>> import tracewhy
    >>> result = tracewhy.explain("examples/agent/baseline", "examples/agent/candidate")
    >>> result.verdict, result.root_causes[0]["component"]
    ('worse', 'get_stock')
"""

from tracewhy import causal, experiment, rca, workflow
from tracewhy._assertion import assert_no_regression
from tracewhy._call import Llm
from tracewhy._commands import blame, explain, sql
from tracewhy._errors import Error, InputError, RunError
from tracewhy._explain import Explanation
from tracewhy._native import VERSION
from tracewhy._result import Result

__version__ = VERSION
__all__ = [
    "Error",
    "Explanation",
    "InputError",
    "Llm",
    "Result",
    "RunError",
    "assert_no_regression",
    "blame",
    "causal",
    "experiment",
    "explain",
    "rca",
    "sql",
    "workflow",
]
