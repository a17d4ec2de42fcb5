"""A second look at each link, when the measurements share hidden factors.

Each series is then a noisy stand-in for the factors. In a regression on all of them, many get a
coefficient only because they help to cancel the factors out of a true cause. So a link must also
show when its cause alone is added to the factors' own past, and what is left of the factors is
taken out along both sides. A hub, which truly moves most series, keeps what they have in common.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalprism.arrays import Floats
from causalprism.impact.adjusted.baseline import choose_baseline
from causalprism.impact.adjusted.checks import threshold, two_sided
from causalprism.impact.adjusted.diary import centred
from causalprism.impact.adjusted.lags import choose_lags, in_window, lagged
from causalprism.impact.adjusted.preparation import Plan
from causalprism.impact.adjusted.regression import regress
from causalprism.impact.adjusted.subjects import Outcome
from causalprism.impact.factors import SERIES_PER_FACTOR, find_loadings, robust_projection


def pairwise_p(plan: Plan, outcomes: Sequence[Outcome], alpha: Floats) -> tuple[int, Floats]:
    """How many factors the shared regression leaves, and each link's p-value in the second look."""
    (at, task), accounts = plan.tasks[-1], outcomes[-1].accounts
    p = np.zeros(alpha.shape)
    if len(at) < SERIES_PER_FACTOR or not accounts:
        return 0, p
    residuals = np.vstack([account.residuals for account in accounts])
    noise = residuals.std(axis=0) + 1e-30
    loadings = find_loadings((residuals / noise).T, len(residuals))
    if not loadings.size:
        return 0, p

    effects, causes = centred(plan.diary.effects[:, at]) / noise, centred(plan.diary.causes)
    causes /= causes.std(axis=0) + 1e-30
    scores = effects @ loadings.astype(effects.dtype)
    is_gap = np.isnan(plan.diary.effects[:, at]).all(axis=1, keepdims=True)
    diary = replace(plan.diary, causes=scores, effects=np.where(is_gap, np.nan, effects))
    windows = [window._replace(start=max(window.start, 1)) for window in task.windows]
    lags, rows = choose_lags(diary, windows, max(window.end for window in windows), with_own=False)
    baseline = choose_baseline(diary, lags, rows, ())
    fit = regress(lagged(diary, lags, rows), len(at), rows, diary.subjects[rows], baseline)

    cause_loadings = np.asarray(causes.T @ scores / len(scores), float)
    z = np.empty((len(cause_loadings), len(windows), len(at)))
    for place, window in enumerate(windows):
        sums, spread = fit.probe(in_window(causes, window, rows))
        common = robust_projection(sums, loadings)
        is_hub = np.median(np.abs(common) / spread, axis=1, keepdims=True) > threshold(len(z))
        sums -= common * ~is_hub
        if len(z) >= SERIES_PER_FACTOR * loadings.shape[1]:
            sums -= robust_projection(sums.T, cause_loadings).T
        z[:, place] = sums / spread
    by_link = z.reshape(len(alpha), -1)
    p[:, at] = two_sided(by_link * (by_link * alpha[:, at] > 0))
    return loadings.shape[1], p
