"""Writes the simulated tables of examples/causal. docs/guides/causal.md has their true effects."""

import csv
import random
from collections.abc import Callable

from evals.tool import ROOT

Row = dict[str, str | float]


def prompts(draw: random.Random) -> Row:
    """A random A/B test of a prompt that helps simple queries and harms the others."""
    scores = {"simple": (7.8, 0.7), "medium": (7.5, -0.3), "hard": (6.5, -0.7)}
    complexity = draw.choices(list(scores), [70, 20, 10])[0]
    is_new = draw.random() < 0.5
    base, effect = scores[complexity]
    return {
        "prompt": "v2" if is_new else "v1",
        "complexity": complexity,
        "length": draw.randint(20, 400),
        "score": round(draw.gauss(base + effect * is_new, 0.6), 1),
    }


def temperature(draw: random.Random) -> Row:
    """Logs in which support queries mostly get the low temperature, which adds 0.04."""
    is_support = draw.random() < 0.5
    is_low = draw.random() < (0.8 if is_support else 0.2)
    return {
        "temperature": 0.3 if is_low else 0.7,
        "query_type": "support" if is_support else "creative",
        "consistency": round(draw.gauss(0.69 + 0.15 * is_support + 0.04 * is_low, 0.04), 3),
    }


def settings(draw: random.Random) -> Row:
    """Five settings, of which hard queries get the new prompt and retries more often."""
    difficulty = draw.random()
    is_new, is_low = draw.random() < 0.25 + 0.5 * difficulty, draw.random() < 0.5
    retries = sum(draw.random() < 0.3 + 0.4 * difficulty for _ in range(3))
    tokens = draw.choice([512, 1024, 2048])
    score = 0.4 - 0.3 * difficulty + 0.09 * is_new + 0.06 * is_new * is_low
    score += (0, 0.1, 0.15, 0.155)[retries] + {512: 0, 1024: 0.07, 2048: 0.08}[tokens]
    return {
        "prompt": "v2" if is_new else "v1",
        "temperature": 0.3 if is_low else 0.7,
        "top_p": draw.choice([0.9, 1.0]),
        "max_tokens": tokens,
        "retries": retries,
        "difficulty": round(difficulty, 2),
        "score": round(draw.gauss(score, 0.05), 3),
        "cost": round((1 + retries) * (0.5 + tokens / 2048) * draw.uniform(0.9, 1.1), 2),
    }


def main() -> None:
    tables: list[tuple[Callable[[random.Random], Row], int]] = [
        (prompts, 1600),
        (temperature, 600),
        (settings, 1000),
    ]
    for table, count in tables:
        draw = random.Random(1)
        rows = [table(draw) for _ in range(count)]
        with (ROOT / f"examples/causal/{table.__name__}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    main()
