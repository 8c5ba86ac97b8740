"""What customers ask for, and how a run is scored."""

import random
from dataclasses import dataclass

from lab.agent.desk import TOOLS, Desk, Record, invent


@dataclass(frozen=True)
class Recipe:
    request: str
    tools: tuple[str, ...]
    answer: str
    """The fact that the answer must give."""


RECIPES = {
    "refund": Recipe(
        "I am {email}. Please refund my {item}.",
        ("find_customer", "find_order", "approve_return", "issue_refund", "send_email"),
        "receipt",
    ),
    "tracking": Recipe(
        "I am {email}. When does my {item} arrive?",
        ("find_customer", "find_order", "track_parcel"),
        "arrives",
    ),
    "stock": Recipe(
        "I am {email}. How many of the {item} do you have?",
        ("search_catalog", "get_stock"),
        "on_hand",
    ),
    "exchange": Recipe(
        "I am {email}. My {item} came broken; send another.",
        ("find_customer", "find_order", "get_stock", "reserve_item", "create_shipment"),
        "shipment",
    ),
    "address": Recipe(
        "I am {email}. I have moved to {address}.",
        ("find_customer", "update_address", "send_email"),
        "ticket",
    ),
}


@dataclass(frozen=True)
class Task:
    name: str
    topic: str
    truth: Record
    slip: float
    """The chance that a sound agent makes a mistake in it."""

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.topic]

    @property
    def request(self) -> str:
        return self.recipe.request.format(**self.truth)

    @property
    def told(self) -> Record:
        return {k: v for k, v in self.truth.items() if f"{{{k}}}" in self.recipe.request}

    @property
    def expected_calls(self) -> list[dict[str, object]]:
        return [
            {"name": name, "arguments": {key: self.truth[key] for key in TOOLS[name].takes}}
            for name in self.recipe.tools
        ]

    def score(self, desk: Desk, answer: str) -> float:
        writes = {name for name in self.recipe.tools if TOOLS[name].writes}
        return float(desk.done == writes and self.truth[self.recipe.answer] in answer)


def tasks(count: int) -> list[Task]:
    """The same tasks on every call. A fifth are of each topic, and about a fifth are hard."""
    made = []
    for index in range(count):
        topic = list(RECIPES)[index % len(RECIPES)]
        name = f"{topic}-{index:03}"
        slip = 0.5 if random.Random(name).random() < 0.2 else 0.08
        made.append(Task(name, topic, invent(f"truth of {name}"), slip))
    return made
