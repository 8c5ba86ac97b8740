"""A measured figure, and the bounds within which it must stay."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    hits: float
    total: int
    at_least: float = 0.0
    at_most: float = 1.0

    @property
    def share(self) -> float:
        return self.hits / max(self.total, 1)

    @property
    def holds(self) -> bool:
        return self.at_least <= self.share <= self.at_most

    def __str__(self) -> str:
        count = (
            f"{self.hits} of {self.total}" if isinstance(self.hits, int) else f"{self.total} cases"
        )
        return (
            f"{self.name:<62}{count:>14}{self.share:>8.1%}{'' if self.holds else '  OUT OF BOUNDS'}"
        )
