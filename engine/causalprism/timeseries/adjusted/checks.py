"""What a fit is asked about itself. Some answers change the model, and the others are reported."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc, ndtr, ndtri

from causalprism.arrays import Booleans, Floats, Integers, Reals
from causalprism.timeseries.adjusted.diary import Diary, centred, sum_behind
from causalprism.timeseries.adjusted.lags import MOST_COLUMNS, Lags, in_window
from causalprism.timeseries.adjusted.regression import Regression
from causalprism.timeseries.windows import Window

FARTHEST = 96
"""How many steps past the last window an impact is looked for."""
_RARE = 1e-3
"""The chance that a check changes a model that was right."""
_SPIKE = 6
"""How many deviations a reading must lie from both of its neighbours, to be a stray."""
_STRAY_AMOUNT = 5
_MOST_STRAYS = 0.05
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
    return known[:0] if (chance * hits.size < 10 * _RARE).any() else spikes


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
    """
    now = centred(diary.causes[fit.rows])
    z = np.divide(*fit.probe(now))[:, 0]
    goes_with = np.abs(z) > threshold(1)
    if not goes_with.any():
        return goes_with, goes_with
    own = slice(len(fit.inverse) - len(lags.own), None)
    inertia, spread = fit.coefficients[own, 0], fit.inverse[own, own]
    fit.baseline.remove(now)
    slopes = (fit.inverse @ (fit.instruments.T @ now))[own]
    weights = np.linalg.pinv(spread) @ inertia
    foretold = np.sqrt(abs(weights @ inertia)) + 1e-100
    z_past = weights @ slopes / foretold / (now.std(axis=0) + 1e-100)
    if_prompted = np.abs(z) * foretold / (fit.noise[0] * np.sqrt(len(now)) + 1e-100)
    return goes_with, goes_with & (np.abs(z_past) > np.minimum(if_prompted / 2, threshold(1)))


def level_shift(fit: Regression) -> int | None:
    """The step at which the effect's level jumps for good, if the trend cannot follow it."""
    if fit.is_pooled or len(fit.noise) > 1 or not fit.noise[0]:
        return None
    residuals, count = fit.residuals[:, 0], len(fit.rows)
    span = max(count // (4 * fit.baseline.pieces + 4), 5)
    totals = np.r_[0, np.cumsum(residuals, dtype=float)]
    jumps = totals[2 * span :] - 2 * totals[span:-span] + totals[: -2 * span]
    if not len(jumps):
        return None
    at = int(np.abs(jumps).argmax())
    # The residuals' own spread, so that noise which persists is not taken for a jump.
    usual = max(np.median(np.abs(jumps)) / 0.67, fit.noise[0] * np.sqrt(2 * span))
    return int(fit.rows[at + span]) if abs(jumps[at]) > threshold(count // span) * usual else None


def placebo_shift(diary: Diary, horizon: int) -> tuple[int, str]:
    """How far events are moved, in steps and in words: whole cycles, so that habits stay."""
    length = len(diary)
    if diary.step is not None:
        for days, unit in ((7, "weeks"), (1, "days")):
            cycle = days / diary.step
            shift = round(cycle * np.ceil(max(2 * horizon, 1) / cycle))
            if cycle >= 1 and 3 * shift <= length:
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
