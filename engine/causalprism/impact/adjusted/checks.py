"""What a fit is asked about itself. Some answers change the model, and the others are reported."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtr, ndtri

from causalprism.arrays import Booleans, Floats, Integers, Reals
from causalprism.impact.adjusted.diary import Diary, centred, sum_behind
from causalprism.impact.adjusted.lags import MOST_COLUMNS, Lags, in_window
from causalprism.impact.adjusted.regression import Regression
from causalprism.timeseries.windows import Window

FARTHEST = 96
"""How many steps past the last window an impact is looked for."""
_RARE = 1e-3
"""The chance that a check changes a model that was right."""
_SPIKE = 6
"""How many deviations a reading must lie from both of its neighbours, to be a stray."""
_STRAY_AMOUNT = 5
_MOST_STRAYS = 0.05
_MOST_LEAPS = 20
_LEVEL_ROWS = 48
_JUMP = 2.5
"""By how many deviations the means before and after a leap must differ, for a change of level."""
_PLACEBO_COLUMNS = 24
_CHECKED_CELLS = 2 * 10**6


def two_sided(z: Floats) -> Floats:
    return np.asarray(2 * ndtr(-np.abs(z)))


def threshold(tests: int) -> float:
    return float(-ndtri(_RARE / 2 / max(tests, 1)))


def strays(values: Reals, causes: Reals, others: Sequence[int], reach: int) -> Integers:
    """The steps at which one measurement leaps far out and back, unmoved by the ``others``.

    A few such readings would hide how closely the others follow their past.
    """
    known = np.flatnonzero(~np.isnan(values))
    changes = np.diff(values if len(known) == len(values) else values[known])
    if len(changes) < 20:
        return known[:0]
    sizes = np.abs(changes[:: 1 + len(changes) // 2000])
    # For normal changes, four fifths lie within 1.28 deviations, and half within 0.67.
    middle, high = np.quantile(sizes, [0.5, 0.8])
    limit = _SPIKE * high / 1.28
    far = np.flatnonzero(np.abs(changes[:-1]) > limit)
    far = far[-np.sign(changes[far]) * changes[far + 1] > limit]
    spikes = known[far + 1]
    if not middle or not 0 < len(spikes) <= _MOST_STRAYS * len(known):
        return known[:0]
    moves = np.abs(centred(causes[:, others]))
    unusual = moves > 2 * np.sqrt((moves**2).mean(axis=0))
    hits = np.array([unusual[np.maximum(spikes - lag, 0)].sum(axis=0) for lag in range(reach + 1)])
    chance = bdtrc(hits - 1, len(spikes), unusual.mean(axis=0))
    if (chance * hits.size < 10 * _RARE).any():
        return known[:0]
    # A short impact looks like a spike where a reading beside it is blank.
    leaps, level = changes[far], np.nanmean(values)
    for lag, cause in np.argwhere(hits).tolist():
        after = values[lag:][unusual[: len(values) - lag, cause]]
        if np.count_nonzero(~np.isnan(after)) > 2:
            is_usual = (np.nanmedian(after) - level) / leaps > 0.5
            leaps[is_usual & unusual[np.maximum(spikes - lag, 0), cause]] = np.nan
    return np.asarray(spikes[~np.isnan(leaps)])


def stray_amounts(amounts: Reals) -> Integers:
    """The steps whose amount dwarfs the others. One slip of the pen would set the whole slope."""
    given = np.flatnonzero(np.abs(amounts) > 0)
    sizes = np.abs(amounts[given])
    if len(given) < 10:
        return given[:0]
    return given.compress(sizes > _STRAY_AMOUNT * np.quantile(sizes, 0.9, method="lower"))


def lasting(diary: Diary, lags: Lags, fit: Regression, reach: int) -> int:
    """The last lag past the regression's at which a cause goes with the residuals, or 0."""
    causes, effects = diary.causes.shape[1], len(fit.noise)
    farthest = min(reach + FARTHEST, lags.horizon + max(2, MOST_COLUMNS // causes))
    later = range(lags.horizon + 1, min(farthest, int(np.median(diary.lengths)) // 2) + 1)
    if not later or not fit.noise.any():
        return 0
    rows = fit.rows[: _CHECKED_CELLS // max(causes, effects)]
    residuals = np.zeros((rows[-1] + 1, effects), fit.residuals.dtype)
    residuals[rows] = fit.residuals[: len(rows)]
    values = centred(diary.causes[: len(residuals)])
    products = np.array([values[:-lag].T @ residuals[lag:] for lag in later], float)
    spread = np.outer(values.std(axis=0), np.linalg.norm(residuals, axis=0)) + 1e-100
    z = products / spread
    # A faint tail shows only in a sum over several lags.
    sums = sum_behind(z, 0, 7) / np.sqrt(8)
    stands_out = np.maximum(np.abs(z), np.abs(sums) / 1.5) > threshold(z.size)
    found = np.flatnonzero(stands_out.any(axis=(1, 2)))
    return later[found[-1]] if len(found) else 0


def same_step(diary: Diary, lags: Lags, fit: Regression) -> tuple[Booleans, Booleans]:
    """Which causes go with the effect within a step, and which of those the effect prompted.

    A cause that a high reading prompts also goes with what earlier readings foretold of it.
    With no earlier readings, nothing rules that out.
    """
    now = centred(diary.causes[fit.rows])
    z = np.divide(*fit.probe(now))[:, 0]
    goes_with = np.abs(z) > threshold(1)
    if not (goes_with.any() and lags.own):
        return goes_with, goes_with
    own = slice(len(fit.inverse) - len(lags.own), None)
    inertia, spread = fit.coefficients[own, 0], fit.inverse[own, own]
    fit.baseline.remove(now)
    slopes = fit.inverse @ (fit.instruments.T @ now)
    size = (now - fit.instruments @ slopes).std(axis=0) + 1e-100
    slopes, information = slopes[own], np.linalg.pinv(spread)
    foretold = np.sqrt(abs(inertia @ information @ inertia)) + 1e-100
    z_past = np.sign(z) * (inertia @ information @ slopes) / foretold / size
    if_prompted = np.abs(z) * foretold / (fit.noise[0] * np.sqrt(len(now)) + 1e-100)
    follows_level = z_past > np.minimum(if_prompted / 2.5, threshold(1))
    # It may be prompted by a rise or a fall instead.
    any_past = chdtrc(len(inertia), ((information @ slopes) * slopes).sum(axis=0) / size**2) < 0.01
    return goes_with, goes_with & (follows_level | any_past)


def level_shifts(diary: Diary, fit: Regression) -> list[int]:
    """The steps at which the effect leaps, and stays at a level that it does not wander to."""
    if fit.is_pooled or len(fit.noise) > 1 or not fit.noise[0]:
        return []
    level, leaps = diary.effects[fit.rows, 0], fit.residuals[:, 0] / fit.noise[0]
    span = min(_LEVEL_ROWS, len(level) // 6)
    found: list[int] = []
    for at in np.argsort(-np.abs(leaps))[:_MOST_LEAPS].tolist():
        before, after = level[max(at - span, 0) : at], level[at : at + span]
        if abs(leaps[at]) < 3 or min(len(before), len(after)) < max(span / 2, 5):
            continue
        spread = np.sqrt((before.var() + after.var()) / 2)
        is_new = all(abs(at - other) > span / 2 for other in found)
        if is_new and np.sign(leaps[at]) * (after.mean() - before.mean()) > _JUMP * spread:
            found.append(at)
    return [int(fit.rows[at]) for at in found]


def placebo_shift(diary: Diary, horizon: int) -> tuple[int, str]:
    """How far events are moved, in steps and in words: whole cycles, so that habits stay."""
    length = int(np.median(diary.lengths))
    if diary.step is not None:
        for days, unit in ((7, "weeks"), (1, "days")):
            cycle = days / diary.step
            shift = round(cycle * np.ceil((horizon + 1) / cycle))
            if cycle >= 1 and 2 * shift <= length:
                return shift, f"whole {unit}"
    causes = centred(diary.causes[:20_000, :_PLACEBO_COLUMNS]).astype(float)
    power = np.abs(np.fft.rfft(causes / (causes.std(axis=0) + 1e-100), 2 * len(causes), 0)) ** 2
    likeness = np.fft.irfft(power.sum(axis=1))[: len(causes) // 2]
    nearest = max(2 * horizon + 1, min(len(causes) // 10, horizon + FARTHEST))
    shift = nearest + int(likeness[nearest:].argmax()) if len(likeness) > nearest else length // 2
    return shift, f"{shift:,} steps"


def placebo(
    diary: Diary, fit: Regression, windows: Sequence[Window], clarity: Floats, shift: int
) -> Floats:
    """Causes × effects: p-values of the clearest causes, moved to times at which they did nothing.

    They are corrected for the number of windows, and NaN for the causes that were not tried.
    """
    windows = windows[:_PLACEBO_COLUMNS]
    tried = np.argsort(-clarity)[: _PLACEBO_COLUMNS // len(windows)]
    moved = np.roll(centred(diary.causes[:, tried]), shift, axis=0)
    p = np.full((len(clarity), len(fit.noise)), np.nan)
    p[tried] = _least_p(moved, fit, windows)
    return p


def unlike_amounts(diary: Diary, fit: Regression, windows: Sequence[Window]) -> Floats:
    """For each of the diary's levels, the p-value that its response is in proportion to it."""
    if not diary.levels.shape[1]:
        return np.empty(0)
    least = _least_p(centred(diary.levels), fit, windows[:_PLACEBO_COLUMNS]).min(axis=1)
    return np.asarray(least * len(fit.noise))


def _least_p(series: Reals, fit: Regression, windows: Sequence[Window]) -> Floats:
    z = np.divide(*fit.probe(np.hstack([in_window(series, w, fit.rows) for w in windows])))
    return np.asarray(len(windows) * two_sided(z).reshape(len(windows), -1, z.shape[1]).min(axis=0))


def own_habits(diary: Diary) -> Integers | None:
    """Each step's place in the day or the week, if subjects repeat causes at their own places."""
    if diary.clock is None or diary.step is None or diary.step > 1:
        return None
    cycle = max(round(1 / diary.step), 2) if diary.step < 1 else 7
    slots = np.rint(diary.clock / diary.step).astype(int) % cycle
    left = centred(diary.causes[:, :_PLACEBO_COLUMNS])
    for column in left.T:
        column -= (np.bincount(slots, column) / np.maximum(np.bincount(slots), 1))[slots]
    later = np.flatnonzero(diary.ages[:-1] > cycle)
    # Against the steps on either side, so that a subject's own rate is no habit.
    peaks = left[later - cycle] - (left[later - cycle - 1] + left[later - cycle + 1]) / 2
    products = left[later] * peaks
    z = products.sum(axis=0) / (np.linalg.norm(products, axis=0) + 1e-100)
    return slots if z.max() > threshold(len(z)) else None
