"""Rows placed on a grid of equal steps, so that a lag is a span of time and not a count of rows.

Only the steps that have a row are held, so a gap costs nothing however long it is.
"""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.phrases import plural
from causalprism.timeseries.windows import read_span, span_text

Step = str | float | timedelta
BUSINESS_DAY = "B"
_DAY = 86_400.0
_MONTH = 365.25 * _DAY / 12
_ROUND_STEPS = "1ms 10ms 100ms 1s 5s 10s 30s 1min 2min 5min 10min 15min 30min 1h 2h 3h 6h 12h 1D"
_JITTER = 0.25
"""How far off the grid, in steps, a time may lie and still count as on it."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """The points of a series, in order of subject and then time."""

    times: pd.Index
    ticks: Integers
    """Each point's time in steps. Only differences within a subject have meaning."""
    subjects: Integers
    """Each point's position in ``subject_names``."""
    subject_names: tuple[str, ...]
    step: pd.Timedelta | None
    """None where a step has no fixed length in time: rows, numbers, months or business days."""
    step_text: str
    rows: Integers
    """The table's rows, in the order of the points."""
    first_rows: Integers
    """Where each point begins in ``rows``. A point has several rows only after resampling."""
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ticks)

    def points_of(self, subject: int) -> range:
        return range(*np.searchsorted(self.subjects, [subject, subject + 1]).tolist())

    @cached_property
    def ages(self) -> Integers:
        """How many steps each point lies after its subject's first."""
        starts = np.flatnonzero(np.diff(self.subjects, prepend=-1))
        return self.ticks - np.repeat(self.ticks[starts], np.diff(starts, append=len(self)))

    @cached_property
    def is_table_order(self) -> bool:
        """Whether the points are just the table's first rows."""
        return bool(np.array_equal(self.rows, np.arange(len(self))))


def place_rows(
    count: int, times: pd.Series | None, subjects: pd.Series | None, step: Step | None
) -> Timeline:
    """Sort ``count`` rows and find their step, or resample them to ``step``."""
    codes, names = np.zeros(count, np.intp), pd.Index([""])
    if subjects is not None:
        # A subject whose rows all lack a time is no subject of the series.
        has_time = np.ones(count, bool) if times is None else times.notna().to_numpy()
        codes, names = pd.factorize(subjects.where(has_time))
    placed = codes >= 0 if times is None else (codes >= 0) & times.notna().to_numpy()
    rows = np.flatnonzero(placed)
    if len(rows) < 2:
        raise InputError(f"A series needs several times, and this one has {len(rows)}.")
    notes = []
    if len(rows) < count:
        notes.append(f"Left out: {plural(count - len(rows), 'row')} with no time or no subject.")

    if times is None:
        rows = rows[np.argsort(codes[rows], kind="stable")]
        stamps = pd.Index(np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows]))
    else:
        stamps = pd.Index(times.iloc[rows])
        order = np.lexsort((_elapsed(stamps), codes[rows]))
        rows, stamps = rows[order], stamps[order]
    codes = codes[rows]
    same_subject = np.diff(codes) == 0

    if step is None:
        ticks, length, text, found = _find_grid(stamps, same_subject)
        notes += found
    else:
        ticks, length, text = _resample(stamps, step)
    first_rows = np.flatnonzero(np.r_[True, (np.diff(ticks) != 0) | ~same_subject])
    if step is not None:
        notes.append(
            f"{plural(len(rows), 'row')} were resampled to {plural(len(first_rows), 'time')}: "
            "numbers are averaged, and an event counts if any row of the step has it."
        )
    if times is None:
        text = "1 row" if step is None else f"{text} rows"
        notes.insert(0, f"There is no time column, so a step is {text}.")
    else:
        notes.insert(0, f"Time is read from {times.name!r}, in steps of {text}.")
    gaps = int(np.count_nonzero((np.diff(ticks) > 1) & same_subject))
    if gaps:
        notes.append(f"The times have {plural(gaps, 'gap')}.")
    return Timeline(
        times=stamps[first_rows],
        ticks=ticks[first_rows],
        subjects=codes[first_rows],
        subject_names=tuple(map(str, names)),
        step=length,
        step_text=text,
        rows=rows,
        first_rows=first_rows,
        notes=tuple(notes),
    )


def _elapsed(stamps: pd.Index) -> Floats:
    """Time since the first stamp, in seconds if it has a unit."""
    if isinstance(stamps, pd.DatetimeIndex) and stamps.max().year - stamps.min().year > 200:
        stamps = stamps.as_unit("us")  # a span in nanoseconds ends at 292 years
    since = (stamps - stamps.min()).to_numpy()
    elapsed: Floats = since / np.timedelta64(1, "s") if _has_unit(stamps) else since.astype(float)
    if not np.isfinite(elapsed).all():
        raise InputError(f"The time column {stamps.name!r} holds an infinite value.")
    return elapsed


def _has_unit(stamps: pd.Index) -> bool:
    return stamps.dtype.kind in "mM"


