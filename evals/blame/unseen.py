"""Kinds of fault that neither the signals nor their weights were designed on."""

import json
import re

from evals.blame.inject import Faults, Site


def _put(site: Site, result: str) -> bool:
    site.put(result=result)
    return result != site.call.result


def _lost_fields(site: Site) -> bool:
    """Each record loses half of its members, or a text half of its lines."""
    try:
        document = json.loads(site.call.result)
    except ValueError:
        lines = site.call.result.splitlines()
        return len(lines) > 3 and _put(site, "\n".join(lines[::2]))

    def halved(node: object) -> object:
        if isinstance(node, list):
            return [halved(item) for item in node]
        return dict(list(node.items())[::2]) if isinstance(node, dict) else node

    return halved(document) != document and _put(site, json.dumps(halved(document)))


def _placeholder(site: Site) -> bool:
    """A stub answers in the tool's place."""
    stubs = ("Request accepted; queued for processing.", '{"message": "Hello, world"}', "Sign in")
    return len(site.call.result) > 20 and _put(site, site.dice.choice(stubs))


def _other_unit(site: Site) -> bool:
    """Every amount is a hundred times as large."""
    amount = r"(?<![\w.:/-])\d{1,4}(\.\d+)?(?![\w:/-])"
    return _put(site, re.sub(amount, lambda it: f"{float(it[0]) * 100:.0f}", site.call.result))


def _swapped(site: Site) -> bool:
    """Two arguments have each other's values, and the call finds nothing."""
    call = site.call
    names = [name for name, value in call.arguments.items() if isinstance(value, str)][:2]
    values = [call.arguments[name] for name in names]
    if len(set(values)) < 2:
        return False
    site.put(arguments=call.arguments | dict(zip(names, values[::-1], strict=True)), result="[]")
    return True


UNSEEN = Faults(
    {"swapped arguments": _swapped},
    {"lost fields": _lost_fields, "placeholder": _placeholder, "other unit": _other_unit},
)
