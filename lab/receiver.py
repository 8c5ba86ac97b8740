"""Runs `tracewhy record` for one cluster, and reads back what it has stored."""

import os
import shutil
import subprocess
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from lab.errors import LabError
from lab.otlp import Exports, otlp_json

_REQUESTS: dict[str, type[Message]] = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
# It ends when its input closes, and the recorder with it, even if the lab is killed.
_LIFELINE = ("sh", "-c", 'echo "$OTEL_EXPORTER_OTLP_ENDPOINT"; exec cat')
_LENGTH_BYTES = 4
_GZIP = 16 + zlib.MAX_WBITS


class Receiver:
    """A context manager that listens on a free loopback port, and keeps its files in `folder`."""

    url: str

    def __init__(self, folder: Path) -> None:
        self._recording = folder / "recording"
        self._log = folder / "recording.log"
        self._taken: dict[Path, int] = {}

    def __enter__(self) -> Self:
        name = os.environ.get("TRACEWHY_BIN", "tracewhy")
        if not (binary := shutil.which(name)):
            raise LabError(f"cannot find {name}; build it, and put it on PATH or in TRACEWHY_BIN")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [binary, "record", "-o", self._recording, "--", *_LIFELINE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env={key: value for key, value in os.environ.items() if "OTEL_" not in key},
                process_group=0,
            )
        assert self._process.stdout is not None
        self.url = self._process.stdout.readline().strip()
        if not self.url:
            self.__exit__()
            raise self._failure()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def take(self) -> Exports:
        """Everything stored since the last call. Decoding waits until now, between cases."""
        # A refused request would leave a hole in the case.
        if self._process.poll() is not None or "warning:" in self._log.read_text():
            raise self._failure()
        return {
            signal: [
                otlp_json(request.FromString(body))
                for path in sorted(self._recording.glob(f"{signal}-*.binpb.gz"))
                for body in self._new_requests(path)
            ]
            for signal, request in _REQUESTS.items()
        }

    def _new_requests(self, path: Path) -> Iterator[bytes]:
        """Each is a gzip member. The last may still be being written, and is then left."""
        with path.open("rb") as file:
            file.seek(self._taken.get(path, 0))
            rest = file.read()
            while rest:
                member = zlib.decompressobj(_GZIP)
                body = member.decompress(rest)
                if not member.eof:
                    break
                rest = member.unused_data
                yield body[_LENGTH_BYTES:]
            self._taken[path] = file.tell() - len(rest)

    def _failure(self) -> LabError:
        return LabError(f"tracewhy record failed:\n{self._log.read_text().strip()}")
