"""The faults that can be planted, and which tasks they touch."""

import random
from dataclasses import dataclass

from lab.agent.desk import TOOLS
from lab.agent.tasks import RECIPES, Task
from lab.errors import UsageError

_USED = sorted({name for recipe in RECIPES.values() for name in recipe.tools})
_NOT_LAST = sorted(set(_USED) - {recipe.tools[-1] for recipe in RECIPES.values()})

TARGETS: dict[str, list[str]] = {
    "wrong_tool": _USED,
    "bad_arguments": _USED,
    "tool_error": _USED,
    "result_changed": [name for name in _USED if TOOLS[name].gives],
    "step_missing": _NOT_LAST,
    "loop": _USED,
    "order_changed": [name for name in _USED if TOOLS[name].after],
    "early_stop": _NOT_LAST,
    "limit_reached": [],
    "answer_changed": [],
}
"""For each kind, the tools at which it does harm. A kind with none is the agent's own."""


@dataclass(frozen=True)
class Fault:
    kind: str
    tool: str | None = None
    share: float = 1.0
    """Of the tasks that use the tool."""

    def __post_init__(self) -> None:
        targets = TARGETS[self.kind]
        is_valid = self.tool in targets if targets else self.tool is None
        if not is_valid:
            raise UsageError(f"{self.kind} takes as --tool: {', '.join(targets) or 'none'}")
        if not 0 < self.share <= 1:
            raise UsageError("--share must be above 0, and at most 1")

    def touched(self, tasks: list[Task]) -> set[str]:
        names = [task.name for task in tasks if self.tool in (None, *task.recipe.tools)]
        dice = random.Random(f"{self.kind} {self.tool}")
        return set(dice.sample(names, round(self.share * len(names))))
