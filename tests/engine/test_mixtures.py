"""Mixtures, their probabilities and samples against pgmpy, the metrics, and random problems."""

import itertools
import json
import math

import numpy as np
import pytest
from pgmpy.inference import VariableElimination
from scipy.stats import chi2_contingency, chisquare

import causalprism as cp
from causalprism.model.assumptions import exclusion_faults
from causalprism.model.probability import MixtureQueries


def pgmpy_probability(network, mixture):
    """P_mix as a function, from pgmpy's own do() and variable elimination."""
    joints = []
    for target, weight in mixture:
        free = [name for name in network.names if name not in target]
        inference = VariableElimination(network.to_pgmpy().do(list(target)))
        joint = inference.query(free, dict(target), show_progress=False) if free else None
        joints.append((target, weight, free, joint))
    return lambda setting: sum(
        weight * (joint.get_value(**{name: setting[name] for name in free}) if free else 1)
        for target, weight, free, joint in joints
        if target.within(setting)
    )


@pytest.mark.parametrize("seed", range(6))
def test_probabilities_agree_with_pgmpy(seed):
    network, mixture = cp.random_problem(4, states=(2, 3), seed=seed)
    oracle = pgmpy_probability(network, mixture)
    nodes = [network[name] for name in network.order]
    codes = np.array(list(itertools.product(*(range(len(n.states)) for n in nodes))), np.uint8)
    for row, log in zip(codes, MixtureQueries(network, mixture)(codes), strict=True):
        setting = {node.name: node.states[code] for node, code in zip(nodes, row, strict=True)}
        assert cp.probability(network, setting, mixture) == pytest.approx(oracle(setting))
        assert math.exp(log) == pytest.approx(oracle(setting))


def test_samples_follow_pgmpys_probabilities():
    network, mixture = cp.random_problem(3, seed=4)
    oracle = pgmpy_probability(network, mixture)
    counts = cp.sample(network, mixture, rows=200_000, seed=1).value_counts()
    expected = [
        200_000 * oracle(dict(zip(network.names, row, strict=True))) for row in counts.index
    ]
    assert chisquare(counts, expected).pvalue > 0.001


def test_samples_look_like_pgmpys_under_do():
    network = cp.example("knock-out").network
    target, shown = {"Kinase": "off"}, ["Receptor", "Factor", "Growth"]
    theirs = network.to_pgmpy().simulate(5000, do=target, seed=1, show_progress=False)
    ours = cp.sample(network, cp.Mixture([(target, 1)]), rows=5000, seed=1)
    counts = [rows[shown].astype(str).value_counts().sort_index() for rows in (ours, theirs)]
    assert chi2_contingency(counts).pvalue > 0.001


def test_a_seed_repeats_and_an_impossible_state_never_comes():
    network = cp.example("B.1").network
    rows = cp.sample(network, rows=10_000, seed=3)
    assert rows.equals(cp.sample(network, rows=10_000, seed=3))
    assert set(rows.query("V1 == '1'").V2) == {"0"}


def test_a_mixture_merges_repeats_and_iterates_as_plain_pairs():
    mixture = cp.Mixture([({"A": "x", "B": "y"}, 0.25), ({}, 0.5), ({"B": "y", "A": "x"}, 0.25)])
    assert json.dumps(list(mixture)) == '[[{"A": "x", "B": "y"}, 0.5], [{}, 0.5]]'
    with pytest.raises(TypeError, match="cannot change"):
        mixture.targets[0]["A"] = "z"


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ([({}, 0.9)], r"sum to 0\.9"),
        ([({}, 1.5), ({"V1": "0"}, -0.5)], r"do\(V1=0\) is -0\.5"),
        ([({"V1": 0}, 1)], "named by text"),
        ([({"V9": "0"}, 1)], "no node 'V9'"),
        ([({"V1": "2"}, 1)], "its states are 0 and 1"),
        ([0.5], "A component is a pair"),
    ],
)
def test_a_faulty_mixture_is_refused(components, message):
    with pytest.raises(cp.InputError, match=message):
        cp.sample(cp.example("C.1").network, cp.Mixture(components), rows=1)


@pytest.mark.parametrize("rows", [0, 1.5, 10**12])
def test_a_bad_number_of_rows_is_refused(rows):
    with pytest.raises(cp.InputError, match=r"rows|limit"):
        cp.sample(cp.example("C.1").network, rows=rows)


def test_metrics_by_hand():
    true = cp.Mixture([({}, 0.5), ({"A": "0"}, 0.3), ({"B": "0"}, 0.2)])
    found = cp.Mixture([({}, 0.4), ({"A": "0"}, 0.3), ({"A": "1"}, 0.2), ({"C": "0"}, 0.1)])
    assert vars(cp.score(true, found)) == pytest.approx(
        {
            "recall": 2 / 3,
            "precision": 1 / 2,
            "rmse": math.sqrt((0.01 + 0.04 + 0.04 + 0.01) / 5),
            "false_positive_rmse": math.sqrt((0.04 + 0.01) / 2),
            "false_negative_rmse": 0.2,
            "misplaced_weight": 0.3,
        }
    )


@pytest.mark.parametrize("family", ["scale-free", "erdos-renyi"])
def test_random_problems_follow_the_protocol(family):
    for seed in range(30):
        network, mixture = cp.random_problem(12, family=family, seed=seed)
        assert 12 <= len(network.edges) <= 60
        assert {len(node.states) for node in network} == {3}
        assert len(mixture) <= 16
        assert mixture.weight({}) > 0
        assert exclusion_faults(network, mixture) == []


def test_scale_free_graphs_have_larger_hubs():
    def hub(family):
        graph = cp.random_network(300, states=2, family=family, seed=1).graph
        return max(degree for _, degree in graph.degree) / len(graph.edges)

    assert hub("scale-free") > 2 * hub("erdos-renyi")
