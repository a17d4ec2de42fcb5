"""The paper's method, from a series that was read to its result."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats
from causalprism.impact.factors import factor_shares, find_loadings
from causalprism.impact.linear import as_index
from causalprism.impact.paper.caveats import find_caveats
from causalprism.impact.paper.design import Design, count_windows
from causalprism.impact.paper.estimation import Fit, estimate, fitted_series, refit, sample_at
from causalprism.impact.paper.system import System, build_system
from causalprism.impact.paper.walkthrough import Walkthrough, walk_through
from causalprism.impact.result import Estimates, Impacts
from causalprism.impact.significance import judge_links, p_values, q_values
from causalprism.progress import Progress, part
from causalprism.timeseries.series import Series, reference_notes

_MOST_LAGS = 10
_SAMPLED_TIMES = 20_000
"""Enough to find the loadings of any factor that matters."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PaperImpacts(Impacts):
    design: Design
    fit: Fit

    method = "paper"

    @property
    def paper(self) -> "PaperImpacts":
        return self

    def steps(self, effect: str) -> Walkthrough:
        at = self._position(effect)
        values, links = self.values[at, self.design.points], self.significant[:, at]
        return walk_through(self.design, self.effects[at], values, links, int(self.fit.lags[at]))

    def responses(self, effect: str | None = None) -> pd.DataFrame:
        windows, frame = (
            self.design.windows,
            self._frame if effect is None else self.impacts_on(effect),
        )
        frame = frame.loc[frame.index.repeat(frame["end"] - frame["start"] + 1)]
        frame = frame.assign(lag=frame["start"] + frame.groupby(level=0).cumcount())
        groups = frame.groupby(["effect", "cause", "state", "lag"], sort=False)
        sums = groups[["alpha", "low", "high"]].sum(min_count=1)
        if len(windows) > 1:  # where windows overlap, their impacts add up and their margins do not
            sums.loc[groups.size() > 1, ["low", "high"]] = np.nan
        return sums.reset_index()[["cause", "state", "effect", "lag", "alpha", "low", "high"]]

    def _fitted(self, at: int) -> Floats:
        return fitted_series(self.design, self.fit.solution[:, at], self.values[at])


def solve_paper(
    series: Series, rate: float, with_factors: bool, progress: Progress
) -> PaperImpacts:
    design = count_windows(series.timeline, series.variables, series.windows, series.fill_gaps)
    used = series.values[:, as_index(design.points)]
    fit, system = estimate(design, used, part(progress, 0, 0.95))
    progress(0.95, "Testing the links")
    factors, shares = _factors(design, used, fit, system, rate) if with_factors else (0, 0)
    plain = p_values(fit.alpha, fit.errors, fit.freedom)
    without = p_values(fit.alpha - shares, fit.errors, fit.freedom) if factors else 0
    caveats = find_caveats(fit, design.causes)
    return PaperImpacts(
        design=design,
        effects=series.effects,
        values=series.values,
        fit=fit.without_residuals(),
        estimates=Estimates(fit.alpha, fit.errors, fit.freedom, fit.measured, caveats),
        tests=judge_links(plain, rate, factors, without),
        times_used=len(design.points),
        read_as=(*series.notes, *design.notes, *reference_notes(design.variables)),
        options=series.options | ({} if with_factors else {"Common factors": "ignored"}),
    )


def _factors(
    design: Design, values: Floats, fit: Fit, system: System | None, rate: float
) -> tuple[int, Floats | float]:
    """``system`` covers all the design's points, if it is known."""
    times = values.shape[1]
    sampled = fit.residuals[:, :: -(-times // _SAMPLED_TIMES)]
    loadings = find_loadings(sampled, min(sampled.shape[1], times / (fit.lags.max() + 1)))
    if not loadings.size:
        return 0, 0
    shares = factor_shares(fit.alpha, fit.noise, loadings)
    scores = np.zeros((loadings.shape[1], times))
    for effect in np.flatnonzero(fit.noise > 0):
        centred = np.nan_to_num(values[effect] - np.nanmean(values[effect]))
        scores += np.outer(loadings[effect] / fit.noise[effect], centred)
    system = system or build_system(sample_at(design, np.ones(times, bool)))
    lags = min(max(window.end for window in design.windows), _MOST_LAGS)
    shares[_moves_factors(system, scores, max(lags, 1), rate)] = 0
    return loadings.shape[1], shares


def _moves_factors(system: System, scores: Floats, lags: int, rate: float) -> Booleans:
    """Which causes move a factor, once the factors' own past is allowed for."""
    count, times = scores.shape
    past = np.zeros((lags * count, times))
    for lag in range(1, min(lags + 1, times)):
        past[(lag - 1) * count : lag * count, lag:] = scores[:, :-lag]
    both = refit(system, np.vstack([scores, past]))
    unexplained = both.residuals * both.noise[:, None]
    carried = np.linalg.lstsq(unexplained[count:].T, unexplained[:count].T)[0]
    news = refit(system, scores - carried.T @ past)
    q = q_values(p_values(news.alpha, news.errors, news.freedom))
    return np.asarray((q <= rate).any(axis=1))
