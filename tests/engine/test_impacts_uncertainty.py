"""Errors, false-discovery control and common factors, against statsmodels and simulation."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.api import OLS, add_constant
from statsmodels.sandbox.regression.gmm import IV2SLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.sandwich_covariance import S_hac_simple

import causalprism as cp

paper = partial(cp.impacts, method="paper")
both_methods = pytest.mark.parametrize("method", ["adjusted", "paper"])


def noisy_series(seed, times, windows):
    """Events, their counts W, and an effect with AR(0.8) noise and blanks."""
    random = np.random.default_rng(seed)
    series = pd.DataFrame(random.random((times, 3)) < 0.1, columns=list("abc"))
    counts = pd.concat(
        [series[name].rolling(s - r + 1).sum().shift(r) for name in "abc" for r, s in windows],
        axis=1,
    )
    effect = counts.iloc[:, 0] + lfilter([1], [1, -0.8], random.normal(size=times))
    series["e"] = effect.mask(random.random(times) < 0.2)
    used = series["e"].notna() & counts.notna().all(axis=1)
    return series, counts[used].to_numpy(), series["e"][used].to_numpy()


def test_single_lags_give_least_squares_with_newey_west_errors():
    windows = [(1, 1), (2, 2)]
    series, counts, effect = noisy_series(0, 3000, windows)

    found = paper(series, windows, list("abc"))

    options = {"maxlags": found.fit.lags[0], "use_correction": True}
    oracle = OLS(effect, add_constant(counts)).fit(cov_type="HAC", cov_kwds=options)
    frame = found.to_frame(details=True)
    assert list(frame["alpha"]) == pytest.approx(oracle.params[1:], abs=1e-10)
    # Ours carry one more small-sample factor, for the number of separate stretches.
    widening = np.sqrt(1 + 1 / found.fit.freedom[:, 0])
    assert list(frame["error"] / widening) == pytest.approx(oracle.bse[1:], rel=1e-6)
    assert widening.max() < 1.01
    assert list(frame["q_value"]) == pytest.approx(
        multipletests(frame["p_value"], 0.05, "fdr_by")[1]
    )


# The long series takes the fast path, which uses fewer stretches.
@pytest.mark.parametrize(("times", "tolerance"), [(3000, 1e-6), (150_000, 0.02)])
def test_wide_windows_give_instrumental_variables(times, tolerance):
    windows = [(1, 2), (3, 7)]
    series, counts, effect = noisy_series(1, times, windows)

    found = paper(series, windows, list("abc"))

    w, z = add_constant(counts), add_constant(1.0 * (counts > 0))
    oracle = IV2SLS(effect, w, z).fit()
    bread = np.linalg.inv(z.T @ w)
    meat = S_hac_simple(z * oracle.resid[:, None], found.fit.lags[0])
    errors = np.sqrt(np.diag(bread @ meat @ bread.T) * len(w) / oracle.df_resid)[1:]
    assert found.fit.alpha[:, 0] == pytest.approx(oracle.params[1:], abs=1e-9)
    widening = np.sqrt(1 + 1 / found.fit.freedom[:, 0])
    assert found.fit.errors[:, 0] / widening == pytest.approx(errors, rel=tolerance)


def test_intervals_cover_and_false_discoveries_stay_rare():
    windows = [(1, 1), (2, 5)]
    frames = [
        paper(noisy_series(seed, 1500, windows)[0], windows, list("abc")).to_frame()
        for seed in range(200)
    ]
    truth = np.array([1, 0, 0, 0, 0, 0])
    covered = [(frame["low"] <= truth) & (truth <= frame["high"]) for frame in frames]
    false = [f["significant"][1:].sum() / max(f["significant"].sum(), 1) for f in frames]
    assert 0.92 < np.mean(covered) < 0.98
    assert np.mean(false) < 0.05


@both_methods
def test_unrelated_rare_events_give_no_links(method):
    """A rare effect often stays at 0 in every window, which plain sandwich errors call certain."""
    series = pd.DataFrame(1 * (np.random.default_rng(0).random((2000, 12)) < 0.02))
    assert not cp.impacts(series, [1, 2], method=method).to_frame()["significant"].any()


@both_methods
def test_one_occurrence_gives_an_estimate_but_no_interval(method):
    series = pd.DataFrame(
        {"a": np.arange(500) == 99, "e": np.random.default_rng(0).normal(size=500)}
    )
    found = cp.impacts(series, [1], "a", method=method)
    assert found.to_frame()[["alpha", "low", "p_value"]].isna().iloc[0].tolist() == [0, 1, 1]
    assert "no interval" in found.caveats()[0]


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@both_methods
def test_the_unit_of_an_effect_changes_no_p_value(scale, method):
    series = noisy_series(0, 500, [(1, 1)])[0]
    frame = cp.impacts(
        series.assign(f=series["e"] * scale), [1], list("abc"), method=method
    ).to_frame()
    assert list(frame["p_value"][3:]) == pytest.approx(list(frame["p_value"][:3]), rel=1e-4)


def market(seed):
    random = np.random.default_rng(seed)
    factor = lfilter([1], [1, -0.8], random.normal(size=3000))
    return pd.DataFrame(
        np.outer(factor, random.uniform(0.5, 1.5, 15)) + random.normal(size=(3000, 15))
    )


def links(series, **options):
    frame = cp.impacts(series, [1], **options).to_frame().query("significant")
    return set(zip(frame["cause"], frame["effect"], strict=True))


@both_methods
def test_links_that_a_hidden_factor_explains_are_held_back(method):
    series = market(0)
    series[9] += (series[2] > series[2].median()).shift(1, fill_value=False)
    assert links(series, method=method) == {("2", "9")}
    # Numbers stand in for the factor better than their halves do, so fewer links are false.
    false_links = {"paper": 20, "adjusted": 10}[method]
    assert len(links(series, method=method, common_factors=False)) > false_links


@both_methods
def test_a_cause_that_truly_moves_every_series_is_not_held_back(method):
    news = pd.Series(np.random.default_rng(1).random(3000) < 0.2)
    series = market(0).add(news.shift(1, fill_value=False), axis=0).assign(news=news)
    assert links(series, method=method) == {("news", str(effect)) for effect in range(15)}


@both_methods
def test_finance(public_data, method):
    scores = []
    for path in sorted((public_data / "finance" / "returns").iterdir()):
        lines = (public_data / "finance" / "truth" / path.stem).read_text().split()
        frame = cp.impacts(path, [1, 2, 3], method=method).to_frame().query("significant")
        found = {f"{row.cause},{row.effect},{row.start}" for row in frame.itertuples()}
        if lines:
            scores.append(2 * len(found & {*lines}) / (len(found) + len({*lines})))
        else:
            assert not found
    assert np.mean(scores) >= (0.95 if method == "adjusted" else 0.85)
