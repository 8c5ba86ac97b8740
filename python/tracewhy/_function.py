"""A Python function in the place of a command."""

import json
import threading
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from tracewhy._data import plain

_LOCK = threading.Lock()
_LOOP: list[Any] = []


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for it in code.co_consts:
        yield from _names(it) if isinstance(it, CodeType) else ()


def _parts(value: Any, home: str, seen: set[int]) -> Iterator[str]:
    """What its answers depend on, as far as that is fixed: code, and the text that code refers to.

    Numbers and lists outside it are left out, since a function that counts its calls changes them.
    """
    if id(value) in seen and not isinstance(value, str):
        return
    seen.add(id(value))
    inner: list[Any] = []
    if isinstance(value, str):
        yield value
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        for it in value.co_consts:
            yield (
                repr(sorted(map(repr, it)) if isinstance(it, frozenset) else it)
                if not isinstance(it, CodeType)
                else ""
            )
        inner = [it for it in value.co_consts if isinstance(it, CodeType)]
    elif isinstance(value, dict | tuple):
        inner = list(value.values() if isinstance(value, dict) else value)
    elif isinstance(value, type) and value.__module__ == home:
        inner = [it for name, it in vars(value).items() if callable(it) or "__" not in name]
    elif type(value).__module__ == home:
        inner = [type(value), *getattr(value, "__dict__", {}).values()]
    elif isinstance(value, partial):
        given = [*value.args, *value.keywords.values()]
        yield repr([it for it in given if isinstance(it, int | float)])
        inner = [value.func, *given]
    elif hasattr(value, "__wrapped__"):
        inner = [value.__wrapped__]
    elif isinstance(value, FunctionType) and value.__module__ == home:
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        yield repr([it for it in defaults if isinstance(it, int | float)])
        cells = [it.cell_contents for it in value.__closure__ or ()]
        named = [value.__globals__.get(it) for it in _names(value.__code__)]
        inner = [value.__code__, *defaults, *cells, *named]
    for it in inner:
        yield from _parts(it, home, seen)


def _identity(function: Callable[..., Any]) -> str:
    from hashlib import sha256

    inner = function.func if isinstance(function, partial) else function
    is_plain = isinstance(inner, FunctionType)
    owner = None if is_plain else getattr(inner, "__self__", inner)
    code = inner if is_plain else getattr(inner, "__func__", type(inner).__call__)
    held = [function, code, owner]
    home, seen = getattr(code, "__module__", ""), set[int]()
    parts = [
        getattr(code, "__qualname__", ""),
        *(part for it in held for part in _parts(it, home, seen)),
    ]
    return sha256(json.dumps(parts).encode()).hexdigest()


def _awaited(work: Coroutine[Any, Any, Any]) -> Any:
    """All run on one loop, since clients and semaphores belong to the first that uses them."""
    import asyncio

    with _LOCK:
        if not _LOOP:
            _LOOP.append(asyncio.new_event_loop())
            threading.Thread(target=_LOOP[0].run_forever, daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _LOOP[0]).result()


def wrapped(
    name: str, function: Callable[..., Any] | None
) -> tuple[str, Callable[[str], tuple[bool, str]]] | None:
    """Its identity, and a call from JSON to whether it succeeded and what it returned or raised."""
    if function is None:
        return None
    if not callable(function):
        raise TypeError(f"`{name}` must be a function, and is {type(function).__name__}")
    import inspect

    second = "settings" if name == "system" else "answer"
    try:
        inspect.signature(function).bind_partial(None, None)
    except TypeError:
        raise TypeError(f"`{name}` must take (task, {second})") from None

    def call(text: str) -> tuple[bool, str]:
        given = json.loads(text)
        try:
            result = function(given.pop("task"), given.pop(second), **given)
            if isinstance(result, Coroutine):
                result = _awaited(result)
            return True, json.dumps(plain(result))
        except Exception as error:
            return False, f"{type(error).__name__}: {error}"

    return _identity(function), call
