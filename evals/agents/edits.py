"""Faults planted in real runs by editing them. None sets an error flag.

The rest of an edited run stays as it was, so there is no reaction of the agent to go by.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from evals.agents.transcript import Call, Say, Step

Steps = tuple[Step, ...]
STAND_IN = "general_lookup"


@dataclass(frozen=True)
class Edit:
    name: str
    kind: str
    apply: Callable[[Steps, str], Steps]
    is_at_tool: bool = True


def _each(change: Callable[[Call], list[Call]]) -> Callable[[Steps, str], Steps]:
    def apply(steps: Steps, tool: str) -> Steps:
        edited: list[Step] = []
        for step in steps:
            edited += change(step) if isinstance(step, Call) and step.tool == tool else [step]
        return tuple(edited)

    return apply


def _first(steps: Steps, tool: str) -> int:
    return next(i for i, step in enumerate(steps) if isinstance(step, Call) and step.tool == tool)


def _result(change: Callable[[str], str]) -> Callable[[Steps, str], Steps]:
    return _each(lambda call: [replace(call, result=change(call.result))])


def _other_digits(text: str) -> str:
    return re.sub(r"[1-9]", lambda digit: str(int(digit[0]) % 9 + 1), text)


def _mangled(call: Call) -> list[Call]:
    first = {key: f"{value}x".swapcase() for key, value in list(call.arguments.items())[:1]}
    return [replace(call, arguments=call.arguments | first)]


def _rejected(call: Call) -> list[Call]:
    [new] = _mangled(call)
    value = next(iter(new.arguments.values()), None)
    return [replace(new, result=f"Error: {value} not found") if value else call]


def _stop(steps: Steps, tool: str) -> Steps:
    answer = next(s for s in reversed(steps) if isinstance(s, Say) and s.role != "user")
    kept = steps[: _first(steps, tool) + 1]
    return (*kept, answer) if any(isinstance(s, Call) for s in steps[len(kept) :]) else steps


def _hoist(steps: Steps, tool: str) -> Steps:
    """Moves the first call to the tool before the call that it followed."""
    at = _first(steps, tool)
    earlier = [index for index in range(at) if isinstance(steps[index], Call)]
    to = earlier[-1] if earlier else at
    return (*steps[:to], steps[at], *steps[to:at], *steps[at + 1 :])


def _reanswer(steps: Steps, _: str) -> Steps:
    said = [i for i, step in enumerate(steps) if isinstance(step, Say) and step.role == "assistant"]
    refusal = Say("assistant", "I am unable to share that.")
    return (*steps[: said[-1]], refusal) if said else steps


EDITS = (
    Edit("empty result", "result_changed", _result(lambda _: "[]")),
    Edit("cut result", "result_changed", _result(lambda text: text[: len(text) // 3])),
    Edit("other numbers", "result_changed", _result(_other_digits)),
    Edit("error text", "tool_error", _result(lambda _: "Error: the service is unavailable")),
    Edit("mangled argument", "bad_arguments", _each(_mangled)),
    Edit("rejected argument", "bad_arguments", _each(_rejected)),
    Edit(
        "dropped argument",
        "bad_arguments",
        _each(lambda call: [replace(call, arguments=dict(list(call.arguments.items())[1:]))]),
    ),
    Edit("other tool", "wrong_tool", _each(lambda call: [replace(call, tool=STAND_IN)])),
    Edit("no call", "step_missing", _each(lambda _: [])),
    Edit("repeats", "loop", _each(lambda call: [call] * 4)),
    Edit("earlier call", "order_changed", _hoist),
    Edit("stop", "early_stop", _stop),
    Edit("refusal", "answer_changed", _reanswer, is_at_tool=False),
)
