"""The tools of a simulated support desk, and what they have done in one run."""

import random
from dataclasses import dataclass, field

Record = dict[str, str]

ITEMS = (
    "kettle",
    "desk lamp",
    "backpack",
    "headset",
    "rain jacket",
    "blender",
    "yoga mat",
    "drill",
)
WAREHOUSES = ("north", "south", "east", "west")
NO_MATCH = {"matches": "none"}


def invent(seed: str) -> Record:
    """All that is true of one customer and one order."""
    dice = random.Random(seed)

    def code(prefix: str) -> str:
        return f"{prefix}-{dice.randrange(10_000, 100_000)}"

    return {
        "email": f"{code('buyer')}@example.com",
        "item": dice.choice(ITEMS),
        "address": f"{dice.randrange(1, 400)} {dice.choice(('Mill', 'Park', 'Quay'))} Road",
        "tier": dice.choice(("basic", "plus")),
        "amount": f"{dice.uniform(10, 300):.2f}",
        "arrives": f"2030-{dice.randrange(1, 13):02}-{dice.randrange(1, 29):02}",
        "warehouse": dice.choice(WAREHOUSES),
        "on_hand": str(dice.randrange(100, 900)),
        **{
            name: code(name[:3].upper())
            for name in ("customer_id", "order_id", "parcel_id", "sku", "receipt", "shipment")
        },
        "ticket": code("TKT"),
    }


@dataclass(frozen=True)
class Tool:
    description: str
    takes: tuple[str, ...]
    gives: tuple[str, ...] = ()
    writes: bool = False
    after: str | None = None
    """It only takes effect after this tool has."""


TOOLS = {
    "find_customer": Tool("Finds a customer by email.", ("email",), ("customer_id", "tier")),
    "find_order": Tool(
        "Finds a customer's latest order of an item.",
        ("customer_id", "item"),
        ("order_id", "parcel_id", "sku", "amount"),
    ),
    "track_parcel": Tool("Says when a parcel arrives.", ("parcel_id",), ("arrives",)),
    "search_catalog": Tool("Finds an item in the catalog.", ("item",), ("sku",)),
    "get_stock": Tool("Says where an item is in stock.", ("sku",), ("warehouse", "on_hand")),
    "approve_return": Tool("Approves the return of an order.", ("order_id",), writes=True),
    "issue_refund": Tool(
        "Pays back an order.", ("order_id", "amount"), ("receipt",), True, "approve_return"
    ),
    "reserve_item": Tool("Sets an item aside.", ("sku", "warehouse"), writes=True),
    "create_shipment": Tool(
        "Ships a replacement.", ("order_id", "warehouse"), ("shipment",), True, "reserve_item"
    ),
    "update_address": Tool("Changes an address.", ("customer_id", "address"), ("ticket",), True),
    "send_email": Tool("Sends the customer a confirmation.", ("customer_id",), writes=True),
    "search_help": Tool("Searches the desk's handbook.", ("query",)),
    "web_search": Tool("Searches the web.", ("query",)),
}


@dataclass
class Desk:
    truth: Record
    done: set[str] = field(default_factory=set)
    """The writes that took effect."""

    def call(self, name: str, arguments: Record) -> Record:
        """A wrong argument finds nothing, and sets no error flag."""
        tool = TOOLS[name]
        if "query" in tool.takes:
            return {"snippet": f"General advice on {arguments['query']}."}
        if any(arguments.get(key) != self.truth[key] for key in tool.takes):
            return dict(NO_MATCH)
        if tool.after and tool.after not in self.done:
            return {"status": "on hold"}
        if tool.writes:
            self.done.add(name)
        return {"status": "ok"} | {key: self.truth[key] for key in tool.gives}