def _find_grid(
    stamps: pd.Index, same_subject: Booleans
) -> tuple[Integers, pd.Timedelta | None, str, list[str]]:
    waits = np.diff(_elapsed(stamps))
    repeated = np.flatnonzero(same_subject & (waits == 0))
    if len(repeated):
        raise OptionNeededError(
            f"The time {stamps[repeated[0]]} occurs more than once in {stamps.name!r}. If the rows "
            "belong to different subjects, name the subject column. If the clocks went back, give "
            "the timezone. To average such rows, give a step.",
            _resampling(stamps, waits[same_subject]),
        )
    if not same_subject.any():
        raise InputError("Every subject has just one row, so no window holds anything.")
    # The shortest wait that is common: gaps lengthen waits, and a stray row shortens only two.
    within = waits[same_subject]
    usual = within[within < 1.5 * np.quantile(within, 0.1, method="lower")]
    size = float(np.quantile(usual, 0.5, method="lower"))
    dated = isinstance(stamps, pd.DatetimeIndex)
    months = round(size / _MONTH) if dated and size >= 28 * _DAY else 0
    if months and (usual % (7 * _DAY)).any() and abs(size - months * _MONTH) < 3 * _DAY:
        size, length, text = months * _MONTH, None, plural(months, "month")
    elif _has_unit(stamps):
        months, size = 0, _rounded(size)
        length = pd.Timedelta(seconds=size)
        text = span_text(length)
    else:
        length, text = None, f"{size:.10g}"

    steps = np.where(same_subject, waits / size, 1)
    whole = np.rint(steps)
    # After a long gap a device may well start again off its old grid.
    off = np.where(steps < 10, np.abs(steps - whole), 0)
    astray = np.flatnonzero((off > _JITTER) | (whole == 0))
    if len(astray):
        raise OptionNeededError(
            f"The times in {stamps.name!r} are irregular: many are {text} apart, but "
            f"{stamps[astray[0] + 1]} follows {stamps[astray[0]]}. Give a step to resample to.",
            _resampling(stamps, within),
        )
    notes = []
    if off.max() > 1e-3 and not months:
        notes.append("Times that lie slightly off the grid count as the nearest step.")
    is_daily = size == _DAY and whole.sum() > 14
    if is_daily and isinstance(stamps, pd.DatetimeIndex) and stamps.day_of_week.max() < 5:
        notes.append(f"Weekends count as gaps; the step {BUSINESS_DAY!r} skips them.")
    return _as_ticks(np.r_[0, np.cumsum(whole)]), length, text, notes


def _resampling(stamps: pd.Index, waits: Floats) -> list[Answer]:
    """A round step that spans nine waits in ten, so that resampling leaves few gaps."""
    if not waits.any():
        return []
    wait = float(np.quantile(waits[waits > 0], 0.9, method="lower"))
    if not _has_unit(stamps):
        step = f"{wait:.2g}"
    elif wait > _DAY:
        step = f"{round(wait / _DAY)} d"
    else:
        spans = map(pd.Timedelta, _ROUND_STEPS.split())
        step = span_text(next(span for span in spans if span.total_seconds() >= 0.95 * wait))
    return [Answer(f"Resample to {step}", "step", step)]


def _rounded(seconds: float) -> float:
    """The step that a jittering clock aims at."""
    for unit in (_DAY, 3600.0, 60.0, 1.0):
        nearest = round(seconds / unit) * unit
        if abs(seconds - nearest) <= 0.01 * min(seconds, 5 * unit):
            return nearest
    return round(seconds, 9)


def _resample(stamps: pd.Index, step: Step) -> tuple[Integers, pd.Timedelta | None, str]:
    if not _has_unit(stamps):
        size = pd.to_numeric(str(step), errors="coerce")
        if not 0 < size < np.inf:
            raise InputError(f"The times are plain numbers, so the step must be one, not {step!r}.")
        return _as_ticks(np.floor(_elapsed(stamps) / size + 1e-9)), None, f"{size:.10g}"
    if isinstance(stamps, pd.DatetimeIndex) and step == BUSINESS_DAY:
        days = stamps.tz_localize(None).to_numpy().astype("datetime64[D]")
        return np.busday_count(days.min(), days), None, "1 business day"
    length = read_span(step)
    if length <= pd.Timedelta(0):
        raise InputError(f"The step must be longer than zero, not {step!r}.")
    start = 0.0
    if isinstance(stamps, pd.DatetimeIndex):
        if length.total_seconds() % _DAY == 0:
            stamps = stamps.tz_localize(None)  # a day is a calendar day, even one of 23 hours
        start = (stamps.min() - stamps.min().normalize()).total_seconds()
    ticks = np.floor((_elapsed(stamps) + start) / (length / pd.Timedelta(seconds=1)) + 1e-9)
    return _as_ticks(ticks), length, span_text(length)


def _as_ticks(steps: Floats) -> Integers:
    if steps.max() > 2**52:
        raise InputError("The times span too many steps to be told apart. Give a longer step.")
    return steps.astype(np.int64)
