"""The fault planted in this process, and the time that it takes from requests."""

import asyncio
import gc
import time
from collections.abc import Iterable
from random import Random

from lab.faults import Fault, Kind, Params

Interval = tuple[float, float]

# Memory grows over this many steps, a pause apart.
_GROWTH_STEPS = 8
_MEMORY_PAUSE_SECONDS = 0.15


class Injector:
    """Holds at most one fault. A kill is the cluster's job."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._fault: Fault | None = None
        self._pressure: asyncio.Task[None] | None = None
        self.stalls: list[Interval] = []
        """When CPU or memory pressure held the event loop."""

    def plant(self, fault: Fault) -> None:
        self._fault = fault
        if fault.kind is Kind.CPU:
            self._pressure = asyncio.create_task(self._spin(fault.params))
        elif fault.kind is Kind.MEMORY:
            self._pressure = asyncio.create_task(self._hoard(fault.params))

    def heal(self) -> None:
        if self._pressure is not None:
            self._pressure.cancel()
        self._fault, self._pressure, self.stalls = None, None, []

    @property
    def under_pressure(self) -> bool:
        return self._pressure is not None

    def strikes(self, kind: Kind, method: str | None = None) -> Params | None:
        """The fault's parameters, if it is of this kind and strikes here this time."""
        fault = self._fault
        if fault is None or fault.kind is not kind or fault.params.get("method") != method:
            return None
        return fault.params if self._rng.random() < fault.params.get("share", 1.0) else None

    async def _spin(self, params: Params) -> None:
        """Use a whole core, letting the event loop take one turn between bursts."""
        while True:
            start = time.time()
            while time.time() < start + params["burst_ms"] / 1000:
                pass
            self.stalls.append((start, time.time()))
            await asyncio.sleep(0)

    async def _hoard(self, params: Params) -> None:
        """Fill memory. If part of it is small objects, the collector keeps going over them."""
        ballast: list[object] = []
        while True:
            start = time.time()
            if len(ballast) < _GROWTH_STEPS:
                block = b"\x01" * (params["megabytes"] * 2**20 // _GROWTH_STEPS)
                ballast.append((block, [[n] for n in range(params["objects"] // _GROWTH_STEPS)]))
            elif params["objects"]:
                gc.collect()
            else:
                await asyncio.Event().wait()
            self.stalls.append((start, time.time()))
            await asyncio.sleep(_MEMORY_PAUSE_SECONDS)


def time_lost(stalls: Iterable[Interval], visit: Interval, waits: Iterable[Interval]) -> float:
    """How long stalls held up a visit: their overlap with it, except where it waited anyway."""
    runnable: list[Interval] = []
    cursor, end = visit
    for wait_start, wait_end in sorted(waits):
        runnable.append((cursor, min(wait_start, end)))
        cursor = max(cursor, wait_end)
    runnable.append((cursor, end))
    return sum(
        max(0.0, min(stall_end, until) - max(stall_start, since))
        for stall_start, stall_end in stalls
        if stall_end > visit[0]
        for since, until in runnable
    )
