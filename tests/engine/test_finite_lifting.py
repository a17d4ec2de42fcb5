"""DISENTANGLE-FINITE."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pgmpy.models import DiscreteBayesianNetwork

import causalprism as cp
from causalprism.mixtures.lifting.frequencies import RowFrequencies
from causalprism.model.assumptions import exclusion_faults
from causalprism.model.rows import Rows
from causalprism.model.sampling import sample_codes

COIN = cp.Network([cp.Node("A", ["h", "t"], cpd=[0.5, 0.5])])


def tosses(heads, tails):
    return pd.DataFrame({"A": ["h"] * heads + ["t"] * tails})


def test_rows_in_the_exact_proportions_give_c1():
    rows = pd.DataFrame({"V1": ["0"] * 4, "V2": ["0", "0", "0", "1"]})
    problem = cp.example("C.1")
    result = cp.disentangle(problem.network, rows, method="lifting")
    assert cp.score(problem.mixture, result.mixture).misplaced_weight < 1e-12


def test_a_pgmpy_model_brings_its_cpds():
    result = cp.disentangle(COIN.to_pgmpy(), tosses(70, 30), method="lifting")
    assert result.mixture.weight({"A": "h"}) == pytest.approx(0.4)


def test_candidates_and_residuals_by_hand():
    # b = (0.2, −0.2). With x_h = 0 the line gives (0, −0.4), clipped to 0; with x_t = 0, (0.4, 0).
    (system,) = cp.disentangle(COIN, tosses(70, 30), method="lifting").systems
    assert_allclose(system.split.candidates, [[0, 0], [0.4, 0]], atol=1e-12)
    assert_allclose(system.residuals, [0.2 * 2**0.5, 0], atol=1e-12)
    assert system.split.kept == pytest.approx(0.6)


def test_epsilon_prunes_a_lift_or_what_is_left():
    light = cp.disentangle(COIN, tosses(51, 49), method="lifting", epsilon=0.05)
    assert list(light.mixture) == [({}, 1)]
    assert light.systems[0].split.pruned == (({"A": "h"}, pytest.approx(0.02), "below ε"),)
    heavy = cp.disentangle(COIN, tosses(99, 1), method="lifting", epsilon=0.05)
    assert list(heavy.mixture) == [({"A": "h"}, pytest.approx(1))]


def test_delta_mends_only_rows_with_a_zero():
    def cpd(baseline):
        options = {"baseline": baseline, "method": "lifting", "delta": 0.1}
        return cp.disentangle(COIN, tosses(1, 1), **options).network["A"].cpd

    assert_allclose(cpd(tosses(5, 0)), [[1.1 / 1.2, 0.1 / 1.2]])
    assert_allclose(cpd(tosses(3, 1)), [[0.75, 0.25]])


def test_estimated_cpds_agree_with_pgmpy():
    network = cp.example("knock-out").network
    rows = cp.sample(network, rows=20_000, seed=1)
    ours = cp.disentangle(network.graph, rows[1:], baseline=rows, method="lifting").network
    theirs = cp.Network.from_pgmpy(DiscreteBayesianNetwork(network.edges).fit(rows))
    for _, row in rows.head(200).iterrows():
        assert cp.probability(ours, dict(row)) == pytest.approx(cp.probability(theirs, dict(row)))


@given(st.integers(1, 7), st.integers(1, 300), st.sampled_from([0, 1e-3, 0.1]), st.integers(0, 999))
def test_any_rows_give_a_mixture_that_satisfies_exclusion(nodes, rows, epsilon, seed):
    network, mixture = cp.random_problem(nodes, states=(2, 3), seed=seed)
    mixed = cp.sample(network, mixture, rows=rows, seed=seed)
    baseline = cp.sample(network, rows=rows, seed=seed + 1)
    result = cp.disentangle(network, mixed, baseline=baseline, method="lifting", epsilon=epsilon)
    assert min(result.mixture.weights) >= epsilon - 1e-12
    assert exclusion_faults(network, result.mixture) == []
    for system in result.systems:
        assert system.x.sum() + system.split.kept == pytest.approx(system.weight)


@pytest.mark.parametrize("has_counts", [False, True])
def test_frequencies_agree_with_counting_past_64_bit_keys(has_counts):
    network, mixture = cp.random_problem(90, seed=2)
    rng = np.random.default_rng(0)
    codes = sample_codes(network, mixture, 300, rng)
    counts = rng.integers(0, 4, 300).astype(float) if has_counts else None
    frequencies = RowFrequencies(network, Rows(codes, pd.RangeIndex(300), counts))
    table = np.column_stack(list(codes.values()))
    settings = table[:40].copy()
    settings[20:, 30] = (settings[20:, 30] + 1) % 3
    for nodes in (1, 5, 39, 40, 41, 75, 90):
        matches = (table[:, None, :nodes] == settings[:, :nodes]).all(axis=2)
        assert_allclose(np.exp(frequencies(settings[:, :nodes])), np.average(matches, 0, counts))


def test_recall_is_near_the_papers_at_four_nodes():
    """0.96 at 2¹⁴ rows, by the authors' program. benchmarks/lifting.py has the other sizes."""
    recalls = []
    for seed in range(60):
        network, mixture = cp.random_problem(4, seed=seed)
        mixed = cp.sample(network, mixture, rows=2**14, seed=seed + 1000)
        baseline = cp.sample(network, rows=2**14, seed=seed + 2000)
        found = cp.disentangle(network.graph, mixed, baseline=baseline, method="lifting")
        recalls.append(cp.score(mixture, found.mixture).recall)
    assert np.mean(recalls) == pytest.approx(0.96, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lifting", "epsilon": -1}, "ε is -1"),
        ({"method": "lifting", "epsilon": "small"}, "are numbers"),
        ({"method": "lifting", "delta": 0}, "δ is 0"),
        ({"method": "lifting", "resamples": 5}, "belongs to the likelihood method"),
        ({"epsilon": 0.1}, "belong to the lifting method"),
        ({"method": "magic"}, "likelihood and lifting"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(cp.InputError, match=message):
        cp.disentangle(COIN, tosses(1, 1), **options)
