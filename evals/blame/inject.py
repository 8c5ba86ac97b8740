"""A quiet fault put into a passing run, with louder errors after it."""

import json
import random
import re
import string
from collections.abc import Callable
from dataclasses import dataclass, replace

from evals.agents.transcript import Call, Say, Step, Transcript

ID = re.compile(r"(?<![\w-])(?=[\w.@]*\d)(?=[\w.@]*[A-Za-z_]|\d{5})\w[\w.@]{2,}\w(?![\w-])")
LOUD = (
    "Error: 500 Internal Server Error",
    "Traceback (most recent call last):\n  KeyError: 'result'\nFATAL: request aborted",
    "ERROR: the operation failed; the state is inconsistent",
    '{"error": "precondition failed", "code": 412}',
)


@dataclass(frozen=True)
class Injected:
    run: Transcript
    kind: str
    step: int
    """The position of the edited message."""


@dataclass
class Site:
    """A call of a run, with later calls after it."""

    steps: list[Step]
    at: int
    call: Call
    dice: random.Random

    def later(self) -> list[tuple[int, Call]]:
        return [(i, s) for i, s in enumerate(self.steps) if i > self.at and isinstance(s, Call)]

    def put(self, **changes: object) -> None:
        self.steps[self.at] = replace(self.call, **changes)  # type: ignore[arg-type]

    def altered(self, value: str) -> str:
        """With one or two characters changed for others of their sort."""
        letters = list(value)
        places = [i for i, letter in enumerate(letters) if letter.isalnum()]
        for place in self.dice.sample(places[len(places) // 2 :], self.dice.randint(1, 2)):
            sorts = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
            sort = next((it for it in sorts if letters[place] in it), "xy")
            letters[place] = self.dice.choice(sort.replace(letters[place], ""))
        return "".join(letters)

    def passed_on(self) -> list[str]:
        """The ids that the result is the first to give, and that a later call passes."""
        before = str(self.steps[: self.at]) + json.dumps(self.call.arguments)
        after = " ".join(json.dumps(call.arguments) for _, call in self.later())
        given = dict.fromkeys(ID.findall(self.call.result))
        return [value for value in given if value not in before and f'"{value}"' in after]


@dataclass(frozen=True)
class Faults:
    """By name. Each edits a site, and says whether it could."""

    of_arguments: dict[str, Callable[[Site], bool]]
    of_results: dict[str, Callable[[Site], bool]]

    @property
    def all(self) -> dict[str, Callable[[Site], bool]]:
        return self.of_arguments | self.of_results


def _argument(site: Site, change: Callable[[str], str], is_id: bool) -> bool:
    texts = {k: v for k, v in site.call.arguments.items() if isinstance(v, str) and 3 < len(v) < 40}
    keys = [
        key for key, value in texts.items() if bool(ID.fullmatch(value) or "@" in value) == is_id
    ]
    if not keys:
        return False
    key = site.dice.choice(keys)
    value = change(texts[key])
    result = site.dice.choice((site.call.result, "[]", f"Error: {value} not found"))
    site.put(arguments=site.call.arguments | {key: value}, result=result)
    return True


def _invented(site: Site) -> bool:
    alphabet = string.ascii_uppercase + string.digits
    return _argument(site, lambda _: "".join(site.dice.choices(alphabet, k=7)) + "7", is_id=True)


def _result(site: Site, *results: str) -> bool:
    site.put(result=site.dice.choice(results))
    return len(site.call.result) > 20


def _wrong_id(site: Site, is_used: bool) -> bool:
    if not (values := site.passed_on()):
        return False
    old = site.dice.choice(values)
    new = site.altered(old)
    site.put(result=site.call.result.replace(old, new))
    for index, step in enumerate(site.steps):
        if is_used and index > site.at and isinstance(step, Say):
            site.steps[index] = replace(step, text=step.text.replace(old, new))
        elif is_used and index > site.at and isinstance(step, Call):
            arguments = json.loads(json.dumps(step.arguments).replace(old, new))
            if arguments != step.arguments:
                site.steps[index] = Call(step.tool, arguments, f"Error: {new} does not exist")
    return True


def _dropped(site: Site) -> bool:
    if not (names := list(site.call.arguments)):
        return False
    name = site.dice.choice(names)
    kept = {key: value for key, value in site.call.arguments.items() if key != name}
    site.put(arguments=kept, result=f"TypeError: missing 1 required argument: '{name}'")
    return True


def _unknown_tool(site: Site) -> bool:
    name = f"{site.call.tool}_v2"
    site.put(tool=name, result=f"Error: unknown tool {name}")
    return True


def _stale(site: Site) -> bool:
    """The result of another call of the run."""
    others = [it.result for it in site.steps if isinstance(it, Call) and len(it.result) > 20]
    others = [result for result in others if result != site.call.result]
    return bool(others) and _result(site, *others)


def _other_number(site: Site) -> bool:
    numbers = re.findall(r"(?<![\w.-])\d{2,4}(?![\w:-])", site.call.result)
    if not numbers:
        return False
    old = site.dice.choice(numbers)
    return _result(site, re.sub(rf"\b{old}\b", str(int(old) + 7), site.call.result))


ARGUMENT_FAULTS: dict[str, Callable[[Site], bool]] = {
    "altered id": lambda site: _argument(site, site.altered, is_id=True),
    "invented id": _invented,
    "altered value": lambda site: _argument(site, site.altered, is_id=False),
    "dropped argument": _dropped,
    "unknown tool": _unknown_tool,
}
RESULT_FAULTS: dict[str, Callable[[Site], bool]] = {
    "empty result": lambda site: _result(
        site, "", "[]", "{}", "null", '{"results": [], "count": 0}'
    ),
    "quiet error": lambda site: _result(
        site, "Error: timed out", "The service is unavailable.", "<h1>502 Bad Gateway</h1>"
    ),
    "cut result": lambda site: _result(site, site.call.result[: len(site.call.result) // 4]),
    "stale result": _stale,
    "changed number": _other_number,
    "wrong id, used": lambda site: _wrong_id(site, is_used=True),
    "wrong id, not used": lambda site: _wrong_id(site, is_used=False),
}
FAULTS = Faults(ARGUMENT_FAULTS, RESULT_FAULTS)


def _louder(site: Site) -> None:
    """All later calls fail, or the last few do, or the last is tried again and again."""
    later, dice = site.later(), site.dice
    manner = dice.choice(("all", "last", "retries"))
    for index, call in later if manner == "all" else later[-2:]:
        if not call.result.startswith("Error"):
            site.steps[index] = replace(call, result=dice.choice(LOUD))
    if manner == "retries":
        last = later[-1][0]
        site.steps[last:] = [site.steps[last]] * dice.randint(2, 4)
    site.steps.append(Say("assistant", "Sorry, I ran into errors and could not finish."))


def inject(run: Transcript, faults: Faults, kind: str, seed: int) -> Injected | None:
    """None if the run has no place for this kind of fault."""
    dice = random.Random(f"{run.task} {run.trial} {kind} {seed}")
    calls = [(index, step) for index, step in enumerate(run.steps) if isinstance(step, Call)][:-1]
    for at, call in dice.sample(calls, len(calls)):
        site = Site(list(run.steps), at, call, dice)
        is_sound = not call.result.startswith("Error")
        if is_sound and faults.all[kind](site):
            _louder(site)
            position = sum(2 if isinstance(step, Call) else 1 for step in site.steps[:at])
            failed = replace(run, steps=tuple(site.steps), score=0)
            return Injected(failed, kind, position + (kind in faults.of_results))
    return None
