"""ALFRED's plans, each in the words of several people, with and without a structural edit."""

import itertools
import random
from collections.abc import Callable
from pathlib import Path

from evals.workflow.pairs import Pair, records

Edit = Callable[[list[str], random.Random], list[str]]


def unedited(steps: list[str], _: random.Random) -> list[str]:
    return steps


def dropped(steps: list[str], rng: random.Random) -> list[str]:
    at = rng.randrange(len(steps))
    return steps[:at] + steps[at + 1 :]


def merged(steps: list[str], rng: random.Random) -> list[str]:
    at = rng.randrange(len(steps) - 1)
    return [*steps[:at], f"{steps[at].rstrip('. ')} and {steps[at + 1]}", *steps[at + 2 :]]


def swapped(steps: list[str], rng: random.Random) -> list[str]:
    at = rng.randrange(len(steps) - 1)
    return [*steps[:at], steps[at + 1], steps[at], *steps[at + 2 :]]


def pairs(folder: Path, edit: Edit) -> list[Pair]:
    """Each person's wording against each later person's, edited."""
    rng = random.Random(0)
    plans = records(folder / "alfred/paraphrased_plans.jsonl")
    return [
        (one["steps"], edit(other["steps"], rng))
        for plan in plans
        if plan["aligned"]
        for one, other in itertools.combinations(plan["annotations"], 2)
    ]
