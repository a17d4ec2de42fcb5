"""From a series that was read to the arrays and the regressions that the estimator takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Floats, Integers, Reals
from causalprism.impact.adjusted.checks import FARTHEST, stray_amounts, strays
from causalprism.impact.adjusted.diary import Diary
from causalprism.impact.adjusted.estimator import Task
from causalprism.timeseries.grid import DAY, has_unit
from causalprism.timeseries.series import Series
from causalprism.timeseries.timeline import Timeline
from causalprism.timeseries.variable import Variable
from causalprism.timeseries.windows import Window

_MOST_LAGS_SHOWN = 200
_DOUBLE_CELLS = 2**22
"""A larger table of measurements is held in single precision, which halves time and memory."""
_MONDAY = pd.Timestamp("2001-01-01")
_PAST_LAGS = 8


@dataclass(frozen=True, eq=False)
class Plan:
    diary: Diary
    tasks: list[tuple[list[int], Task]]
    """Each regression, after the places of its effects."""
    lags: tuple[int, ...]
    """The lags at which responses are wanted."""
    strays: dict[str, int]
    """How many readings of each measurement were set aside."""


def prepare(series: Series) -> Plan:
    timeline, windows = series.timeline, series.windows
    reach = max(window.end for window in windows)
    limits.require_within(limits.RESPONSE_LAGS, reach, "steps up to the end of the last window")
    waits = np.where(np.diff(timeline.subjects) == 0, np.diff(timeline.ticks), 1)
    steps = np.r_[0, np.cumsum(np.minimum(waits, reach + FARTHEST + _PAST_LAGS + 1))]
    limits.require_within(limits.SERIES_STEPS, int(steps[-1]) + 1, "steps in the series")
    owners = [variable for variable in series.variables for _ in variable.events]
    cells = (int(steps[-1]) + 1) * len(owners)
    limits.require_within(limits.WINDOW_CELLS // 4, cells, "cells of causes (events × steps)")
    is_large = cells > _DOUBLE_CELLS and all(v.kind == "measurement" for v in owners)
    dtype = np.float32 if is_large else np.float64

    causes = _on_steps(_columns(series.variables, series.fill_gaps), steps, dtype)
    effects = _on_steps([(row, np.nan) for row in series.values], steps, dtype)
    unlogged = np.asarray(np.isnan(causes[:, [v.is_logged for v in owners]]).any(axis=1))
    set_aside = {}
    for at, variable in enumerate(owners):
        if variable.kind == "amount":
            set_aside[variable.name] = stray_amounts(causes[:, at])
            causes[set_aside[variable.name], at] = np.nan
            unlogged[set_aside[variable.name]] = True
    readings = [(v.name, causes[:, at]) for at, v in enumerate(owners) if v.kind == "measurement"]
    for name, values in [*readings, *zip(series.effects, effects.T, strict=True)]:
        if name not in set_aside:
            others = [at for at, variable in enumerate(owners) if variable.name != name]
            set_aside[name] = strays(values, causes, others, reach + _PAST_LAGS)
        values[set_aside[name]] = np.nan
    subjects = np.repeat(timeline.subjects, np.diff(steps, append=steps[-1] + 1))
    diary = Diary(
        causes=causes,
        effects=effects,
        subjects=subjects,
        unlogged=unlogged,
        clock=_clock(timeline, steps) if has_unit(timeline.times) else None,
        step=timeline.size / DAY if has_unit(timeline.times) else None,
        levels=_on_steps(_columns([*series.as_codes.values()], series.fill_gaps), steps, dtype),
    )
    first = min(1, *(window.start for window in windows))
    shown = np.linspace(first, reach, min(reach - first + 1, _MOST_LAGS_SHOWN)).round().astype(int)
    spans = (*windows, *(Window(lag, lag) for lag in shown.tolist()))
    own = [tuple(at for at, v in enumerate(owners) if v.name == name) for name in series.effects]
    # Effects that are among the causes have the same regressors, but for their own lag 0.
    shared = [at for at, itself in enumerate(own) if itself and first]
    tasks = [([at], Task(windows, spans, own[at])) for at in range(len(own)) if at not in shared]
    tasks += [(shared, Task(windows, spans, sum((own[at] for at in shared), ())))] * bool(shared)
    counts = {name: len(at) for name, at in set_aside.items() if len(at)}
    return Plan(diary, tasks, tuple(shown.tolist()), counts)


def _columns(variables: Sequence[Variable], fill_gaps: bool) -> list[Any]:
    """Each event's values, and its value in a gap."""
    return [
        (
            row if v.kind != "states" or v.known.all() else np.where(v.known, row, np.nan),
            0 if fill_gaps and v.kind != "measurement" else np.nan,
        )
        for v in variables
        for row in v.counts
    ]


def _on_steps(columns: list[Any], steps: Integers, dtype: Any) -> Reals:
    values = np.empty((len(columns), steps[-1] + 1), dtype)
    for row, (points, in_gaps) in zip(values, columns, strict=True):
        # Single precision needs the digits that a far-off level would take.
        level = np.nan_to_num(np.fmin.reduce(points[:1000])) if dtype == np.float32 else 0
        if len(steps) == len(row):
            np.subtract(points, level, out=row, casting="unsafe")
        else:
            row[:], row[steps] = in_gaps, points - level
    return np.ascontiguousarray(values.T)


def _clock(timeline: Timeline, steps: Integers) -> Floats:
    """Times that lie off their step count as on it, so that a cycle's knots fall on the steps."""
    times = timeline.times
    since = times.tz_localize(None) - _MONDAY if isinstance(times, pd.DatetimeIndex) else times
    days = since.to_numpy() / np.timedelta64(1, "D")
    if timeline.size < DAY:
        step = timeline.size / DAY
        phase = np.angle(np.exp(2j * np.pi * days[:5000] / step).sum()) / (2 * np.pi)
        days = (np.rint(days / step - phase) + phase) * step
    clock = np.zeros(steps[-1] + 1)
    clock[steps] = days
    return clock
