"""Seeded choices: which cases a recording holds, and each one's faults and traffic."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from lab.errors import UsageError
from lab.faults import Fault, Kind, Params
from lab.topology import (
    Call,
    Maybe,
    Method,
    Parallel,
    Publish,
    Query,
    Service,
    Step,
    Topology,
    walk,
)

# A fault that touches fewer requests leaves too little to diagnose.
MIN_TOUCHED = 15
# Arrivals are random, so a fault is planned to touch more than the least that is accepted.
PLANNED_TOUCHED = 22
PAIR_EVERY = 4
# The total variation distance between the two request mixes of a sham is at least this.
SHAM_MIX_SHIFT = 0.2
_DRAWS = 500
# In a window of this many requests, every kind of fault has a place in every topology.
_AMPLE_REQUESTS = 200

_EXCEPTIONS = (
    ("KeyError", "'region'"),
    ("ValueError", "invalid literal for int() with base 10: ''"),
    ("TypeError", "'NoneType' object is not subscriptable"),
    ("IndexError", "list index out of range"),
)


@dataclass(frozen=True)
class Traffic:
    rate: float
    mix: Mapping[str, float]


@dataclass(frozen=True)
class Case:
    """A case's name, which hides its answer, and its kinds of fault: none in a sham."""

    name: str
    kinds: tuple[Kind, ...]


def cases(topology: Topology, seed: int, faults: int, shams: int) -> list[Case]:
    """The cases of a recording, shuffled. Asking for more never changes the earlier ones."""

    def name(label: str) -> str:
        digest = hashlib.sha256(f"{topology.name}/{seed}/{label}".encode()).hexdigest()
        return f"case-{digest[:10]}"

    singles, paired = _kinds(Random(f"{seed}/singles")), _kinds(Random(f"{seed}/pairs"))
    planned = [Case(name(f"sham/{index}"), ()) for index in range(shams)]
    for index in range(faults):
        is_pair = index % PAIR_EVERY == PAIR_EVERY - 1
        kinds = (next(paired), next(paired)) if is_pair else (next(singles),)
        planned.append(Case(name(f"fault/{index}"), kinds))
    return sorted(planned, key=lambda case: case.name)


def _kinds(rng: Random) -> Iterator[Kind]:
    while True:
        yield from rng.sample(list(Kind), len(Kind))


def drift(usual: Traffic, rng: Random) -> Traffic:
    """Markedly different traffic, for the second window of a sham."""
    factor = rng.choice((rng.uniform(0.5, 0.7), rng.uniform(1.4, 2.0)))
    while True:
        weights = {route: share * rng.lognormvariate(0, 0.8) for route, share in usual.mix.items()}
        mix = {route: weight / sum(weights.values()) for route, weight in weights.items()}
        if sum(abs(mix[route] - usual.mix[route]) for route in mix) / 2 >= SHAM_MIX_SHIFT:
            return Traffic(usual.rate * factor, mix)


def draw(topology: Topology, kinds: tuple[Kind, ...], requests: float, rng: Random) -> list[Fault]:
    """A fault of each kind, on different services, each likely to touch enough requests."""
    for _ in range(_DRAWS):
        faults = [_draw_one(topology, kind, rng) for kind in kinds]
        killed = {fault.service for fault in faults if fault.kind is Kind.KILL}
        if len({fault.service for fault in faults}) == len(faults) and all(
            reach(topology, fault, killed) * requests >= PLANNED_TOUCHED for fault in faults
        ):
            return faults
    raise UsageError(
        f"{requests:.0f} requests a window are too few for {' and '.join(kinds)} "
        f"to touch {MIN_TOUCHED}; raise --window or --rate"
    )


def decoy(topology: Topology, case: Case, requests: float) -> list[Fault]:
    """The fault that a sham claims. It is drawn as a real one is, and never planted."""
    rng = Random(f"{case.name}/decoy")
    return draw(topology, (rng.choice(list(Kind)),), max(requests, _AMPLE_REQUESTS), rng)


