"""Readings that their own value hides: those at an instrument's limit, or lost when high or low.

Least squares would shrink every impact. So the regression is fitted by maximum likelihood with
normal noise, on the rows whose past was seen. This is Tobin's (1958) model, except that a reading
may be hidden with some chance only, which is estimated for each band of values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.impact.adjusted.baseline import Baseline, choose_baseline
from causalprism.impact.adjusted.checks import threshold
from causalprism.impact.adjusted.diary import Diary, centred
from causalprism.impact.adjusted.lags import Lags, lagged, usable_rows
from causalprism.impact.adjusted.regression import Regression, regress
from causalprism.impact.adjusted.responses import Responses
from causalprism.progress import Progress
from causalprism.timeseries.windows import Window

SEEN, LOW, HIGH, LOST = -1, 0, 1, 2
_LEAST_SHARE = 0.02
_BANDS = (0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1)
"""The quantiles of the readings between which the chance of a blank is taken to be even."""
_MOST_ROUNDS = 50
_SETTLED = 0.001
"""The fit stops when the fitted values move by less than this many deviations of the noise."""
_LEAST_WEIGHT = 1e-4


@dataclass(frozen=True, eq=False)
class Hidden:
    kinds: Integers
    """For each step: ``SEEN``, or how its reading is hidden."""
    edges: Floats
    """Between the bands of values. The first band is ``LOW``, and the last ``HIGH``."""


def find_hidden(diary: Diary, lags: Lags, fit: Regression) -> Hidden | None:
    values = diary.effects[:, 0].round(9)  # the mean of equal readings may be a little off
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 20:
        return None
    kinds, ends = np.full(len(values), SEEN), [-np.inf, np.inf]
    for kind, inward in ((LOW, slice(6)), (HIGH, slice(-1, -7, -1))):
        (limit, *near), (pile, *others) = distinct[inward], counts[inward]
        # No amount lies below 0, and no percentage above 100.
        is_natural = limit == 0 or (0 < limit < np.nanstd(values) / 2, limit == 100)[kind]
        if pile > max(_LEAST_SHARE * counts.sum(), 4 * max(others)) and not is_natural:
            # The pile may be written as half the limit, so the readings beside it mark the edge.
            kinds[values == limit], ends[kind] = kind, near[0] - (near[-1] - near[0]) / 8
    bands = np.empty(0)
    if _are_lost_by_value(diary, lags, fit):
        bands = np.quantile(values[(kinds == SEEN) & ~np.isnan(values)], _BANDS)
        bands[-1] = np.nextafter(bands[-1], np.inf)
        kinds[np.isnan(values)] = LOST
    edges = np.r_[-np.inf, ends[LOW], bands, ends[HIGH], np.inf]
    return Hidden(kinds, edges) if (kinds != SEEN).any() else None


def _are_lost_by_value(diary: Diary, lags: Lags, fit: Regression) -> bool:
    """Whether blanks follow high or low readings, and neither those nor the causes explain them.

    A blank that is due to the reading before it, or to an event, biases nothing.
    """
    values = diary.effects[:, 0]
    is_blank = np.isnan(values)
    rows = 1 + np.flatnonzero(~is_blank[:-1] & (diary.ages[1:] >= lags.horizon))
    lost, before = is_blank[rows], values[rows - 1]
    if not max(10, _LEAST_SHARE * len(rows)) <= lost.sum() < len(rows) or not before.std():
        return False
    lean = np.corrcoef(lost, before)[0, 1]
    if abs(lean) * np.sqrt(len(rows)) < threshold(1):
        return False

    # Among rows whose last readings are alike, blanks must gather where the causes push that way.
    width = len(fit.inverse) - len(lags.own)
    push = centred(lagged(diary, lags, rows)[:, :width]) @ fit.coefficients[:width, 0]
    alike = np.argsort(before)[: len(rows) // 10 * 10].reshape(-1, 10).T
    products = centred(push[alike]) * centred(lost[alike] * 1.0)
    if np.sign(lean) * products.sum() <= 2 * np.linalg.norm(products):
        return False

    # And the reading after a blank must lie further that way than the earlier ones foretell.
    skipping = replace(lags, own=(2, 3))
    rows = np.flatnonzero(usable_rows(diary, skipping)[0])
    if len(rows) < 3 * width:
        return False
    baseline = choose_baseline(diary, skipping, rows, ())
    fit = regress(lagged(diary, skipping, rows), 1, rows, diary.subjects[rows], baseline)
    return bool(np.sign(lean) * np.divide(*fit.probe(is_blank[rows - 1, None] * 1.0))[0, 0] > 1)


def regress_hidden(
    diary: Diary, hidden: Hidden, lags: Lags, shifts: list[int], progress: Progress
) -> tuple[Regression, Lags] | None:
    """By Fisher scoring, each round of which is a weighted regression. None, if rows are few."""
    is_hidden = hidden.kinds != SEEN
    values = np.where(hidden.kinds == LOST, np.nanmean(diary.effects), diary.effects[:, 0]).round(9)
    diary = replace(diary, effects=values[:, None])
    lags, rows = _rows_with_a_seen_past(diary, is_hidden, lags)
    for at in shifts:
        rows = rows[(rows < at) | (rows > at + max(lags.own, default=0))]
    matrix, kinds, readings = lagged(diary, lags, rows), hidden.kinds[rows], values[rows]
    if np.count_nonzero(kinds == SEEN) < 3 * matrix.shape[1]:
        return None
    baseline = choose_baseline(diary, lags, rows, shifts)
    seen = np.histogram(readings[kinds == SEEN], hidden.edges[1:-1])[0]
    chances = np.zeros((3, len(hidden.edges) - 1))  # of each way to be hidden, in each band
    chances[LOW, 0] = chances[HIGH, -1] = 1
    chances[LOST, 1:-1] = np.mean(kinds == LOST)
    means, working, roots, noise = readings, readings, np.ones((len(rows), 1)), 0.0
    for done in range(_MOST_ROUNDS):
        progress(1 - 0.8**done, "Allowing for hidden readings")
        matrix[:, -1] = working
        weighted = Baseline(csr_array(baseline.columns * roots), baseline.parts)
        fit = regress(matrix * roots, 1, rows, diary.subjects[rows], weighted)
        last, means = means, working - fit.residuals[:, 0] / roots[:, 0]
        noise = noise or float(fit.noise[0])
        if np.std((means - last) * roots[:, 0]) <= _SETTLED * noise:
            break
        moments = _band_moments((hidden.edges - means[:, None]) / noise)
        chances[LOST, 1:-1] = _chances_of_loss(moments[0, kinds == LOST, 1:-1], chances, seen)
        mass, first, second = moments @ chances.T
        shift = first / (mass + 1e-300)
        spread = np.clip(second / (mass + 1e-300) - shift**2, 0, None)
        own, at = (np.arange(len(rows)), kinds), kinds != SEEN
        scores = np.where(at, shift[own], (readings - means) / noise)
        weights = np.maximum(1 - (mass * spread).sum(axis=1), _LEAST_WEIGHT)
        working, roots = means + noise * scores / weights, np.sqrt(weights)[:, None]
        lost_squares = (at * spread[own]).sum() * fit.spare / len(rows)
        noise *= np.sqrt((scores @ scores + lost_squares) / max(fit.spare, 1))
    return fit, lags


def _rows_with_a_seen_past(diary: Diary, is_hidden: Booleans, lags: Lags) -> tuple[Lags, Integers]:
    """The most own lags that keep four fifths of the rows which one of them would keep."""
    found = []
    for order in (1, 2, 4, 8):
        fewer = replace(lags, own=lags.own[:order])
        usable = usable_rows(diary, fewer)[0]
        for lag in fewer.own:
            usable[lag:] &= ~is_hidden[:-lag]
        found.append((fewer, np.flatnonzero(usable)))
    return [one for one in found if len(one[1]) >= 0.8 * len(found[0][1])][-1]


def _band_moments(edges: Floats) -> Floats:
    """3 × rows × bands: the integrals of 1, z and z² under the normal density."""
    edges = edges.clip(-7, 7)
    density = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    return np.diff([ndtr(edges), -density, ndtr(edges) - edges * density])


def _chances_of_loss(masses: Floats, chances: Floats, seen: Integers) -> Floats:
    """By EM: each blank is shared among the bands, and set against the readings that are there."""
    found = chances[LOST, 1:-1]
    for _ in range(20):
        lost = found * (1 / (masses @ found + 1e-300) @ masses)
        found = lost / np.maximum(lost + seen, 1e-300)
    return found


def widened(found: Responses, diary: Diary, hidden: Hidden, spans: Sequence[Window]) -> Responses:
    """Intervals that reach as far as if the hidden readings had shown none of the impact."""
    weights, is_hidden = centred(diary.causes) ** 2, hidden.kinds != SEEN
    lags = range(max(span.end for span in spans) + 1)
    shares = np.array([is_hidden[lag:] @ weights[: len(weights) - lag] for lag in lags])
    shares = (shares / (weights.sum(axis=0) + 1e-100)).clip(0, 0.99)
    odds = np.array([shares[start : end + 1].mean(axis=0) for start, end in spans]).T[..., None]
    return replace(found, errors=found.errors + np.abs(found.means) * odds / (1 - odds) / 2)
