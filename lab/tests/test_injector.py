"""How much of a stall is charged to a request."""

import pytest

from lab.runtime.injector import time_lost


@pytest.mark.parametrize(
    ("stalls", "waits", "lost"),
    [
        ([(12, 15)], [], 3),
        ([(0, 5), (25, 30)], [], 0),
        ([(8, 11), (19, 30)], [], 2),
        ([(12, 15)], [(11, 16)], 0),
        ([(12, 18)], [(11, 16)], 2),
        ([(10, 20)], [(14, 17), (11, 15), (12, 13)], 4),
    ],
    ids=["inside", "outside", "at the ends", "while waiting", "past a wait", "overlapping waits"],
)
def test_time_lost(stalls, waits, lost):
    assert time_lost(stalls, (10, 20), waits) == lost