def _draw_one(topology: Topology, kind: Kind, rng: Random) -> Fault:
    service = rng.choice([s for s in topology.services if _suits(topology, s, kind)])

    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    params: Params = {}
    match kind:
        case Kind.METHOD_DELAY:
            params = {"delay_ms": between(30, 300), "share": rng.choice((0.5, 1.0, 1.0))}
            methods = [step.name for step in _steps(service) if isinstance(step, Method)]
            if methods and rng.random() < 0.5:
                params["method"] = rng.choice(methods)
        case Kind.NETWORK_DELAY | Kind.DATABASE_DELAY:
            params = {"delay_ms": between(25, 250)}
        case Kind.ERROR:
            exception, message = rng.choice(_EXCEPTIONS)
            share = round(rng.uniform(0.2, 1.0), 2)
            params = {"share": share, "exception": exception, "message": message}
        case Kind.CPU:
            params = {"burst_ms": between(4, 16)}
        case Kind.MEMORY:
            objects = rng.choice((0, 600_000, 1_500_000))
            params = {"megabytes": between(80, 320), "objects": objects}
        case Kind.WRONG_RETURN:
            method = rng.choice(_trusted_lookups(topology, service))
            params = {"method": method, "share": rng.choice((0.6, 1.0, 1.0))}
    return Fault(service.name, kind, params)


def _suits(topology: Topology, service: Service, kind: Kind) -> bool:
    # With an untraced load generator, nothing would see the entry's network or its death.
    match kind:
        case Kind.NETWORK_DELAY:
            return service.name != topology.entry and not service.consumer
        case Kind.KILL:
            return service.name != topology.entry
        case Kind.DATABASE_DELAY:
            return any(isinstance(step, Query) for step in _steps(service))
        case Kind.WRONG_RETURN:
            return bool(_trusted_lookups(topology, service))
        case _:
            return True


def _steps(service: Service) -> list[Step]:
    return [step for endpoint in service.endpoints for step in walk(endpoint.steps)]


def _trusted_lookups(topology: Topology, service: Service) -> list[str]:
    """The service's look-up methods on whose answer some caller acts."""
    calls = (step for s in topology.services for step in _steps(s) if isinstance(step, Call))
    routes = {call.route for call in calls if call.service == service.name and call.needed}
    return [
        step.name
        for route in sorted(routes)
        for step in walk(service.endpoint(route).steps)
        if isinstance(step, Method) and step.finds is not None
    ]


def reach(topology: Topology, fault: Fault, killed: set[str]) -> float:
    """Roughly the share of user requests that a fault touches. Early exits are ignored."""
    method = fault.params.get("method")
    on_queries = fault.kind is Kind.DATABASE_DELAY

    def handler(service: Service, route: str) -> float:
        if service.name == fault.service and method is None and not on_queries:
            return 1.0
        return 0.0 if service.name in killed else any_of(service, service.endpoint(route).steps)

    def any_of(service: Service, steps: tuple[Step, ...]) -> float:
        return 1 - math.prod(1 - one(service, step) for step in steps)

    def one(service: Service, step: Step) -> float:
        here = service.name == fault.service
        match step:
            case Query():
                return float(here and on_queries)
            case Method():
                return 1.0 if here and step.name == method else any_of(service, step.steps)
            case Maybe():
                then, otherwise = any_of(service, step.then), any_of(service, step.otherwise)
                return step.chance * then + (1 - step.chance) * otherwise
            case Parallel():
                return any_of(service, step.calls)
            case Call():
                return handler(topology.service(step.service), step.route)
            case Publish():
                return handler(topology.consumer_of(step.queue), step.queue)
            case _:
                return 0.0

    entry = topology.service(topology.entry)
    reached = sum(share * handler(entry, route) for route, share in topology.mix.items())
    return reached * fault.params.get("share", 1.0)
