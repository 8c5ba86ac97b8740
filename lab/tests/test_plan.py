"""The topologies hang together, and the seeded plans keep their promises."""

from random import Random

import pytest

from lab import injection, plan
from lab.faults import Fault, Kind
from lab.topologies import TOPOLOGIES
from lab.topology import Call, Publish, Work, walk

each_topology = pytest.mark.parametrize("topology", TOPOLOGIES.values(), ids=TOPOLOGIES)
SHOP = TOPOLOGIES["shop"]


@each_topology
def test_every_endpoint_is_reached_and_every_call_has_one(topology):
    reached = set()

    def enter(service, route):
        reached.add((service.name, route))
        steps = service.endpoint(route).steps
        assert isinstance(steps[0], Work), "a planted error strikes after the first step"
        for step in walk(steps):
            if isinstance(step, Call):
                enter(topology.service(step.service), step.route)
            elif isinstance(step, Publish):
                enter(topology.consumer_of(step.queue), step.queue)

    for route in topology.mix:
        enter(topology.service(topology.entry), route)
    assert reached == {(s.name, e.route) for s in topology.services for e in s.endpoints}
    assert len(topology.services) >= 8
    assert sum(topology.mix.values()) == pytest.approx(1)


def test_cases_cover_every_kind_and_a_quarter_are_pairs():
    cases = plan.cases(SHOP, 1, faults=24, shams=8)
    assert sorted(len(case.kinds) for case in cases) == [0] * 8 + [1] * 18 + [2] * 6
    assert {case.kinds[0] for case in cases if len(case.kinds) == 1} == set(Kind)
    assert len({case.name for case in cases}) == 32


def test_asking_for_more_cases_keeps_the_earlier_ones():
    assert set(plan.cases(SHOP, 1, 5, 2)) < set(plan.cases(SHOP, 1, 24, 8))


@each_topology
def test_any_two_kinds_can_be_drawn_on_different_services(topology):
    for first in Kind:
        for second in Kind:
            faults = plan.draw(topology, (first, second), 200, Random(7))
            assert [fault.kind for fault in faults] == [first, second]
            assert faults[0].service != faults[1].service
            assert faults == plan.draw(topology, (first, second), 200, Random(7))


@each_topology
def test_a_sham_claims_a_seeded_fault_on_a_service_with_traffic(topology):
    shams = plan.cases(topology, 1, faults=0, shams=60)
    decoys = [plan.decoy(topology, case, 200) for case in shams]
    assert decoys == [plan.decoy(topology, case, 200) for case in shams]
    assert {fault.kind for (fault,) in decoys} == set(Kind)
    assert all(plan.reach(topology, fault, set()) * 200 >= 15 for (fault,) in decoys)
    assert injection.document([fault for (fault,) in decoys], "", "")


def test_an_injection_names_the_method_where_there_is_one():
    faults = [
        Fault("cart", Kind.WRONG_RETURN, {"method": "CartStore.load", "share": 0.6}),
        Fault("payment", Kind.METHOD_DELAY, {"delay_ms": 40}),
    ]
    assert injection.document(faults, "", "")["engine_config"] == [
        {"app": "cart", "chaos_type": "JVMReturn", "class": "CartStore", "method": "load"},
        {"app": "payment", "chaos_type": "JVMLatency"},
    ]


def test_reach_follows_the_mix_and_stops_at_a_dead_service():
    fault = Fault("payment", Kind.ERROR, {"share": 0.5})
    assert plan.reach(SHOP, fault, set()) == pytest.approx(SHOP.mix["POST /checkout"] / 2)
    assert plan.reach(SHOP, fault, {"checkout"}) == 0


@pytest.mark.parametrize("seed", range(10))
def test_a_sham_moves_both_load_and_mix(seed):
    drifted = plan.drift(plan.Traffic(25, SHOP.mix), Random(seed))
    assert abs(drifted.rate / 25 - 1) >= 0.3
    assert sum(max(0, drifted.mix[route] - share) for route, share in SHOP.mix.items()) >= 0.2
    assert sum(drifted.mix.values()) == pytest.approx(1)
