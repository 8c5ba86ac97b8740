"""`rca score` on the lab's correct answers and on each kind of change to them, against a second
implementation of the measures."""

import json
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import networkx as nx

from evals.figure import Figure
from evals.rca.lab import planted
from evals.rca.labels import Edge, Fault, edges
from evals.tool import Json, each, tracewhy

Item = TypeVar("Item")

RUNS = "SELECT count(*) FROM abnormal_traces"
BROKEN = "SELECT no_such_column FROM abnormal_traces"
# No fault of the lab is of this kind, or at this service.
OTHER_KIND = "TimeSkew"
OTHER_SERVICE = "bystander"


@dataclass(frozen=True)
class Answer:
    causes: list[Fault]
    edges: set[Edge]
    edge_query: str = RUNS

    def document(self) -> Json:
        def cites(sql: str) -> Json:
            return {"evidence": [{"kind": "trace", "sql": sql, "claim": "It deviates"}]}

        return {
            "root_causes": [{"service": s, "fault_kind": k, **cites(RUNS)} for s, k in self.causes],
            "propagation": [{"from": a, "to": b, **cites(self.edge_query)} for a, b in self.edges],
        }

    def services(self) -> set[str]:
        return {service for service, _ in self.causes}.union(*self.edges)


def changes(true: Answer) -> Iterator[tuple[str, Answer]]:
    yield "no change", true
    for cause, effect in sorted(true.edges):
        others = true.edges - {(cause, effect)}
        yield "skipped hop", replace(true, edges=others)
        yield "reversed edge", replace(true, edges=others | {(effect, cause)})
        for beyond in sorted(far for near, far in true.edges if near == effect):
            if (cause, beyond) not in true.edges:
                yield "invented shortcut", replace(true, edges=others | {(cause, beyond)})
    yield "wrong kind", replace(true, causes=[(true.causes[0][0], OTHER_KIND), *true.causes[1:]])
    yield "extra cause", replace(true, causes=[*true.causes, (OTHER_SERVICE, OTHER_KIND)])
    yield "broken SQL", replace(true, edge_query=BROKEN)


def dice(first: set[Item], second: set[Item]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1


def expected(given: Answer, true: Answer, alarms: set[str]) -> dict[str, float]:
    """Sets are enough here, since no service is claimed twice."""
    hits = {service for service, _ in set(given.causes) & set(true.causes)}
    claimed, faulty = ({service for service, _ in it.causes} for it in (given, true))
    named = claimed & faulty

    def reaches(anchors: set[str], hops: set[Edge], directed: bool = True) -> bool:
        graph = (nx.DiGraph if directed else nx.Graph)(list(hops))
        graph.add_nodes_from(anchors | alarms)
        return any(nx.has_path(graph, anchor, alarm) for anchor in anchors for alarm in alarms)

    verified = reaches(named, given.edges & true.edges)
    running = len(given.causes) + len(given.edges) * (given.edge_query == RUNS)
    return {
        "exact_match": set(given.causes) == set(true.causes),
        "precision": len(hits) / len(given.causes),
        "recall": len(hits) / len(true.causes),
        "f1": dice(set(given.causes), set(true.causes)),
        "any_service": bool(named),
        "all_services": named == faulty,
        "service_f1": dice(claimed, faulty),
        "kind_accuracy": len(hits) / len(named),
        "node_f1": dice(given.services(), true.services()),
        "edge_f1": dice(given.edges, true.edges),
        "path_reachability": reaches(named, given.edges),
        "path_reachability_undirected": reaches(named, given.edges, directed=False),
        "path_reachability_hit": reaches(hits, given.edges),
        "path_reachability_hit_undirected": reaches(hits, given.edges, directed=False),
        "verified_path": verified,
        "ungrounded": bool(named) and not verified,
        "sql_exec": running / (len(given.causes) + len(given.edges)),
    }


def compare(recorded: Path) -> list[tuple[str, bool]]:
    """For each change, whether all its measures agree. A case without an alarm has none."""
    faults = planted(json.loads((recorded / "truth.json").read_text()))
    if not faults:
        return []
    with tempfile.TemporaryDirectory() as folder:
        case, answers = Path(folder, "case"), Path(folder, "answers")
        case.mkdir()
        for path in recorded.resolve().iterdir():
            if path.name != "causal_graph.json":
                (case / path.name).symlink_to(path)
        graph = tracewhy("rca", "label", case, "-o", case / "causal_graph.json")
        alarms = {graph["component_to_service"][it["component"]] for it in graph["alarm_nodes"]}
        if not alarms or any(it["verdict"] == "ineffective" for it in graph["faults"]):
            return []
        true = Answer(faults, edges(graph))
        changed = list(changes(true))
        for index, (_, answer) in enumerate(changed):
            (answers / str(index)).mkdir(parents=True)
            (answers / str(index) / "case.json").write_text(json.dumps(answer.document()))
        scores = {int(it["setup"]): it for it in tracewhy("rca", "score", answers, case)["setups"]}

    def agrees(score: Json, answer: Answer) -> bool:
        return all(math.isclose(score[k], it) for k, it in expected(answer, true, alarms).items())

    return [(sort, agrees(scores[index], answer)) for index, (sort, answer) in enumerate(changed)]


def measure(folder: Path) -> Iterator[Figure]:
    cases = [path.parent for path in sorted(folder.glob("*/truth.json"))]
    results = [it for case in each(compare, cases) for it in case]
    for sort, count in Counter(sort for sort, _ in results).items():
        agreed = results.count((sort, True))
        yield Figure(f"{folder.name}, rca score agrees: {sort}", agreed, count, 1)
