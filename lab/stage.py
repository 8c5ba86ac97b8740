"""One live cluster, and the steps of a case on it."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from lab import ledger, plan, truth
from lab.case_folder import Recording
from lab.cluster import Cluster
from lab.faults import Fault, Kind
from lab.plan import Case, Traffic
from lab.receiver import Receiver
from lab.topology import LOAD_GENERATOR, Topology


@dataclass(frozen=True)
class Take:
    """One try at a case."""

    case: Case
    attempt: int
    faults: list[Fault]


@dataclass(frozen=True)
class Stage:
    topology: Topology
    usual: Traffic
    window: int
    cluster: Cluster
    receiver: Receiver
    scratch: Path

    def warm_up(self, seconds: float, rng: Random) -> None:
        now = time.time()
        schedule = arrivals(self.usual, now, now + seconds, rng)
        self.cluster.order([LOAD_GENERATOR], "load", arrivals=schedule)

    def load(self, take: Take, start: int) -> None:
        """Begin the traffic, from now to the end of the window that opens at `start`."""
        rng = Random(f"{take.case.name}/traffic/{take.attempt}")
        second = self.usual if take.faults else plan.drift(self.usual, rng)
        schedule = arrivals(self.usual, start - self.window, start, rng)
        schedule += arrivals(second, start, start + self.window, rng)
        lead_in = arrivals(self.usual, time.time(), start - self.window, rng)
        self.cluster.send(LOAD_GENERATOR, "load", arrivals=lead_in + schedule)

    def plant(self, take: Take) -> None:
        for fault in take.faults:
            if fault.kind is Kind.KILL:
                # Otherwise the kill would take the last second of the baseline with it.
                self.cluster.order([fault.service], "flush")
                self.cluster.kill(fault.service)
            else:
                self.cluster.order([fault.service], "plant", kind=fault.kind, params=fault.params)

    def settle(self) -> None:
        """Wait for the last requests and their telemetry."""
        self.cluster.wait(LOAD_GENERATOR)
        for order in ("drain", "heal", "flush"):
            self.cluster.order(self.cluster.running, order)

    def collect(self, take: Take, start: int) -> Recording:
        """What was recorded. The cluster is then sound again."""
        exports = self.receiver.take()
        killed = {fault.service for fault in take.faults if fault.kind is Kind.KILL}
        found = truth.derive(ledger.take(self.scratch), killed, since=start)
        for fault in take.faults:
            # A process does not give all of its memory back, so that one is replaced too.
            if fault.kind in (Kind.KILL, Kind.MEMORY):
                self.cluster.restart(fault.service)
        name, window = self.topology.name, self.window
        claimed = take.faults or plan.decoy(self.topology, take.case, self.usual.rate * window)
        return Recording(name, start, window, take.faults, claimed, exports, found)


@contextmanager
def staged(topology: Topology, rate: float, window: int) -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory(prefix="tracewhy-lab-") as scratch,
        Receiver(Path(scratch)) as receiver,
        Cluster(topology, receiver.url, Path(scratch)) as cluster,
    ):
        usual = Traffic(rate, topology.mix)
        yield Stage(topology, usual, window, cluster, receiver, Path(scratch))


def arrivals(traffic: Traffic, start: float, end: float, rng: Random) -> list[tuple[float, str]]:
    """A Poisson schedule of (time, route)."""
    routes, weights = list(traffic.mix), list(traffic.mix.values())
    schedule = []
    at = start
    while (at := at + rng.expovariate(traffic.rate)) < end:
        schedule.append((at, rng.choices(routes, weights)[0]))
    return schedule
