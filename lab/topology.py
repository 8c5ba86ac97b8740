"""The vocabulary in which a topology is declared: services, endpoints and their steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

LOAD_GENERATOR = "loadgenerator"

Level = Literal["INFO", "WARN", "ERROR"]


@dataclass(frozen=True)
class Work:
    """Take a lognormal time with this median."""

    ms: float
    sigma: float = 0.35


@dataclass(frozen=True)
class Log:
    """Write a log line. `{id}`, `{n}` and `{hex}` are filled in at random."""

    text: str
    level: Level = "INFO"


@dataclass(frozen=True)
class Query:
    """Run a statement on the service's database, with a lognormal round trip."""

    operation: Literal["SELECT", "INSERT", "UPDATE"]
    table: str
    ms: float = 2.0


@dataclass(frozen=True)
class Call:
    """Call another service over HTTP and wait for it."""

    service: str
    route: str
    retries: int = 0
    backoff_ms: float = 10.0
    optional: bool = False
    """If every attempt fails, carry on without the answer."""
    needed: bool = False
    """If the answer is empty, stop and give an empty answer too."""


@dataclass(frozen=True)
class Parallel:
    """Make several calls at once and wait for all of them."""

    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Method:
    """Run steps inside an internal span."""

    name: str
    steps: tuple[Step, ...]
    finds: float | None = None
    """For a look-up, how often it finds something. Finding nothing ends the request early."""


@dataclass(frozen=True)
class Maybe:
    """Branch at random, as a cache hit or an optional step does."""

    chance: float
    then: tuple[Step, ...]
    otherwise: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Publish:
    """Put a message on a queue, without waiting for its consumer."""

    queue: str


Step = Work | Log | Query | Call | Parallel | Method | Maybe | Publish


@dataclass(frozen=True)
class Endpoint:
    """A handler. Its route is `METHOD /path`, or the queue's name in a consumer."""

    route: str
    steps: tuple[Step, ...]
    flaky: float = 0.0
    """The share of requests that fail with no fault planted."""


@dataclass(frozen=True)
class Service:
    """One process."""

    name: str
    version: str
    endpoints: tuple[Endpoint, ...]
    consumer: bool = False
    generic_route: str | None = None
    """The one name that all its server spans get, as behind a catch-all router."""

    def endpoint(self, route: str) -> Endpoint:
        return {endpoint.route: endpoint for endpoint in self.endpoints}[route]


@dataclass(frozen=True)
class Topology:
    """A system and the traffic that it usually gets."""

    name: str
    entry: str
    services: tuple[Service, ...]
    mix: Mapping[str, float]
    """Each route of the entry service, with its share of user requests."""
    traced_load: bool

    def service(self, name: str) -> Service:
        return {service.name: service for service in self.services}[name]

    def consumer_of(self, queue: str) -> Service:
        consumers = (service for service in self.services if service.consumer)
        return {e.route: service for service in consumers for e in service.endpoints}[queue]


def walk(steps: tuple[Step, ...]) -> Iterator[Step]:
    """Every step, nested ones included."""
    for step in steps:
        yield step
        match step:
            case Method():
                yield from walk(step.steps)
            case Maybe():
                yield from walk(step.then + step.otherwise)
            case Parallel():
                yield from step.calls
