"""What all the requests in one process share."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from lab.runtime import database, spool
from lab.runtime.injector import Injector
from lab.runtime.telemetry import Telemetry
from lab.runtime.wire import Pool
from lab.topologies import TOPOLOGIES
from lab.topology import LOAD_GENERATOR, Service


@dataclass(frozen=True)
class Settings:
    """What the cluster tells a process when it starts it."""

    topology: str
    service: str
    ports: dict[str, int]
    sink: str
    folder: str


class Process:
    def __init__(self, settings: Settings) -> None:
        self.topology = TOPOLOGIES[settings.topology]
        is_load = settings.service == LOAD_GENERATOR
        self.service = (
            Service(LOAD_GENERATOR, "1.0.0", ())
            if is_load
            else self.topology.service(settings.service)
        )
        sink = None if is_load and not self.topology.traced_load else settings.sink
        self.telemetry = Telemetry(self.topology.name, self.service, sink)
        self.ports = settings.ports
        self.folder = Path(settings.folder)
        self.rng = Random()
        self.injector = Injector(self.rng)
        self.database = database.connect(self.folder, self.service)
        self.pool = Pool()
        self.in_flight = 0

    def queue(self, name: str) -> Path:
        return spool.location(self.folder, name)
