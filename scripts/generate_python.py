"""Writes the Python functions from the declarations of the commands. `scripts/manual` runs it.

A new flag or command needs no change here: a keyword's type and conversion follow from the kind of
its value. The tables hold only what a declaration cannot say, such as the order of positional
arguments in a released signature. The conversions are the methods of `tracewhy._call.Call`.
"""

import json
import keyword
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python/tracewhy"
NOTICE = "# Written by scripts/manual from the commands' declarations. Change those, not this file."
LINE_WIDTH = 100

# A command, or one of its arguments, as `crates/tracewhy/src/cli/parameters.rs` describes it.
Declared = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    """An argument of a function, and the statement that hands it to the command."""

    name: str
    annotation: str
    help: str
    statement: str = ""
    default: str | None = "None"

    def __str__(self) -> str:
        if self.default is None:
            return f"{self.name}: {self.annotation}"
        optional = " | None" if self.default == "None" and self.annotation != "object" else ""
        return f"{self.name}: {self.annotation}{optional} = {self.default}"


# The type of one value, by its kind, and by its name in the help where that allows more.
TYPES = {
    "integer": "int",
    "number": "float",
    "pair": "Mapping[str, str]",
    "size": "Size",
    "duration": "Duration",
    "time": "Time",
    "text": "str",
    "number PERCENT": "float | str",
    "pair NAME=AMOUNT": "Mapping[str, float | str]",
    "text CHANCE": "float | str",
    "text DAG": "Place",
    "text FOLDS": "int | str",
}
# A result has each of these formats as a method.
FORMATS = {"json", "html", "markdown", "junit"}
# The flags that `tracewhy.Llm` stands for, beside `--llm`.
LLM_FIELDS = {"model", "protocol", "key_env", "cache", "timeout"}
# The flags whose file may also be given as data in memory.
DATA_FLAGS = {"baseline", "side_table", "truth"}

# A server has no result to return.
COMMAND_ONLY = {"record"}
COMMAND_ONLY_FLAGS = {"blame": {"compare", "seed", "graphs", "print_prompt"}}
# `--graph` requires `--json`.
FIXED_FLAGS = {"blame": " --json"}
RESULTS = {"explain": "Explanation"}
RENAMED = {"as": "subject"}
INPUT_NAMES = {"workflow calibrate": "workflows", "workflow perturb": "workflows"}
# The flag that may follow the inputs without its keyword.
POSITIONAL_FLAG = {
    "experiment run": "output",
    "rca bench": "output",
    "rca curate": "output",
    "rca cut": "output",
    "rca grade": "truth",
    "rca investigate": "llm",
    "rca rules": "rules",
}

CLIENT = Argument("client", "object", "A Dask client, whose workers share the work")
SYSTEM = Argument(
    "system",
    "Callable[..., Any]",
    "`system(task, settings)`, in the place of the plan's command. It also gets `prompt` and "
    "`tools`, if the plan has them. It is called from several threads",
    'call.function("system", system)',
)
SCORER = Argument(
    "scorer",
    "Callable[..., Any]",
    "`scorer(task, answer)`, in the place of the plan's scorer",
    'call.function("scorer", scorer)',
)
PYTHON_ONLY = {
    "explain": [CLIENT],
    "experiment run": [SYSTEM, SCORER],
    "rca bench": [CLIENT],
    "rca curate": [CLIENT],
}

IMPORTS = """
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from tracewhy._call import Call, Duration, Level, Llm, Names, Size, Time
from tracewhy._data import Data, Place, categories
from tracewhy._explain import Explanation
from tracewhy._result import Result
"""
INIT = '''"""Finds where a failure started, and the verified path by which it spread.

Each function is a command, and each keyword one of its flags.

    >>> import tracewhy
    >>> result = tracewhy.explain("examples/agent/baseline", "examples/agent/candidate")
    >>> result.verdict, result.root_causes[0]["component"]
    ('worse', 'get_stock')
"""

from tracewhy import {modules}
from tracewhy._assertion import assert_no_regression
from tracewhy._call import Llm
from tracewhy._commands import {functions}
from tracewhy._errors import Error, InputError, RunError
from tracewhy._explain import Explanation
from tracewhy._native import VERSION
from tracewhy._result import Result

__version__ = VERSION
__all__ = {names}
'''
HANDWRITTEN = [
    "Error",
    "Explanation",
    "InputError",
    "Llm",
    "Result",
    "RunError",
    "assert_no_regression",
]


