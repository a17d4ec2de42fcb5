"""The step of a column of times, and each time's place on the grid of such steps."""

from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalprism.arrays import Floats, Integers
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.formats.number_entry import parse_number
from causalprism.phrases import plural
from causalprism.timeseries.windows import read_span, span_text

Step = str | float | timedelta
BUSINESS_DAY = "B"
DAY = 86_400.0
_MONTH = 365.25 * DAY / 12
_ROUND_STEPS = [
    *(0.001, 0.01, 0.1, 1, 5, 10, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 20, 30)),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
]
_JITTER = 0.25
"""How far a wait may be from a whole number of steps, when a device's clock drifts."""
_AIMED = 0.5
"""Times aim at a grid if their phases on it, as unit vectors, have a mean at least this long.
Half of that will do if each time then has a step to itself."""
_MOST_REPEATS = 1 / 3
"""If more of the times repeat, the rows are of several subjects and not of one erratic device."""
_NEAREST = "Times that lie slightly off the grid count as the nearest step."


class Grid(NamedTuple):
    ticks: Integers
    size: float
    """The step in seconds, or in the times' own numbers."""
    length: pd.Timedelta | None
    """None where a step has no fixed length in time: rows, numbers, months or business days."""
    text: str
    notes: tuple[str, ...] = ()


def elapsed_since_first(stamps: pd.Index) -> Floats:
    """Time since the first stamp, in seconds if it has a unit."""
    if isinstance(stamps, pd.DatetimeIndex) and stamps.max().year - stamps.min().year > 200:
        stamps = stamps.as_unit("us")  # a span in nanoseconds ends at 292 years
    since = (stamps - stamps.min()).to_numpy()
    elapsed: Floats = since / np.timedelta64(1, "s") if has_unit(stamps) else since.astype(float)
    if not np.isfinite(elapsed).all():
        raise InputError(f"The time column {stamps.name!r} holds an infinite value.")
    return elapsed


def has_unit(stamps: pd.Index) -> bool:
    return stamps.dtype.kind in "mM"


def find_grid(stamps: pd.Index, subjects: Integers) -> Grid:
    """``stamps`` are in order within each subject. Each gets a step of its own."""
    elapsed, same_subject = elapsed_since_first(stamps), np.diff(subjects) == 0
    waits = np.diff(elapsed)
    repeated = np.flatnonzero(same_subject & (waits == 0))
    if len(repeated):
        raise OptionNeededError(
            f"The time {stamps[repeated[0]]} occurs more than once in {stamps.name!r}. If the rows "
            "belong to different subjects, name the subject column. If the clocks went back, give "
            "the timezone. To merge such rows, give a step.",
            _resampling(stamps, waits[same_subject]),
        )
    if not same_subject.any():
        raise InputError("Every subject has just one row, so no window holds anything.")
    # The shortest wait that is common: gaps lengthen waits, and a stray row shortens only two.
    within = waits[same_subject]
    usual = within[within < 1.5 * np.quantile(within, 0.1, method="lower")]
    size = float(np.quantile(usual, 0.5, method="lower"))
    dated = isinstance(stamps, pd.DatetimeIndex)
    months = round(size / _MONTH) if dated and size >= 28 * DAY else 0
    if months and (usual % (7 * DAY)).any() and abs(size - months * _MONTH) < 3 * DAY:
        size, length, text = months * _MONTH, None, plural(months, "month")
    elif has_unit(stamps):
        months, size = 0, _rounded(size)
        length = pd.Timedelta(seconds=size)
        text = span_text(length)
    else:
        length, text = None, f"{size:.10g}"

    steps = np.where(same_subject, waits / size, 1)
    whole = np.rint(steps)
    # After a long gap a device may well start again off its old grid.
    off = np.where(steps < 10, np.abs(steps - whole), 0)
    if off.max() > 1e-3 and not months and (aimed := _timed_by_hand(stamps, subjects, within)):
        return aimed
    astray = np.flatnonzero((off > _JITTER) | (whole == 0))
    if len(astray):
        raise OptionNeededError(
            f"The times in {stamps.name!r} are irregular: many are {text} apart, but "
            f"{stamps[astray[0] + 1]} follows {stamps[astray[0]]}. Give a step to resample to.",
            _resampling(stamps, within),
        )
    notes = []
    if off.max() > 1e-3 and not months:
        notes.append(_NEAREST)
    is_daily = size == DAY and whole.sum() > 14
    if is_daily and isinstance(stamps, pd.DatetimeIndex) and stamps.day_of_week.max() < 5:
        notes.append(f"Weekends count as gaps; the step {BUSINESS_DAY!r} skips them.")
    return Grid(_as_ticks(np.r_[0, np.cumsum(whole)]), size, length, text, tuple(notes))


