"""`tracewhy record` as users run it. Set TRACEWHY_BIN to the binary under test."""

import pytest

from .harness import Recorder


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "recording"


@pytest.fixture
def start(folder):
    """Starts recorders, and ends those that a test leaves running."""
    started = []

    def start(*flags, folder=folder, **popen):
        started.append(Recorder(folder, *flags, **popen))
        return started[-1]

    yield start
    for recorder in started:
        recorder.kill()
