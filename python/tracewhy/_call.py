"""From a function's arguments to a command's, and from its answer to a result.

The generated functions call one method of `Call` for each argument, by the kind of its value.
"""

import importlib.util
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tracewhy import _data, _native, _temporary
from tracewhy._errors import BAD_INPUT, Error, of_status
from tracewhy._explain import Explanation
from tracewhy._function import wrapped
from tracewhy._result import Result

Kind = TypeVar("Kind", bound=Result)
Names = str | Sequence[str]
Time = str | int | float | datetime
Duration = str | float | timedelta
Size = str | int
Level = str | float | bool


class Llm(NamedTuple):
    """An OpenAI-compatible or Anthropic endpoint. `key_env` names the variable with its key."""

    url: str
    model: str
    protocol: str | None = None
    key_env: str | None = None
    cache: _data.Place | None = None
    timeout: Duration | None = None


@cache
def find_duckdb() -> None:
    """The one that came with the wheel, which need not be on the PATH."""
    package = importlib.util.find_spec("duckdb_cli")
    if package and package.origin:
        program = Path(package.origin).with_name("duckdb.exe" if os.name == "nt" else "duckdb")
        if program.is_file():
            _native.bundle_duckdb(str(program))


def _word(name: str, value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1)}ms"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str) or (hasattr(value, "__float__") and not isinstance(value, bool)):
        return str(value)
    raise TypeError(f"`{name}` cannot be {type(value).__name__}")


def _words(name: str, value: object) -> list[str]:
    """One for each item of a list or a dict, and none for None."""
    if isinstance(value, Mapping):
        return [f"{key}={_word(name, item)}" for key, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_word(name, item) for item in value]
    return [] if value is None else [_word(name, value)]


def _several(value: object) -> Sequence[object]:
    """The items of a list of paths. Any other list is one input, such as the rows of a table."""
    items = value if isinstance(value, list | tuple) else []
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return items
    return [] if value is None else [value]


class Call:
    """A command being put together. With a Dask client, its paths are made absolute."""

    def __init__(self, command: str, client: object = None) -> None:
        self.words = command.split()
        self.trailing: list[str] = []
        self.client = client
        self.host: dict[str, Any] = {}
        self.folder: Path | None = None
        self.stack = ExitStack()

    def __enter__(self) -> "Call":
        self.stack.enter_context(_temporary.cleaned_up_on_stop())
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def path(self, name: str, value: object) -> str:
        path = _data.path_of(name, value)
        return path if self.client is None else str(Path(path).absolute())

    def file(self, name: str, value: object, *, as_records: bool = True) -> str:
        """A path, or the name of a temporary file that holds the value."""
        if isinstance(value, str | os.PathLike):
            return self.path(name, value)
        if self.client is not None:
            raise TypeError(f"with a client, `{name}` must be a path that its workers can read")
        with _temporary.reporting_a_full_disk(name):
            if self.folder is None:
                self.folder = self.stack.enter_context(_temporary.folder())
            return str(_data.write(name, value, self.folder, as_records=as_records))

    def add(self, *words: str) -> None:
        self.words += words

    def positional(self, name: str, value: object) -> None:
        self.trailing += _words(name, value)

    def program(self, name: str, words: Sequence[str]) -> None:
        if isinstance(words, str):
            raise TypeError(f"`{name}` must be a list of a program and its arguments")
        self.trailing += map(str, words)

    def inputs(self, name: str, values: Sequence[object], *, are_tables: bool = False) -> None:
        for number, value in enumerate(values, 1):
            numbered = f"{name}{number}" if len(values) > 1 else name
            as_records = not are_tables or _data.holds_runs(value)
            self.add(self.file(numbered, value, as_records=as_records))

    def tables(self, *tables: object) -> None:
        self.inputs("data", tables, are_tables=True)

    def sides(self, baseline: object, candidate: object) -> None:
        if candidate is None:
            self.add(self.file("data", baseline))
        else:
            self.add(self.file("baseline", baseline), self.file("candidate", candidate))

    def plan(self, plan: object, output: object, *, dry_run: bool) -> None:
        if output is None and not dry_run:
            raise TypeError(
                "`output`, the folder that keeps the trials, is needed unless `dry_run`"
            )
        if isinstance(plan, Mapping):
            tasks = {"tasks": self.file("tasks", plan["tasks"])} if "tasks" in plan else {}
            self.host["plan"] = json.dumps(_data.plain({**plan, **tasks}))
            self.add("plan")
        else:
            self.add(self.path("plan", plan))

    def function(self, name: str, function: Callable[..., Any] | None) -> None:
        self.host[name] = wrapped(name, function)

    def switch(self, name: str, value: bool) -> None:
        if value not in (True, False):
            raise TypeError(f"`{name}` must be True or False")
        if value:
            self.add(f"--{name.replace('_', '-')}")

    def option(self, name: str, value: object) -> None:
        self.add(*(f"--{name.replace('_', '-')}={word}" for word in _words(name, value)))

    def level_option(self, name: str, level: Level | None) -> None:
        self.option(name, None if level is None else str(level))

    def path_option(self, name: str, value: object) -> None:
        self.option(name, [self.path(name, item) for item in _several(value)])

    def data_option(self, name: str, value: object) -> None:
        self.option(name, [self.file(name, item) for item in _several(value)])

    def llm(self, llm: Llm | None) -> None:
        if llm is None:
            return
        if not isinstance(llm, Llm):
            raise TypeError(f"`llm` must be a tracewhy.Llm, and is {type(llm).__name__}")
        for name, value in llm._asdict().items():
            add = self.path_option if name == "cache" else self.option
            add("llm" if name == "url" else name, value)

    def run(self, kind: type[Kind]) -> Kind:
        import logging

        find_duckdb()
        scratch = f"{self.folder}{os.sep}" if self.folder else ""
        words = [*self.words, "--", *self.trailing]
        if self.client is not None:
            from tracewhy._dask import Workers

            self.host["workers"] = self.stack.enter_context(Workers(self.client, words))
        try:
            answer = _native.answer(words, **self.host)
        except Error as error:
            error.message = error.message.replace(scratch, "")
            raise
        if answer.status >= BAD_INPUT:
            errors = "\n".join(text for label, text in answer.notes if label == "error")
            raise of_status(answer.status, errors.replace(scratch, ""), None)
        result = kind(answer, scratch)
        if isinstance(result, Explanation):
            result._is_gated = "--gate" in self.words
        for warning in result.warnings:
            logging.getLogger("tracewhy").warning(
                "%s", ascii(warning)[1:-1] if not warning.isprintable() else warning
            )
        return result