def identifier(name: str) -> str:
    name = RENAMED.get(name, name).replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) or name == "call" else name


def annotation(declared: Declared) -> str:
    kind = declared["kind"]
    one = TYPES.get(f"{kind} {declared['value_name']}", TYPES[kind])
    if declared["choices"]:
        # An editor offers the choices. The command also takes their aliases, in any case.
        one = f"Literal{json.dumps(declared['choices'])} | str"
    if not declared["is_repeated"] or kind == "pair":
        return one
    return "Names" if one == "str" else f"{one} | Sequence[{one}]"


def inputs(command: str, declared: Declared) -> list[Argument]:
    """The arguments that stand for a positional one."""
    value_name, about = declared["value_name"], declared["help"]
    name = identifier(declared["name"] if value_name == "DIR" else value_name.lower())
    name = INPUT_NAMES.get(command, name)
    if declared["is_trailing"]:
        return [Argument(name, "Sequence[str]", about, f'call.program("{name}", {name})', "()")]
    if declared["kind"] != "path":
        statement = f'call.positional("{name}", {name})'
        return [Argument(name, annotation(declared), about, statement, None)]
    if declared["is_repeated"] and value_name == "TABLE":
        return [
            Argument("data", "Data", about, "call.tables(data, *more)", None),
            Argument("*more", "Data", "Further tables", default=None),
        ]
    if declared["is_repeated"] and value_name == "INPUT":
        return [
            Argument("baseline", "Data", about, "call.sides(baseline, candidate)", None),
            Argument("candidate", "Data", "The second input, if there are two"),
        ]
    if declared["is_repeated"]:
        return [Argument(f"*{name}", "Data", about, f'call.inputs("{name}", {name})', None)]
    if value_name == "PLAN":
        about += ". A dict with its keys also serves, and its `tasks` may be a table"
        statement = "call.plan(plan, output, dry_run=dry_run)"
        return [Argument(name, "Place | Mapping[str, Any]", about, statement, None)]
    if value_name in ("DIR", "POOL"):
        return [Argument(name, "Place", about, f'call.add(call.path("{name}", {name}))', None)]
    return [Argument(name, "Data", about, f'call.add(call.file("{name}", {name}))', None)]


def option(declared: Declared) -> Argument:
    """The argument that stands for a flag."""
    flag, name, about = declared["name"], identifier(declared["name"]), declared["help"]
    if declared["default"] is not None:
        about += f" [default: {declared['default']}]"
    if declared["kind"] == "switch":
        return Argument(name, "bool", about, f'call.switch("{flag}", {name})', "False")
    if flag == "llm":
        return Argument(name, "Llm", about, "call.llm(llm)")
    if declared["kind"] == "path":
        method, types = ("data_option", "Data") if flag in DATA_FLAGS else ("path_option", "Place")
        types += " | Sequence[Place]" if declared["is_repeated"] else ""
    elif declared["value_name"] == "VALUE" and not declared["is_repeated"]:
        method, types = "level_option", "Level"
    else:
        method, types = "option", annotation(declared)
    statement = f'call.{method}("{flag}", {name})'
    if flag == "categorical":
        statement += f'; call.option("{flag}", categories(data))'
    return Argument(name, types, about, statement, None if declared["is_required"] else "None")


