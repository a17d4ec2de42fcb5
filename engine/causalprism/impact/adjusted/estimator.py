"""The loop of the default estimator: choose lags, fit, let the fit check itself, and fit again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Floats, Reals
from causalprism.impact.adjusted import checks
from causalprism.impact.adjusted.baseline import choose_baseline, level_only
from causalprism.impact.adjusted.diary import Diary
from causalprism.impact.adjusted.hidden import Hidden, find_hidden, regress_hidden, widened
from causalprism.impact.adjusted.lags import Lags, choose_lags, coarsest, lagged, usable_rows
from causalprism.impact.adjusted.regression import Regression, regress
from causalprism.impact.adjusted.responses import PROMPTED, Responses, respond
from causalprism.progress import Progress, part, silent
from causalprism.timeseries.windows import Window

_MOST_FITS = 5
_TRIAL_ROWS = 500
_SAMPLED_RESIDUALS = 20_000


class Task(NamedTuple):
    windows: Sequence[Window]
    spans: Sequence[Window]
    """The stretches of lags whose mean response is wanted: the windows, and then single lags."""
    own_causes: tuple[int, ...]
    """The causes that are the effects themselves. With any, impacts are direct links."""


@dataclass(frozen=True, eq=False)
class Account:
    """How one regression was made, and what its checks found."""

    times: int
    lags: Lags
    calendar: tuple[str, ...]
    shifts: int
    placebo: Floats
    """Causes × effects: p-values, with NaN where there was no test."""
    placebo_shift: str
    unlike_amounts: Floats
    prompted: tuple[int, ...]
    """The causes that go with the effect within a step, and are taken to follow from it."""
    hidden: Hidden | None
    is_widened: bool
    """Whether the intervals had to take in the hidden readings, as the fit could not."""
    residuals: Reals
    """Some of the rows × effects, in which common factors can be looked for."""


def fit_responses(
    diary: Diary, task: Task, progress: Progress = silent
) -> tuple[Responses, Account | None]:
    """One regression for all of the diary's effects and subjects. With no row, no account."""
    reach, causes = max(window.end for window in task.windows), diary.causes.shape[1]
    lags, windows, lasting = coarsest(task.windows), list(task.windows), reach
    muted = task.own_causes if lags.spans[0].start == 0 else ()
    prompted: tuple[int, ...] = ()
    shifts: list[int] = []
    lags = replace(lags, muted=muted)
    fit = _exact_fit(diary, lags)
    slots = checks.own_habits(diary) if len(diary.starts) > 1 else None
    for done in range(_MOST_FITS if fit is None else 0):
        lags, rows = choose_lags(diary, windows, lasting, with_own=not task.own_causes)
        lags = replace(lags, muted=muted)
        for at in shifts:  # these rows have their past at the old level
            rows = rows[(rows < at) | (rows > at + max(lags.own, default=0))]
        if len(rows) < 2:
            return Responses.unknown(causes, len(task.spans), diary.effects.shape[1]), None
        watch = part(progress, (1 - 0.3**done) / 2, (1 - 0.3 ** (done + 1)) / 2)
        baseline = choose_baseline(diary, lags, rows, shifts)
        matrix, effects = lagged(diary, lags, rows), diary.effects.shape[1]
        own_hours = None if slots is None else slots[rows]
        fit = regress(matrix, effects, rows, diary.subjects[rows], baseline, watch, own_hours)

        before = (lasting, len(windows))
        if jumps := checks.level_shifts(diary, fit):
            shifts += jumps
            continue
        lasting = max(lasting, checks.lasting(diary, lags, fit, reach))
        if not task.own_causes and lags.spans[0].start > 0 and fit.noise[0]:
            goes_with, is_prompted = checks.same_step(diary, lags, fit)
            prompted = tuple(np.flatnonzero(is_prompted).tolist())
            if (acts := goes_with & ~is_prompted).any():
                windows, muted = [Window(0, 0), *windows], tuple(np.flatnonzero(~acts).tolist())
        if before == (lasting, len(windows)):
            break
    assert fit is not None

    hidden = find_hidden(diary, lags, fit) if fit.noise.any() and not task.own_causes else None
    refit = None
    if hidden and not fit.is_pooled:
        refit = regress_hidden(diary, hidden, lags, shifts, part(progress, 0.5, 0.8))
    fit, lags = refit or (fit, lags)
    found = respond(fit, lags, task.spans, part(progress, 0.8 if refit else 0.5, 1))
    if hidden and not refit:
        found = widened(found, diary, hidden, task.spans)
    if 1 not in lags.own:  # the reading that prompted an event is then mostly unknown
        found.withhold(prompted, PROMPTED)
    with np.errstate(divide="ignore", invalid="ignore"):
        clarity = np.nan_to_num(np.abs(found.means / found.errors), posinf=0).max(axis=(1, 2))
    shift, shift_text = checks.placebo_shift(diary, lags.horizon)
    return found, Account(
        times=len(fit.rows),
        lags=lags,
        calendar=(*fit.baseline.parts, *["each subject's own cycle"] * (slots is not None)),
        shifts=len(shifts),
        placebo=checks.placebo(diary, fit, task.windows, clarity, shift),
        placebo_shift=shift_text,
        unlike_amounts=checks.unlike_amounts(diary, fit, task.windows),
        prompted=prompted,
        hidden=hidden,
        is_widened=bool(hidden and not refit),
        residuals=fit.residuals[:: 1 + len(fit.rows) // _SAMPLED_RESIDUALS].copy(),
    )


def _exact_fit(diary: Diary, lags: Lags) -> Regression | None:
    """The paper's model, if it leaves no noise at all. Then there is nothing to adjust for."""
    rows = np.flatnonzero(usable_rows(diary, lags)[0])
    trial = rows[:: 1 + len(rows) // max(_TRIAL_ROWS, 4 * diary.causes.shape[1] * len(lags.spans))]
    fit = None
    for some in (trial, rows) if len(trial) < len(rows) else (rows,):
        if len(some) < 2:
            return None
        matrix, effects = lagged(diary, lags, some), diary.effects.shape[1]
        fit = regress(matrix, effects, some, diary.subjects[some], level_only(len(some)))
        if fit.noise.any() or fit.spare < 1:
            return None
    return fit
