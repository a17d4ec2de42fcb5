"""Exact lifting, against the paper's worked examples and against known mixtures."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import causalprism as cp
from causalprism.mixtures.lifting import lemma
from causalprism.mixtures.lifting.derivations import Derivations
from causalprism.mixtures.lifting.steps import Exclude

BINARY = ("0", "1")


def solved(name, **options):
    problem = cp.example(name)
    return cp.disentangle_exact(problem.network, problem.mixture, **options)


def assert_same(found, true, tolerance=1e-9):
    assert set(found.targets) == set(true.targets)
    assert max(abs(found.weight(target) - weight) for target, weight in true) < tolerance


def joint(network, mixture):
    settings = itertools.product(*(node.states for node in network))
    return [
        cp.probability(network, dict(zip(network.names, s, strict=True)), mixture) for s in settings
    ]


@given(st.integers(2, 6), st.integers(0, 2**32))
def test_lemma_finds_the_one_non_negative_solution_with_a_zero(states, seed):
    rng = np.random.default_rng(seed)
    a = rng.uniform(0.01, 1, states)
    x = rng.random(states) * rng.integers(0, 2, states)
    x[rng.integers(states)] = 0
    matrix = a.sum() * np.eye(states) - np.outer(a, np.ones(states))
    assert np.linalg.matrix_rank(lemma.matrix(a)) == states - 1
    assert_allclose(lemma.solve(a, matrix @ x)[0], x, atol=1e-12)


def test_c1_gives_both_of_the_papers_systems():
    first, second = solved("C.1").systems
    for system in (first, second):
        assert_allclose(system.matrix, [[0.5, -0.5], [-0.5, 0.5]], atol=1e-15)
    assert_allclose([first.b, first.x], [[0.5, -0.5], [1, 0]], atol=1e-15)
    assert_allclose([second.b, second.x], [[0.25, -0.25], [0.5, 0]], atol=1e-15)
    assert second.split.kept == pytest.approx(0.5)


def test_c2_lifts_in_the_papers_order_at_the_papers_settings():
    subset, superset = solved("C.2").systems[-2:]
    assert (subset.target, superset.target) == ({"V1": "0"}, {"V1": "0", "V2": "0"})
    assert subset.settings == [{"V1": "0", "V2": "1", "V3": value} for value in BINARY]
    assert superset.settings == [{"V1": "0", "V2": "0", "V3": value} for value in BINARY]
    assert subset.vanishes == [False, True]
    # By hand: P_mix(0,0,0) = ½·⅓·⅖ + ⅓·⅖ + ⅙ = 11/30, less μ·a = ⅕, less 1/15 from do(V1=0).
    assert_allclose(superset.b, [1 / 10, -1 / 10])
    assert_allclose(superset.scaled_overlaps, [[1 / 15, 1 / 10]])


@pytest.mark.parametrize("name", ["B.1", "C.1", "C.2", "knock-out"])
def test_examples_are_recovered(name):
    result = solved(name)
    assert_same(result.mixture, cp.example(name).mixture)
    assert result.finish.verdict == "verified"


def test_a_thousand_random_problems_are_recovered():
    for seed in range(1000):
        family = ("scale-free", "erdos-renyi")[seed // 10 % 2]
        network, mixture = cp.random_problem(1 + seed % 10, states=(2, 4), family=family, seed=seed)
        assert_same(cp.disentangle_exact(network, mixture).mixture, mixture)


@pytest.mark.parametrize("nodes", [150, 500])
def test_a_large_network_is_recovered(nodes):
    network, mixture = cp.random_problem(nodes, seed=nodes)
    assert_same(cp.disentangle_exact(network, mixture).mixture, mixture)


def test_probabilities_below_the_range_of_floats_do_no_harm():
    network = cp.Network(
        cp.Node(f"N{i}", map(str, range(100)), cpd=[0.01] * 100) for i in range(170)
    )
    mixture = cp.Mixture([({}, 0.6), ({"N169": "7"}, 0.4)])
    result = cp.disentangle_exact(network, mixture)
    assert result.systems[-1].c == 0
    assert_same(result.mixture, mixture)


def test_a_function_can_stand_for_the_mixture_and_is_asked_few_questions():
    network, mixture = cp.random_problem(14, seed=3)
    asked = []

    def query(setting):
        asked.append(setting)
        return cp.probability(network, setting, mixture)

    assert_same(cp.disentangle_exact(network, query).mixture, mixture)
    assert len(asked) < 2000 < 3**14


def test_a_function_that_gives_no_probability_is_refused():
    with pytest.raises(cp.InputError, match="2, which is no probability"):
        cp.disentangle_exact(cp.example("C.1").network, lambda setting: 2)


def test_failed_exclusion_can_give_an_equivalent_mixture():
    result = solved("look-alike")
    # A quarter each of do(off) and do(on) is half of a fair switch left alone.
    assert_same(result.mixture, cp.Mixture([({}, 0.75), ({"Switch": "off"}, 0.25)]))
    assert (result.finish.verdict, result.finish.at_fault) == ("equivalent", "Switch")
    assert "same distribution" in str(result)


def test_failed_exclusion_can_give_no_answer():
    with pytest.raises(cp.NotRecoverable, match=r"Exclusion fails at Lamp.*no answer") as failure:
        solved("no answer")
    assert failure.value.steps[-1].at_fault == "Lamp"


def test_a_zero_that_blocks_a_setting_is_named():
    network = cp.Network([cp.Node("A", BINARY, cpd=[1, 0]), cp.Node("B", BINARY, cpd=[0.5, 0.5])])
    result = cp.disentangle_exact(network, cp.Mixture([({"A": "0"}, 1)]))
    assert result.finish.verdict == "equivalent"
    assert "P(A=1) is 0" in result.finish.explanation

    network = cp.Network(
        [
            cp.Node("A", BINARY, cpd=[0.5, 0.5]),
            cp.Node("B", BINARY, ["A"], cpd=[[0.5, 0.5], [1, 0]]),
            cp.Node("C", BINARY, cpd=[0.5, 0.5]),
        ]
    )
    mixture = cp.Mixture([({}, 0.5), ({"A": "0", "B": "0"}, 0.5)])
    with pytest.raises(cp.NotRecoverable, match=r"P\(B=1 \| A=1\) is 0"):
        cp.disentangle_exact(network, mixture)


def test_no_answer_is_ever_wrong_whatever_assumption_fails():
    """The oracle is the joint table, by enumeration."""
    verdicts = set()
    for seed in range(300):
        rng = np.random.default_rng(seed)
        nodes = []
        for node in cp.random_network(1 + seed % 4, states=(2, 3), seed=rng):
            cpd = node.cpd * (rng.random(node.cpd.shape) > 0.25 * (seed % 3 == 0))
            cpd[~cpd.any(axis=1)] = 1
            nodes.append(
                cp.Node(node.name, node.states, node.parents, cpd=cpd / cpd.sum(1)[:, None])
            )
        network = cp.Network(nodes)
        targets = [
            {node.name: str(rng.choice(node.states)) for node in nodes if rng.random() < 0.4}
            for _ in range(4)
        ]
        mixture = cp.Mixture(zip(targets, rng.dirichlet([2] * 4), strict=True))
        finish = cp.walk(cp.Problem.of(network, mixture)).finish
        verdicts.add(finish.verdict)
        if finish.verdict == "verified":
            assert_same(finish.mixture, mixture)
            continue
        assert finish.explanation.startswith(("Exclusion fails at", "Positivity fails: P("))
        if finish.explanation.startswith("Exclusion"):
            used = {target.get(finish.at_fault) for target in mixture.targets}
            assert used >= set(network[finish.at_fault].states)
        if finish.verdict == "equivalent":
            assert_allclose(joint(network, finish.mixture), joint(network, mixture), atol=1e-9)
    assert verdicts == {"verified", "equivalent", "none"}


@pytest.mark.parametrize(
    ("detour", "cause"),
    [
        (cp.Detour(supersets_first=True), "The order is wrong"),
        (cp.Detour(fill={"V2": "0"}), "The setting is wrong"),
    ],
)
def test_c2_fails_with_a_wrong_order_or_setting(detour, cause):
    with pytest.raises(cp.NotRecoverable, match=cause):
        solved("C.2", detour=detour)


def test_each_stage_excludes_a_value_that_no_target_uses():
    network, mixture = cp.random_problem(8, seed=5)
    ends = [s for s in cp.disentangle_exact(network, mixture).steps if isinstance(s, Exclude)]
    assert [end.stage.node.name for end in ends] == list(network.order)
    for end in ends:
        assert all(target.get(end.stage.node.name) != end.state for target in mixture.targets)


@pytest.mark.parametrize("nodes", [3, 12])
def test_each_derivation_adds_up(nodes):
    operators = {"": "", "+": "+", "−": "-", "×": "*", "÷": "/"}
    for system in cp.disentangle_exact(*cp.random_problem(nodes, seed=1)).systems:
        numbers = Derivations(system)
        lines = [*numbers.of_matrix(0, 0), *numbers.of_matrix(1, 2), *numbers.of_kept()]
        for line in [*lines, *numbers.of_b(1), *numbers.of_x(2)]:
            formula = "".join(f"{operators[term.sign]}({term.value!r})" for term in line.terms)
            assert eval(formula or "1") == pytest.approx(line.result.value, abs=1e-9)


def test_real_networks(public_data):
    sachs = cp.read_network(public_data / "networks" / "sachs.bif")
    alarm = cp.read_network(public_data / "networks" / "alarm.bif")
    for seed in range(20):
        mixture = cp.random_mixture(sachs, targets=6, size=(1, 3), seed=seed)
        assert_same(cp.disentangle_exact(sachs, mixture).mixture, mixture)
        mixture = cp.random_mixture(alarm, targets=6, size=(1, 3), seed=seed)
        finish = cp.walk(cp.Problem.of(alarm, mixture)).finish
        if finish.verdict == "verified":
            assert_same(finish.mixture, mixture)
        else:
            assert "Positivity fails: P(PVSAT=" in finish.explanation
