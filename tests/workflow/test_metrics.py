"""The metrics of `workflow diff` against NLTK, SciPy and networkx, on seeded random workflows."""

import itertools
import random

import networkx as nx
import pytest
from nltk.translate.bleu_score import sentence_bleu
from nltk.translate.gleu_score import sentence_gleu
from scipy.stats import kendalltau

from evals.workflow.pairs import diff

WORDS = ["open", "close", "the", "red", "valve", "pump", "slowly"]


def metrics(pairs):
    return [it["metrics"] for it in diff(pairs, "--no-model")]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_bleu_and_gleu_equal_nltk():
    rng = random.Random(1)

    def steps(count):
        return [" ".join(rng.choices(WORDS, k=rng.randint(4, 7))) for _ in range(count)]

    goldens = [steps(rng.randint(1, 6)) for _ in range(200)]
    pairs = [
        (it, rng.sample(it, rng.randint(1, len(it))) + steps(rng.randint(0, 2))) for it in goldens
    ]
    for (golden, candidate), found in zip(pairs, metrics(pairs), strict=True):
        reference, words = " ".join(golden).split(), " ".join(candidate).split()
        assert found["bleu"] == pytest.approx(sentence_bleu([reference], words), abs=1e-9)
        assert found["gleu"] == pytest.approx(sentence_gleu([reference], words), abs=1e-9)


def test_tau_of_a_shuffled_chain_equals_scipy():
    rng = random.Random(2)
    orders = [rng.sample(range(size), size) for size in rng.choices(range(2, 40), k=100)]
    pairs = [([f"s{at}x" for at in sorted(it)], [f"s{at}x" for at in it]) for it in orders]
    for order, found in zip(orders, metrics(pairs), strict=True):
        assert found["kendall_tau"] == pytest.approx(kendalltau(sorted(order), order).statistic)


def test_graph_f1_equals_a_maximum_clique_of_the_modular_product():
    rng = random.Random(3)

    def graph():
        made = nx.DiGraph()
        made.add_nodes_from(f"s{at}x" for at in rng.sample(range(30), 26))
        made.add_edges_from(it for it in itertools.combinations(made, 2) if rng.random() < 0.08)
        return made

    def plain(made):
        return {"steps": [{"id": it, "text": it} for it in made], "edges": list(made.edges)}

    graphs = [(graph(), graph()) for _ in range(60)]
    for pair, found in zip(graphs, metrics([tuple(map(plain, it)) for it in graphs]), strict=True):
        one, other = map(nx.transitive_closure, pair)
        product = nx.complete_graph(set(one) & set(other))
        product.remove_edges_from(set(one.edges) ^ set(other.edges))
        assert found["graph_f1"] == pytest.approx(nx.max_weight_clique(product, None)[1] / 26)