def arguments(command: str, declared: list[Declared]) -> tuple[list[Argument], list[Argument]]:
    """The positional arguments of a function, and those that need their keyword."""
    omitted = FORMATS | COMMAND_ONLY_FLAGS.get(command, set())
    if any(parameter["name"] == "llm" for parameter in declared):
        omitted |= LLM_FIELDS
    positional: list[Argument] = []
    flags: list[Argument] = []
    trailing: list[Argument] = []
    for parameter in declared:
        if parameter["flag"] is None:
            (trailing if parameter["is_trailing"] else positional).extend(
                inputs(command, parameter)
            )
        elif parameter["name"] not in omitted:
            flags.append(option(parameter))
    promoted = [flag for flag in flags if flag.name == POSITIONAL_FLAG.get(command)]
    named = [flag for flag in flags if flag not in promoted]
    return positional + promoted, named + trailing + PYTHON_ONLY.get(command, [])


def docstring(about: str, described: list[Argument]) -> str:
    def wrapped(text: str, first: int, further: int) -> str:
        text = text.replace("\\", "\\\\").replace('"""', "'''")
        wrapper = textwrap.TextWrapper(
            LINE_WIDTH - len('"""'), " " * first, " " * further, break_on_hyphens=False
        )
        return wrapper.fill(text)

    lines = [wrapped(f"{argument.name}: {argument.help}.", 8, 12) for argument in described]
    summary = wrapped(f"{about}.", 4, 4).lstrip()
    return "\n".join([f'"""{summary}', "", "    Args:", *lines, '    """'])


def function(command: str, declared: Declared) -> str:
    positional, named = arguments(command, declared["parameters"])
    every = positional + named
    is_starred = any(argument.name.startswith("*") for argument in positional)
    star = ["*"] if named and not is_starred else []
    signature = [*map(str, positional), *star, *map(str, named)]
    result = RESULTS.get(command, "Result")
    client = ", client" if CLIENT in named else ""
    return "\n".join(
        [
            f"def {identifier(declared['name'])}({', '.join(signature)},) -> {result}:",
            f"    {docstring(declared['about'], every)}",
            f'    with Call("{command}{FIXED_FLAGS.get(command, "")}"{client}) as call:',
            *(f"        {argument.statement}" for argument in every if argument.statement),
            f"        return call.run({result})",
        ]
    )


def functions(group: Declared, prefix: str = "") -> dict[str, str]:
    """One for each command of the group that has a JSON result."""
    return {
        identifier(command["name"]): function(prefix + command["name"], command)
        for command in group["commands"]
        if any(parameter["name"] == "json" for parameter in command["parameters"])
        and prefix + command["name"] not in COMMAND_ONLY
    }


def module(about: str, defined: dict[str, str]) -> str:
    return "\n".join(
        [f'"""{about}."""', IMPORTS, f"__all__ = {sorted(defined)}", *defined.values()]
    )


def sources(root: Declared) -> Iterator[tuple[str, str]]:
    groups = {identifier(group["name"]): group for group in root["commands"] if group["commands"]}
    for name, group in groups.items():
        yield name, module(group["about"], functions(group, f"{group['name']} "))
    top = functions(root)
    yield "_commands", module("The commands that belong to no group", top)
    names = sorted([*HANDWRITTEN, *groups, *top])
    yield "__init__", INIT.format(modules=", ".join(groups), functions=", ".join(top), names=names)


def tidied(path: Path, source: str) -> str:
    """Formatted, and without the imports that it does not use."""
    for step in (["check", "--fix-only", "--select", "F401,I"], ["format"]):
        words = [sys.executable, "-m", "ruff", *step, "--quiet", "--stdin-filename", str(path)]
        source = subprocess.check_output(words, input=source, text=True, cwd=ROOT)
    return source


def generated(root: Declared) -> dict[Path, str]:
    """The text of each generated file."""
    paths = {PACKAGE / f"{name}.py": source for name, source in sources(root)}
    return {path: tidied(path, f"{NOTICE}\n{source}") for path, source in paths.items()}


if __name__ == "__main__":
    for path, text in generated(json.load(sys.stdin)["command"]).items():
        path.write_text(text)
