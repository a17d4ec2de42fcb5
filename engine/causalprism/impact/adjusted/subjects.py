"""The mean response over subjects, with an interval that counts how much they differ.

Long series are each fitted alone, with their own past and calendar, and the mean's error is that
of a one-sample t-test. Short ones share a regression.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalprism.impact.adjusted.diary import Diary
from causalprism.impact.adjusted.estimator import Account, Task, fit_responses
from causalprism.impact.adjusted.responses import Responses
from causalprism.progress import Progress, part

_LEAST_ROWS = 100
_ROWS_PER_SUBJECT = 4
_ROWS_PER_LAG = 10
_LONG_SHARE = 0.8
"""Subjects are fitted alone if those who are long enough hold this share of the readings."""


class Outcome(NamedTuple):
    responses: Responses
    accounts: list[Account]
    fitted_alone: int
    """How many subjects had a regression of their own, which is 0 if they share one."""


def fit_subjects(diary: Diary, task: Task, progress: Progress) -> Outcome:
    readings = np.add.reduceat(~np.isnan(diary.effects).all(axis=1), diary.starts, dtype=int)
    lags = diary.causes.shape[1] * min(max(window.end for window in task.windows), 24)
    # A fit has a bias of about 1 ÷ its length, and the mean of very many would show it.
    # It falls mostly on the effect's own past, which matters if that is among the causes.
    per_subject = _ROWS_PER_SUBJECT * (50 if task.own_causes else 1)
    is_long = readings >= max(_LEAST_ROWS, _ROWS_PER_LAG * lags, per_subject * len(readings))
    if len(readings) == 1 or readings[is_long].sum() < _LONG_SHARE * readings.sum():
        found, account = fit_responses(diary, task, progress)
        return Outcome(found, [account] if account else [], 0)
    places = np.flatnonzero(is_long).tolist()
    fits = [
        fit_responses(
            diary.of_subject(place), task, part(progress, at / len(places), (at + 1) / len(places))
        )
        for at, place in enumerate(places)
    ]
    accounts = [account for _, account in fits if account]
    return Outcome(_mean([found for found, _ in fits]), accounts, len(places))


def _mean(subjects: Sequence[Responses]) -> Responses:
    """Where only one subject has an estimate, it keeps its own interval."""
    means = np.array([found.means for found in subjects])
    known = ~np.isnan(means)
    counts = known.sum(axis=0)
    only = known.argmax(axis=0)[None]
    errors = np.take_along_axis(np.array([found.errors for found in subjects]), only, 0)[0]
    freedom = np.take_along_axis(np.array([found.freedom for found in subjects]), only, 0)[0]
    mean = np.nansum(means, axis=0) / np.where(counts, counts, np.nan)
    spread = np.sqrt(np.nansum((means - mean) ** 2, axis=0) / np.maximum(counts * (counts - 1), 1))
    spread[spread <= 1e-9 * np.abs(mean)] = 0
    reasons = {at: why for found in subjects for at, why in found.reasons.items() if not counts[at]}
    return Responses(
        mean,
        np.where(counts > 1, spread, errors),
        np.where(counts > 1, counts - 1, freedom),
        reasons,
    )
