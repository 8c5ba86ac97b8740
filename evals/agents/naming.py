"""Scores explanations of planted faults."""

from collections.abc import Iterator
from dataclasses import dataclass

from evals.figure import Figure
from evals.tool import Json, causes

MOST_WRONG = 0.07


@dataclass(frozen=True)
class Planted:
    name: str
    kind: str
    places: set[str]
    """The right components. For a wrong tool, the one replaced and the one in its place."""
    explanation: Json

    @property
    def is_named(self) -> bool:
        return not self.places.isdisjoint(causes(self.explanation)[:1])

    @property
    def has_kind(self) -> bool:
        return self.is_named and self.explanation["root_causes"][0]["fault_kind"] == self.kind

    @property
    def is_misnamed(self) -> bool:
        return bool(causes(self.explanation)) and not self.is_named

    @property
    def is_suspected(self) -> bool:
        return any(it["component"] in self.places for it in self.explanation["suspects"][:1])


def figures(name: str, cases: list[Planted], at_least: float) -> Iterator[Figure]:
    total = len(cases)
    yield Figure(f"{name}: named first", sum(it.is_named for it in cases), total, at_least)
    yield Figure(f"{name}: with its kind", sum(it.has_kind for it in cases), total)
    yield Figure(f"{name}: first suspect", sum(it.is_suspected for it in cases), total)
    wrong = sum(it.is_misnamed for it in cases)
    yield Figure(f"{name}: another named first", wrong, total, at_most=MOST_WRONG)
