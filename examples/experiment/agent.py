"""A simulated agent. Retries help only with JSON, and its examples cost tokens for nothing."""

import json
import random
import sys

given = json.load(sys.stdin)
task, settings = given["task"], given["settings"]
chance = 0.45
if settings["format"] == "json":
    chance += 0.5 if settings["retries"] else 0.1
is_right = random.Random(json.dumps(given)).random() < chance
tokens = (200 + 150 * settings["examples"]) * (1 + settings["retries"] / 4)
answer = task["expected"] if is_right else "I do not know."
print(json.dumps({"answer": answer, "usage": {"input_tokens": int(tokens), "output_tokens": 10}}))