def _timed_by_hand(stamps: pd.Index, subjects: Integers, waits: Floats) -> Grid | None:
    """The round step that the times aim at, if there is one and it keeps them apart."""
    usual, elapsed = np.quantile(waits, [0.5, 0.25]), elapsed_since_first(stamps)
    sizes = _ROUND_STEPS if has_unit(stamps) else [float(f"{wait:.1g}") for wait in usual]
    for size in sorted(sizes, reverse=True):
        if 0.6 * usual[1] < size < 1.5 * usual[0]:
            ticks = _nearest(elapsed / size, subjects)
            steps = np.zeros(1) if ticks is None else np.diff(ticks)[np.diff(subjects) == 0]
            if ticks is not None and steps.min() > 0 and np.median(steps) == 1:
                return _grid(stamps, ticks, size)._replace(notes=(_NEAREST,))
    return None


def _nearest(steps: Floats, subjects: Integers) -> Integers | None:
    """Each time's nearest step on its subject's own grid, if the times aim at one."""
    turns = np.exp(2j * np.pi * steps)
    phases = np.bincount(subjects, turns.real) + 1j * np.bincount(subjects, turns.imag)
    ticks = _as_ticks(np.rint(steps - np.angle(phases)[subjects] / (2 * np.pi)))
    stay_apart = (np.diff(ticks) > 0)[np.diff(subjects) == 0].all()
    # Few times point somewhere by chance.
    least = max(_AIMED / (1 + stay_apart) * len(steps), 1.5 * np.sqrt(len(phases) * len(steps)))
    return ticks if np.abs(phases).sum() >= least else None


def _grid(stamps: pd.Index, ticks: Integers, size: float) -> Grid:
    length = pd.Timedelta(seconds=size) if has_unit(stamps) else None
    return Grid(ticks, size, length, f"{size:.10g}" if length is None else span_text(length))


def device_step(stamps: pd.Index, subjects: Integers) -> str | None:
    """For readings that a device's extra ones make irregular: the step that covers most time."""
    waits = np.diff(elapsed_since_first(stamps))[np.diff(subjects) == 0]
    if not has_unit(stamps) or not len(waits) or np.mean(waits == 0) >= _MOST_REPEATS:
        return None
    usual = waits[(waits > 0) & (waits <= np.quantile(waits, 0.9, method="higher"))]
    sizes = np.array(_ROUND_STEPS)
    nearest = np.searchsorted(np.sqrt(sizes[1:] * sizes[:-1]), usual)
    size = sizes[np.bincount(nearest, usual).argmax()]
    is_irregular = waits.min() < 0.6 * np.median(usual[sizes[nearest] == size])
    return span_text(pd.Timedelta(seconds=size)) if is_irregular else None


def _resampling(stamps: pd.Index, waits: Floats) -> list[Answer]:
    """A round step that spans nine waits in ten, so that resampling leaves few gaps."""
    if not waits.any():
        return []
    wait = float(np.quantile(waits[waits > 0], 0.9, method="lower"))
    if not has_unit(stamps):
        step = f"{wait:.2g}"
    elif wait > DAY:
        step = f"{round(wait / DAY)} d"
    else:
        step = span_text(pd.Timedelta(seconds=next(s for s in _ROUND_STEPS if s >= 0.9 * wait)))
    return [Answer(f"Resample to {step}", "step", step)]


def _rounded(seconds: float) -> float:
    """The step that a jittering clock aims at."""
    for unit in (DAY, 3600.0, 60.0, 1.0):
        nearest = round(seconds / unit) * unit
        if abs(seconds - nearest) <= 0.01 * min(seconds, 5 * unit):
            return nearest
    return round(seconds, 9)


def resample(stamps: pd.Index, subjects: Integers, step: Step) -> Grid:
    """Times that aim at such steps go to the nearest. Others go to the step that they lie in."""
    start = 0.0
    if isinstance(stamps, pd.DatetimeIndex) and step == BUSINESS_DAY:
        days = stamps.tz_localize(None).to_numpy().astype("datetime64[D]")
        return Grid(np.busday_count(days.min(), days), DAY, None, "1 business day")
    try:
        size = read_span(step).total_seconds() if has_unit(stamps) else parse_number(str(step))
    except InputError:
        if has_unit(stamps):
            raise
        message = f"The times are plain numbers, so the step must be one, not {step!r}."
        raise InputError(message) from None
    if size <= 0:
        raise InputError(f"The step must be longer than zero, not {step!r}.")
    is_days = isinstance(stamps, pd.DatetimeIndex) and size % DAY == 0
    if isinstance(stamps, pd.DatetimeIndex):
        if is_days:
            stamps = stamps.tz_localize(None)  # a day is a calendar day, even one of 23 hours
        start = (stamps.min() - stamps.min().normalize()).total_seconds()
    steps = (elapsed_since_first(stamps) + start) / size
    ticks = None if is_days else _nearest(steps, subjects)
    return _grid(stamps, _as_ticks(np.floor(steps + 1e-9)) if ticks is None else ticks, size)


def _as_ticks(steps: Floats) -> Integers:
    if np.abs(steps).max() > 2**52:
        raise InputError("The times span too many steps to be told apart. Give a longer step.")
    return steps.astype(np.int64)
