"""Runs cases, one after another, on one live cluster."""

import math
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

from lab import case_folder, ledger, plan, truth
from lab.case_folder import Recording
from lab.cluster import Cluster
from lab.errors import LabError
from lab.faults import Fault, Kind
from lab.plan import Case, Traffic
from lab.receiver import Receiver
from lab.topology import LOAD_GENERATOR, Topology

# Unrecorded traffic: once to open connections and fill caches, then before every case,
# so that no metric sample in its baseline covers the previous fault or a restart.
_WARM_UP_SECONDS = 2
_LEAD_IN_SECONDS = 1.2
# How often a case is drawn again when a fault touched too few requests.
_TRIES = 8


@dataclass(frozen=True)
class Options:
    topology: Topology
    seed: int
    faults: int
    shams: int
    output: Path
    window: int
    rate: float


def record(options: Options) -> None:
    """Record the cases that the output folder does not hold yet."""
    cases = plan.cases(options.topology, options.seed, options.faults, options.shams)
    missing = [case for case in cases if not (options.output / case.name).exists()]
    for case in missing:
        # Refuse an impossible plan now, and not after minutes of recording.
        _draw(options, case, 0)
    options.output.mkdir(parents=True, exist_ok=True)
    _say(f"{len(cases) - len(missing)} of {len(cases)} cases are already in {options.output}")
    if not missing:
        return
    with (
        tempfile.TemporaryDirectory(prefix="tracewhy-lab-") as scratch,
        Receiver(Path(scratch)) as receiver,
        Cluster(options.topology, receiver.url, Path(scratch)) as cluster,
    ):
        stage = _Stage(options, cluster, receiver, Path(scratch))
        stage.warm_up()
        for number, case in enumerate(missing, 1):
            case_folder.write(options.output / case.name, stage.record(case))
            _say(f"recorded {case.name} ({number} of {len(missing)})")


def arrivals(traffic: Traffic, start: float, end: float, rng: Random) -> list[tuple[float, str]]:
    """A Poisson schedule of (time, route)."""
    routes, weights = list(traffic.mix), list(traffic.mix.values())
    schedule = []
    at = start
    while (at := at + rng.expovariate(traffic.rate)) < end:
        schedule.append((at, rng.choices(routes, weights)[0]))
    return schedule


def _draw(options: Options, case: Case, attempt: int) -> list[Fault]:
    rng = Random(f"{case.name}/faults/{attempt}")
    return plan.draw(options.topology, case.kinds, options.rate * options.window, rng)


@dataclass(frozen=True)
class _Stage:
    options: Options
    cluster: Cluster
    receiver: Receiver
    scratch: Path

    @property
    def _usual(self) -> Traffic:
        return Traffic(self.options.rate, self.options.topology.mix)

    def warm_up(self) -> None:
        now = time.time()
        schedule = arrivals(self._usual, now, now + _WARM_UP_SECONDS, Random(self.options.seed))
        self.cluster.order([LOAD_GENERATOR], "load", arrivals=schedule)

    def record(self, case: Case) -> Recording:
        for attempt in range(_TRIES):
            faults = _draw(self.options, case, attempt)
            recording = self._run(case, faults, Random(f"{case.name}/traffic/{attempt}"))
            touched = recording.truth.touched
            if all(touched.get(fault.service, 0) >= plan.MIN_TOUCHED for fault in faults):
                return recording
            _say("a fault touched too few requests; drawing the case again")
        raise LabError(
            f"{case.name}: in {_TRIES} tries, a fault always touched fewer than "
            f"{plan.MIN_TOUCHED} requests; raise --window or --rate"
        )

    def _run(self, case: Case, faults: list[Fault], rng: Random) -> Recording:
        cluster, window = self.cluster, self.options.window
        now = time.time()
        start = math.ceil(now + _LEAD_IN_SECONDS) + window
        second = self._usual if faults else plan.drift(self._usual, rng)
        schedule = arrivals(self._usual, start - window, start, rng)
        schedule += arrivals(second, start, start + window, rng)
        lead_in = arrivals(self._usual, now, start - window, rng)
        cluster.send(LOAD_GENERATOR, "load", arrivals=lead_in + schedule)

        _sleep_until(start)
        for fault in faults:
            self._plant(fault)
        _sleep_until(start + window)
        cluster.wait(LOAD_GENERATOR)
        cluster.order(cluster.running, "drain")
        cluster.order(cluster.running, "heal")
        cluster.order(cluster.running, "flush")

        exports = self.receiver.take()
        killed = {fault.service for fault in faults if fault.kind is Kind.KILL}
        found = truth.derive(ledger.take(self.scratch), killed, since=start)
        for fault in faults:
            # A process does not give all of its memory back, so that one is replaced too.
            if fault.kind in (Kind.KILL, Kind.MEMORY):
                cluster.restart(fault.service)
        topology = self.options.topology
        claimed = faults or plan.decoy(topology, case, self.options.rate * window)
        return Recording(topology.name, start, window, faults, claimed, exports, found)

    def _plant(self, fault: Fault) -> None:
        if fault.kind is Kind.KILL:
            # Otherwise the kill would take the last second of the baseline with it.
            self.cluster.order([fault.service], "flush")
            self.cluster.kill(fault.service)
        else:
            self.cluster.order([fault.service], "plant", kind=fault.kind, params=fault.params)


def _sleep_until(moment: float) -> None:
    time.sleep(max(0.0, moment - time.time()))


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
