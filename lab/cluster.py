"""Starts, instructs, kills and stops the processes of one topology."""

import json
import os
import select
import socket
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Self

from lab.errors import LabError
from lab.runtime import spool
from lab.runtime.process import Settings
from lab.runtime.wire import HOST
from lab.topology import LOAD_GENERATOR, Topology

# Long enough for a dozen interpreters to start on a busy machine.
_PATIENCE_SECONDS = 120


class Cluster:
    """A context manager: leaving it ends every process that it started."""

    def __init__(self, topology: Topology, sink: str, folder: Path) -> None:
        self._topology = topology
        self._sink = sink
        self._folder = folder
        self._reserved: dict[str, socket.socket] = {}
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        try:
            names = [service.name for service in self._topology.services]
            for name in names:
                # Bound but not listening: while its service is dead, the port refuses
                # connections and no other program can be given it.
                self._reserved[name] = reserved = socket.socket()
                reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
                reserved.bind((HOST, 0))
            self._start([*names, LOAD_GENERATOR])
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for name in self.running:
            self.kill(name)
        for reserved in self._reserved.values():
            reserved.close()

    @property
    def running(self) -> list[str]:
        return list(self._children)

    def send(self, name: str, do: str, **details: object) -> None:
        """Give an order without waiting for it to be carried out."""
        stdin = self._children[name].stdin
        assert stdin is not None
        try:
            os.write(stdin.fileno(), json.dumps({"do": do, **details}).encode() + b"\n")
        except BrokenPipeError:
            raise LabError(f"{name} stopped unexpectedly; its own error is above") from None

    def wait(self, name: str) -> None:
        """Wait until the process has carried out its order."""
        stdout = self._children[name].stdout
        assert stdout is not None
        if not select.select([stdout], [], [], _PATIENCE_SECONDS)[0]:
            raise LabError(f"{name} gave no answer in {_PATIENCE_SECONDS} s; try a lower --rate")
        if not stdout.readline():
            raise LabError(f"{name} stopped unexpectedly; its own error is above")

    def order(self, names: Iterable[str], do: str, **details: object) -> None:
        """Give several processes the same order, and wait for them all."""
        names = list(names)
        for name in names:
            self.send(name, do, **details)
        for name in names:
            self.wait(name)

    def kill(self, name: str) -> None:
        with self._children.pop(name) as child:
            child.kill()

    def restart(self, name: str) -> None:
        """Replace a service with a new instance. A consumer's backlog is dropped."""
        if name in self._children:
            self.kill(name)
        service = self._topology.service(name)
        if service.consumer:
            for endpoint in service.endpoints:
                spool.take(spool.location(self._folder, endpoint.route))
        self._start([name])

    def _start(self, names: list[str]) -> None:
        ports = {name: reserved.getsockname()[1] for name, reserved in self._reserved.items()}
        # The user's own OpenTelemetry and proxy settings must not alter or divert the telemetry.
        environment = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("OTEL_") and not key.lower().endswith("_proxy")
        }
        for name in names:
            settings = Settings(self._topology.name, name, ports, self._sink, str(self._folder))
            self._children[name] = subprocess.Popen(
                [sys.executable, "-m", "lab.runtime", json.dumps(asdict(settings))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                cwd=Path(__file__).parent.parent,
                env=environment,
                # Ctrl-C goes to the recorder alone, which then ends the services.
                process_group=0,
            )
        for name in names:
            self.wait(name)
