"""The result of `explain`."""

from typing import Any, Literal

from tracewhy._result import Json, Result


class Explanation(Result):
    """The result of `explain`."""

    verdict: Literal["worse", "better", "changed", "no_change", "inconclusive", "no_baseline"]
    summary: str
    root_causes: list[Json]
    suspects: list[Json]
    propagation: list[Json]
    setup_changes: list[Json]
    unchecked: list[Json]
    _is_gated = False

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"_is_gated": self._is_gated}

    @property
    def passed(self) -> bool:
        """With `gate`, whether the gate held. Without, whether the verdict is not `worse`."""
        return super().passed and (self._is_gated or self.verdict != "worse")
