"""A scripted agent that refunds orders in euros. No LLM is involved.

Run as a program, it is the system of `plan.toml`.
"""

import json
import random
import sys
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Caller = Callable[[str, Json, Json], Json]
"""Is given a tool's name, its arguments and its result, and passes the result on."""

LIVE_RATES = {"EUR": 1.0, "GBP": 1.19, "SEK": 0.087, "USD": 0.92}
CACHED_RATES = LIVE_RATES | {"GBP": 1.14, "USD": 0.97}
SLIPS = 0.1


def solve(task: Json, settings: Json, trial: int, call: Caller) -> str:
    rates = CACHED_RATES if settings["rates"] == "cached" else LIVE_RATES
    found = {"total": task["total"], "currency": task["currency"]}
    order = call("find_order", {"order": task["order"]}, found)
    currency = order["currency"]
    rate = call("get_rate", {"currency": currency}, {"rate": rates[currency]})["rate"]
    if random.Random(f"{task['id']} {settings} {trial}").random() < SLIPS:
        return "I will ask a colleague about this."
    amount = f"{order['total'] * rate:.2f}"
    asked = {"order": task["order"], "rate": rate}
    refunded = call("refund", asked, {"euros": amount})["euros"]
    greeting = "Thank you for your patience. " if settings["tone"] == "warm" else ""
    return f"{greeting}I have refunded {refunded} euros."


if __name__ == "__main__":
    given = json.load(sys.stdin)
    print(solve(given["task"], given["settings"], 0, lambda _name, _arguments, result: result))
