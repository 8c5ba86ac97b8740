"""The manual's pages, and the command that they describe."""

import json
import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("TRACEWHY_BIN", ROOT / "target/debug/tracewhy"))
REFERENCE = ROOT / "docs/reference"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
IS_UPDATING = "TRACEWHY_UPDATE" in os.environ


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def declared() -> dict[str, Any]:
    """The schemas of the documents, and the declaration of the command line."""
    return json.loads(subprocess.check_output([BINARY.parent / "examples/schemas"]))


@cache
def helps(*words):
    """The help of a command and of all under it, by command."""
    text = subprocess.check_output(
        [BINARY, *words, "-h"], text=True, env=os.environ | {"COLUMNS": "100"}
    )
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.M | re.S)
    found = {" ".join(["tracewhy", *words]): text}
    for word in re.findall(r"^  (\w+)", listed[1], re.M) if listed else []:
        if word != "help":
            found |= helps(*words, word)
    return found


def flags(text):
    """Each flag in a help, with the name of its value."""
    options = text.split("\nExamples:\n")[0]
    return dict(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)(?: <(\S+)>)?", options, re.M))
