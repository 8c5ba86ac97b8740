"""What the model would decide: a recipe, followed with noise, slips and a planted fault."""

import random
from collections.abc import Generator
from dataclasses import dataclass, field

from lab.agent.desk import TOOLS, Record, invent
from lab.agent.faults import Fault
from lab.agent.tasks import Task

Call = tuple[str, Record]
Moves = Generator[Call, Record | None, str]
"""Yields calls, is sent their results (`None` for a failure), and returns the answer."""

DETOUR = 0.08
"""The chance of a look in the handbook before a step."""
DOUBLE_CHECK = 0.05
SLIPS = ("wrong_tool", "bad_arguments", "step_missing", "early_stop", "answer_changed")
OPENINGS = ("All done.", "Thanks for waiting.", "Here you go.", "That is sorted.")


@dataclass
class Script:
    task: Task
    dice: random.Random
    fault: Fault | None
    known: Record = field(default_factory=dict)
    mistakes: set[tuple[str, str | None]] = field(default_factory=set)

    def play(self) -> Moves:
        self.known = self.task.told
        steps = list(self.task.recipe.tools)
        if self.fault:
            self.mistakes.add((self.fault.kind, self.fault.tool))
        if self.dice.random() < self.task.slip:
            kind = self.dice.choice(SLIPS)
            self.mistakes.add((kind, None if kind == "answer_changed" else self.dice.choice(steps)))
        for index, name in enumerate(steps):
            if ("order_changed", name) in self.mistakes:
                steps[index - 1 : index + 1] = name, steps[index - 1]
        for name in steps:
            if self.dice.random() < DETOUR:
                yield "search_help", {"query": self.dice.choice((self.task.topic, "the policy"))}
            yield from self._step(name)
            if ("early_stop", name) in self.mistakes:
                break
        return self._answer()

    def _step(self, name: str) -> Generator[Call, Record | None, None]:
        if ("step_missing", name) in self.mistakes:
            return
        if ("wrong_tool", name) in self.mistakes:
            yield "web_search", {"query": self.task.topic}
            return
        guesses = invent(str(self.dice.random()))
        arguments = {key: self.known.get(key, guesses[key]) for key in TOOLS[name].takes}
        if ("bad_arguments", name) in self.mistakes:
            first = TOOLS[name].takes[0]
            arguments[first] = f"#{arguments[first]}"
        result = (yield name, arguments) or (yield name, arguments)
        while ("loop", name) in self.mistakes:
            yield name, arguments
        if not TOOLS[name].writes and self.dice.random() < DOUBLE_CHECK:
            yield name, arguments
        self.known |= result or {}

    def _answer(self) -> str:
        key, opening = self.task.recipe.answer, self.dice.choice(OPENINGS)
        if key not in self.known:
            return self.dice.choice(("Sorry, I could not do that.", "I could not find that."))
        if ("answer_changed", None) in self.mistakes:
            return f"{opening} You will find the details in your account."
        return f"{opening} For your {self.task.topic} request: {self.known[key]}."
