"""Temporary files, and removing them when the process is told to end."""

import atexit
import errno
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracewhy import _native
from tracewhy._errors import RunError

# Ctrl-C is an exception in Python, unless the program has asked for the system's default.
STOPPING = [getattr(signal, it) for it in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, it)]

# Each folder with the process that made it, since a fork must leave its parent's files alone.
_folders: dict[str, int] = {}


@atexit.register
def _remove_all() -> None:
    for path, owner in list(_folders.items()):
        if owner == os.getpid():
            shutil.rmtree(path, ignore_errors=True)
    _native.remove_temporary_files()


def _stop(number: int, _frame: object) -> None:
    _remove_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def cleaned_up_on_stop() -> Iterator[None]:
    """A signal that would end the process at once still does, after the files are removed.

    The program's own handlers stay, and only the main thread can set one.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [it for it in STOPPING if is_main and signal.getsignal(it) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _stop)
    try:
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is _stop:
                signal.signal(number, signal.SIG_DFL)


@contextmanager
def folder() -> Iterator[Path]:
    """A private temporary folder."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="tracewhy-") as path:
        _folders[path] = os.getpid()
        try:
            yield Path(path)
        finally:
            del _folders[path]


@contextmanager
def reporting_a_full_disk(name: str) -> Iterator[None]:
    """Polars and Arrow pass on the system's words, but not always its error number."""
    try:
        yield
    except Exception as error:
        if any(os.strerror(it) in str(error) for it in (errno.ENOSPC, errno.EDQUOT)):
            cause = "the disk is full"
        elif "No usable temporary directory" in str(error):
            # Python tries to write to each candidate, and does not say why that failed.
            cause = "the disk is full or read-only"
        else:
            raise
        raise RunError(
            f"`{name}` cannot be copied to a temporary file: {cause}: {error}",
            "set TMPDIR to a writable folder with free space",
        ) from error
