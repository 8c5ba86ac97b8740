"""From a function's arguments to a command's, and from its answer to a result."""

import importlib.util
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tracewhy import _data, _native, _temporary
from tracewhy._errors import BAD_INPUT, Error, of_status
from tracewhy._result import Result

Kind = TypeVar("Kind", bound=Result)
Names = str | Sequence[str]
Time = str | int | float | datetime
Duration = str | float | timedelta
Size = str | int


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


class Call:
    """A command being put together. With a Dask client, its paths are made absolute."""

    def __init__(self, command: str, client: object = None) -> None:
        self.words = command.split()
        self.client = client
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

    def maybe_path(self, name: str, value: object) -> str | None:
        return None if value is None else self.path(name, value)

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

    def maybe_file(self, name: str, value: object) -> str | None:
        return None if value is None else self.file(name, value)

    def add(self, *words: str | None) -> None:
        self.words += [it for it in words if it is not None]

    def switches(self, **values: bool) -> None:
        for name, value in values.items():
            if value not in (True, False):
                raise TypeError(f"`{name}` must be True or False")
            self.add(f"--{name.replace('_', '-')}" if value else None)

    def flags(self, **values: object) -> None:
        for name, value in values.items():
            if isinstance(value, Mapping):
                value = [f"{key}={_word(name, it)}" for key, it in value.items()]
            is_many = hasattr(value, "__iter__") and not isinstance(value, str | bytes)
            for it in value if is_many else [] if value is None else [value]:  # type: ignore[attr-defined]
                self.add(f"--{name.replace('_', '-')}={_word(name, it)}")

    def llm(self, llm: Llm | None) -> None:
        if llm is not None:
            if not isinstance(llm, Llm):
                raise TypeError(f"`llm` must be a tracewhy.Llm, and is {type(llm).__name__}")
            self.flags(llm=llm.url, model=llm.model, protocol=llm.protocol, key_env=llm.key_env)
            self.flags(cache=self.maybe_path("cache", llm.cache), timeout=llm.timeout)

    def run(self, kind: type[Kind], **host: Any) -> Kind:
        import logging

        find_duckdb()
        scratch = f"{self.folder}{os.sep}" if self.folder else ""
        if self.client is not None:
            from tracewhy._dask import Workers

            host["workers"] = self.stack.enter_context(Workers(self.client, self.words))
        try:
            answer = _native.answer(self.words, **host)
        except Error as error:
            error.message = error.message.replace(scratch, "")
            raise
        if answer.status >= BAD_INPUT:
            errors = "\n".join(text for label, text in answer.notes if label == "error")
            raise of_status(answer.status, errors.replace(scratch, ""), None)
        result = kind(answer, scratch)
        for warning in result.warnings:
            logging.getLogger("tracewhy").warning(
                "%s", ascii(warning)[1:-1] if not warning.isprintable() else warning
            )
        return result
