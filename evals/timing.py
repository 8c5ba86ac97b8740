"""Wall time and peak memory of a command."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

DUCKDB = os.environ.get("TRACEWHY_DUCKDB", "duckdb")


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    gigabytes: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.gigabytes:5.2f} GB"


def run(*command: str | Path, most_status: int = 0) -> Run:
    """Wall time and peak resident memory of one command."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if not 0 <= process.returncode <= most_status:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Run(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())
