"""False alarms between repeats of one agent."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evals.figure import Figure
from evals.tool import Json, each, tracewhy

SPLITS = 400
MOST_ALARMS = 0.05


def measure(name: str, by_task: list[list[str]]) -> Iterator[Figure]:
    """Deals each task's runs, given as lines, at random: one a side, and as often two."""

    def split(seed: int) -> Json:
        dice, repeats = random.Random(seed), 1 + seed % 2
        dealt = [dice.sample(runs, 2 * repeats) for runs in by_task]
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{side}.jsonl") for side in range(2)]
            for side, path in enumerate(paths):
                path.write_text("".join(line for runs in dealt for line in runs[side::2]))
            return tracewhy("explain", *paths)

    explained = each(split, range(SPLITS))

    def figure(what: str, hits: int, at_most: float = MOST_ALARMS) -> Figure:
        return Figure(f"{name}, A/A: {what}", hits, SPLITS, at_most=at_most)

    verdicts = [explanation["verdict"] for explanation in explained]
    yield figure("worse or better", verdicts.count("worse") + verdicts.count("better"))
    yield figure("a root cause", sum(bool(it["root_causes"]) for it in explained))
    yield figure("changed", verdicts.count("changed"))
    yield figure("inconclusive", verdicts.count("inconclusive"), at_most=0.15)
