"""The estimator's own numerical pieces, against scipy and against closed forms."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

import causalprism as cp
from causalprism.columns.experiment import observe
from causalprism.mixtures.likelihood.estimator import fit_baseline
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import Change, How
from causalprism.mixtures.likelihood.mechanisms.prior import choose_prior
from causalprism.mixtures.likelihood.objective import Prices
from causalprism.mixtures.likelihood.sample import Distinct, thinned_counts
from causalprism.mixtures.likelihood.searching.information import profiled
from causalprism.mixtures.likelihood.weights import best_addition, nonnegative_minimum
from causalprism.model.variables import Variable

seeds = st.integers(0, 10**6)


def coded(observations, target):
    pairs = ((place, one) for place, one in enumerate(observations.variables) if one.name in target)
    return frozenset(
        Change(at, How.STATE, (one.states.index(target[one.name]),)) for at, one in pairs
    )


def fitted(observations, targets):
    sample = Distinct.of(observations.mixed, observations.variables).sample
    start = {coded(observations, target): 1 / len(targets) for target in targets}
    return Fit.of(fit_baseline(observations).mechanisms(sample), start).settled(within=1e-6)


@given(seeds, st.integers(1, 12))
def test_nonnegative_minimum_is_nonnegative_least_squares(seed, size):
    rng = np.random.default_rng(seed)
    matrix, goal = rng.normal(size=(size + 3, size)), rng.normal(size=size + 3)
    found = nonnegative_minimum(matrix.T @ matrix, matrix.T @ goal)
    assert found == pytest.approx(optimize.nnls(matrix, goal)[0], abs=1e-5)


@given(seeds)
def test_best_addition_finds_the_top(seed):
    ratio = np.random.default_rng(seed).lognormal(1, 2, 50)
    top = optimize.minimize_scalar(lambda w: 60 * w - np.log1p(w * ratio).sum(), bounds=(0, 1))
    assert best_addition(np.ones(50), ratio, 60)[1] == pytest.approx(-top.fun, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_weights_match_plain_em_on_the_truncated_factorisation(seed):
    network, mixture = cp.random_problem(4, seed=seed)
    mixed = cp.sample(network, mixture, rows=300, seed=seed)
    rows = mixed.to_dict("records")
    joint = np.array([[cp.probability(network, row, t) for row in rows] for t in mixture.targets])
    weights = np.array(mixture.weights)
    for _ in range(5000):
        weights *= (joint / (weights @ joint)).mean(axis=1)
    fit = fitted(observe(network, mixed), mixture.targets)
    natural = np.log([cp.probability(network, row) for row in rows]).sum()
    assert fit.evidence + natural == pytest.approx(np.log(weights @ joint).sum(), abs=0.01)


def test_the_evidence_is_close_to_the_exact_bayes_factor():
    """One node: sum over how many of the "on" rows were set, with the CPD integrated out."""
    network = cp.Network([cp.Node("X", ["on", "off"], cpd=[0.5, 0.5])])
    mixed = pd.DataFrame({"X": ["on"] * 60 + ["off"] * 40})
    observations = observe(network, mixed, pd.DataFrame({"X": ["on"] * 30 + ["off"] * 70}))
    null, hit = fitted(observations, [{}]), fitted(observations, [{}, {"X": "on"}])
    prior, weight, k = hit.mechanisms.tables.baseline[0] - 30, hit.weights[1], np.arange(61)
    natural = special.betaln(prior + 90 - k, prior + 110)
    labels = np.log(special.comb(60, k)) + k * math.log(weight) + (100 - k) * math.log1p(-weight)
    exact = special.logsumexp(natural + labels) - natural[0]
    assert hit.evidence - null.evidence == pytest.approx(exact, abs=0.1)


def test_the_profiled_model_gives_the_variance_of_two_proportions():
    """One node, at π = 0: π = (f − p) / (1 − p), and both f and p are sample proportions."""
    network = cp.Network([cp.Node("X", ["on", "off"], cpd=[0.5, 0.5])])
    baseline = pd.DataFrame({"X": ["on"] * 300 + ["off"] * 700})
    observations = observe(network, pd.concat([baseline] * 20), baseline)
    model = profiled(fitted(observations, [{}]), [coded(observations, {"X": "on"})])
    variance = 0.3 * 0.7 * (1 / 1000 + 1 / 20_000) / 0.7**2
    assert model.covariance([0, 1])[1, 1] == pytest.approx(variance, rel=0.02)


@pytest.mark.parametrize("strength", [0.1, 1, 6])
def test_the_prior_finds_the_concentration_that_drew_the_cpd(strength):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(15, rng.dirichlet([strength] * 3, 3**6)).astype(float)
    assert choose_prior(counts, (3,) * 6).uniform_strength == pytest.approx(strength, rel=0.3)


@given(seeds)
def test_setting_one_more_node_always_costs_more(seed):
    network = cp.random_network(6, states=(2, 5), seed=seed)
    prices = Prices(
        [Variable(node.name, "category", node.states) for node in network],
        1000,
        1000,
        [0] * 6,
        is_repaired=False,
    )
    chain = [frozenset(Change(node, How.STATE, (0,)) for node in range(size)) for size in range(7)]
    assert (np.diff([prices.least(target, ()) for target in chain]) > 0).all()


@given(seeds)
def test_thinning_keeps_the_proportions(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 500, 20) + np.eye(20)[0] * 500
    thinned = thinned_counts(counts, 100, rng)
    assert thinned.sum() == 100
    assert np.abs(thinned - 100 * counts / counts.sum()).max() < 2
