"""The Python functions are those that the declarations of this build give."""

import inspect
from pathlib import Path
from typing import Any

import pytest
import tracewhy
from tracewhy._call import Call

from scripts.generate_python import NOTICE, PACKAGE, generated

from .pages import declared

RELEASED = Path(__file__).with_name("released_signatures.txt")


def test_the_generated_files_have_not_drifted() -> None:
    files = generated(declared()["command"])
    assert {path for path in PACKAGE.glob("*.py") if NOTICE in path.read_text()} == set(files)
    for path, text in files.items():
        assert path.read_text() == text, "run scripts/manual"


@pytest.mark.parametrize("line", RELEASED.read_text().splitlines(), ids=lambda line: line[:20])
def test_a_released_signature_still_holds(line: str) -> None:
    name, _, rest = line.partition("(")
    released = inspect.signature(eval(f"lambda {rest.removesuffix(')')}: None")).parameters
    present = inspect.signature(eval(name, vars(tracewhy))).parameters
    for position, old in enumerate(released.values()):
        assert present[old.name].replace(annotation=old.empty) == old
        assert old.kind == old.KEYWORD_ONLY or list(present)[position] == old.name
    assert all(new.default is not new.empty for new in present.values() if new.name not in released)


def parameter(name: str, kind: str, **more: object) -> dict[str, Any]:
    plain = {"flag": f"--{name}", "help": "New", "choices": [], "default": None}
    switches = dict.fromkeys(["is_repeated", "is_required", "is_trailing"], False)
    return {"name": name, "kind": kind, "value_name": name.upper()} | plain | switches | more


def test_a_new_command_becomes_a_function(monkeypatch: pytest.MonkeyPatch) -> None:
    parameters = [
        parameter("source", "text", flag=None, is_repeated=True),
        parameter("from", "integer", default="0"),
        parameter("notes", "path", is_repeated=True),
        parameter("dry_run", "switch"),
        parameter("json", "switch"),
    ]
    command = {"name": "fetch", "about": "Fetch", "parameters": parameters, "commands": []}
    root = declared()["command"]
    files = generated(root | {"commands": [*root["commands"], command]})
    assert '"fetch"' in files[PACKAGE / "__init__.py"]
    module: dict[str, Any] = {}
    exec(files[PACKAGE / "_commands.py"], module)
    monkeypatch.setattr(Call, "run", lambda call, _: (" ".join(call.words), call.trailing))
    assert module["fetch"](["a", "-b"], from_=3, notes=["x", Path("y")], dry_run=True) == (
        "fetch --from=3 --notes=x --notes=y --dry-run",
        ["a", "-b"],
    )
    assert "from_: New [default: 0]." in module["fetch"].__doc__
