"""Running the core's tasks on Dask.

Readers cut their records into a parcel for each shard. Those stay on the workers, which can make
them again from the files. Only reports, summaries and the results of cases come back.
"""

from operator import getitem
from typing import Any
from uuid import uuid4

from tracewhy import _native
from tracewhy._call import find_duckdb
from tracewhy._errors import RunError

try:
    import distributed
except ImportError:
    raise RunError("a client needs Dask", "pip install 'tracewhy[dask]'") from None

# How many summaries one task merges.
FAN_IN = 8
WAIT_SECONDS = 60


def _mismatch(found: str, version: str) -> RunError:
    return RunError(
        f"a worker has {found}, and this process has tracewhy {version}",
        f"on every worker: pip install 'tracewhy[dask]=={version}'",
    )


def _on_worker(version: str, function: str, *arguments: Any) -> Any:
    # A worker may have joined since they were all asked.
    if version != _native.VERSION:
        raise _mismatch(f"tracewhy {_native.VERSION}", version)
    find_duckdb()
    return getattr(_native, function)(*arguments)


class Workers:
    """What the core asks of a cluster, for the command with these arguments."""

    def __init__(self, client: object, arguments: list[str]) -> None:
        if not isinstance(client, distributed.Client):
            kind = type(client).__name__
            raise TypeError(f"`client` must be a distributed.Client, and is {kind}")

        def installed() -> str:
            # It is nested so that it travels whole, to a worker without tracewhy too.
            try:
                return "tracewhy " + str(__import__("tracewhy").__version__)
            except ImportError:
                return "no tracewhy"

        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise RunError("the cluster has no worker", "start one with `dask worker`") from None
        for found in client.run(installed).values():
            if found != f"tracewhy {_native.VERSION}":
                raise _mismatch(found, _native.VERSION)
        self.client = client
        self.arguments = arguments
        self.count: int = sum(client.nthreads().values())
        self.shards: list[list[Any]] = []
        self.awaited: list[Any] = []

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        # Nothing depends on these. The scheduler fails if told to cancel what other tasks need.
        if unfinished := [it for it in self.awaited if not it.done()]:
            self.client.cancel(unfinished)
        self.awaited, self.shards = [], []

    def _submit(self, function: str, *arguments: Any) -> Any:
        key = f"{function}-{uuid4().hex}"
        return self.client.submit(_on_worker, _native.VERSION, function, *arguments, key=key)

    def _gather(self, futures: list[Any]) -> list[bytes]:
        self.awaited = futures
        try:
            return list(self.client.gather(futures))
        except distributed.KilledWorker as error:
            hint = "give the workers more memory, or lower `memory`"
            raise RunError(f"workers kept dying on one task: {error}", hint) from error

    def map(self, tasks: list[bytes], shards: int) -> tuple[list[bytes], int]:
        outputs = [self._submit("work", self.arguments, task) for task in tasks]

        def column(index: int) -> Any:
            return self.client.map(getitem, outputs, [index] * len(outputs), pure=False)

        firsts = column(0)
        joined = [self.client.submit(list, column(1 + it), pure=False) for it in range(shards)]
        self.shards.append(joined)
        # What only tasks refer to is freed once they have run.
        outputs.clear()
        return self._gather(firsts), len(self.shards) - 1

    def ask(self, parcels: int, start: int, stop: int, request: bytes) -> bytes:
        parts = [self._submit("summarise", request, it) for it in self.shards[parcels][start:stop]]
        while len(parts) > 1:
            groups = [parts[at : at + FAN_IN] for at in range(0, len(parts), FAN_IN)]
            parts = [self._submit("merge", it) for it in groups]
        return self._gather(parts)[0]
