"""What the effect does with no event: its level, a trend, and the cycles of the day and the week.

Each part is a broken line through evenly spaced knots. With a knot at every step of a cycle, that
is a level of its own for each time of day or weekday, so a cycle may have any shape.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from causalprism.arrays import Booleans, Floats, Integers, Reals
from causalprism.impact.adjusted.diary import Diary, centred
from causalprism.impact.adjusted.lags import Lags

_ROWS_PER_KNOT = 8
_FEWEST_CYCLES = 2
_MOST_DAY_KNOTS = 96
_MOST_HOUR_KNOTS = 24
_MOST_TREND_KNOTS = 40
_HORIZONS_PER_PIECE = 12
"""A trend that could bend within an impact would bias it, if the effect prompts the events."""
_HABIT_CAUSES = 12
_HABIT_STEPS = 4096
_LONGEST_HABIT = 300
_FEWEST_HABITS = 5
_HABIT_PRICE = 3
"""For each step of a cycle, and ten more, it must explain this many times what chance would."""
_YEAR = 365.25
_ROWS = 10_000
"""The baseline is removed from so many rows at a time, which spares a copy of them all."""


class _Line(NamedTuple):
    """A broken line: each row's place among the knots, the last of which adjoins the first."""

    places: Floats
    knots: int
    holds: Booleans | bool = True
    """The rows at which it is not zero."""


class Baseline:
    """``parts`` says in words what it is made of."""

    def __init__(self, columns: csr_array, parts: Sequence[str]) -> None:
        self.columns, self.parts = columns, tuple(parts)
        stretches = [slice(start, start + _ROWS) for start in range(0, columns.shape[0], _ROWS)]
        self._stretches = [(columns[at] if len(stretches) > 1 else columns, at) for at in stretches]
        strengths, directions = np.linalg.eigh((columns.T @ columns).toarray())
        kept = strengths > 1e-10 * strengths[-1]
        self.rank = int(kept.sum())
        self._inverse = (directions[:, kept] / strengths[kept]) @ directions[:, kept].T

    def remove(self, values: Reals) -> None:
        """Take out of each column, in place, all that the baseline can explain."""
        levels = self._inverse @ sum(part.T @ values[at] for part, at in self._stretches)
        for part, at in self._stretches:
            values[at] -= part @ levels


def level_only(rows: int) -> Baseline:
    return Baseline(csr_array(np.ones((rows, 1))), ())


def choose_baseline(diary: Diary, lags: Lags, rows: Integers, shifts: Sequence[int]) -> Baseline:
    """As much as the rows allow beside the lags. The level jumps at the steps in ``shifts``."""
    ages = diary.ages[rows].astype(float)
    spare = len(rows) - diary.causes.shape[1] * len(lags.spans)
    along = (ages - ages.min()) / max(np.ptp(ages), 1)
    pieces = int(
        min(
            np.sqrt(len(rows)) / 6,
            np.ptp(ages) / max(lags.horizon, 1) / _HORIZONS_PER_PIECE,
            _MOST_TREND_KNOTS,
        )
    )
    pieces = max(pieces, int(spare >= _ROWS_PER_KNOT))
    parts = {"a trend" * bool(pieces): _Line(along * pieces, pieces + 1)}
    if diary.clock is not None and diary.step is not None:
        parts |= dict(_cycles(diary.clock[rows], diary.step, spare // _ROWS_PER_KNOT))

    def joined(*more: _Line) -> Baseline:
        return Baseline(_columns([*parts.values(), *more]), [part for part in parts if part])

    calendar = joined()
    for period in (habits := list(_habits(diary, rows, calendar))):
        knots = min(period, _MOST_DAY_KNOTS, max(spare // _ROWS_PER_KNOT, 7))
        parts[f"a cycle of {period} steps"] = _cycle(ages / period, knots)
    jumps = [_Line(np.zeros(len(rows)), 1, rows >= at) for at in shifts]
    return joined(*jumps) if habits or jumps else calendar


def _cycles(days: Floats, step: float, knots: int) -> Iterator[tuple[str, _Line]]:
    covered = max(np.ptp(days), len(days) * step)
    steps_a_day = round(1 / step)
    if steps_a_day > 1 and covered >= _FEWEST_CYCLES and knots >= 2:
        yield "the time of day", _cycle(days, min(steps_a_day, _MOST_DAY_KNOTS, knots))
    if step <= 1 and covered >= 7 * _FEWEST_CYCLES and knots >= 2:
        yield "the weekday", _Line(np.floor(days + 1e-9), 7)
        hours = min(steps_a_day, _MOST_HOUR_KNOTS)
        if hours > 1 and knots >= steps_a_day + 2 * hours:
            is_weekend = (days + 1e-9) % 7 >= 5
            yield "the weekend's own hours", _cycle(days, hours)._replace(holds=is_weekend)
    if step <= _YEAR / 3 and np.ptp(days) >= 0.99 * _YEAR * _FEWEST_CYCLES and knots >= 4:
        yield "the season", _cycle(days / _YEAR, min(round(_YEAR / step), 12 if step > 7 else 26))


def _habits(diary: Diary, rows: Integers, calendar: Baseline) -> Iterator[int]:
    """The lengths of the cycles, besides the calendar's, at which causes repeat."""
    causes, ages = centred(diary.causes[:, :_HABIT_CAUSES][rows]).astype(float), diary.ages[rows]
    calendar.remove(causes)
    is_near = ages < ages.min() + _HABIT_STEPS
    causes, ages = causes[is_near] / (causes.std(axis=0) + 1e-100), ages[is_near] - ages.min()
    length = int(ages.max()) + 1
    periods = np.arange(2, min(length // _FEWEST_HABITS, _LONGEST_HABIT) + 1)
    folded = np.stack([np.bincount(ages, cause) for cause in causes.T])
    for _ in range(2 if len(periods) else 0):
        # The sum of squares of a cycle's means is its period times the products at its multiples.
        products = np.fft.irfft(np.abs(np.fft.rfft(folded, 2 * length)) ** 2)[:, :length]
        sums = np.stack([products[:, period::period].sum(axis=1) for period in periods], axis=1)
        strength = periods * (1 + 2 * sums / (products[:, :1] + 1e-100))
        # Persistent causes have strong cycles by chance, so each is set against its neighbours.
        padded = np.pad(strength / periods, [(0, 0), (4, 4)], "symmetric")
        usual = np.maximum(np.median(sliding_window_view(padded, 9, axis=1), axis=2), 1)
        gain = (strength / usual - _HABIT_PRICE * (periods + 10)).max(axis=0)
        if gain.max() < 0:
            return
        divides = periods[gain.argmax()] % periods == 0
        period = int(
            periods[divides][(strength - _HABIT_PRICE * periods).max(axis=0)[divides].argmax()]
        )
        slots = np.arange(length) % period
        folded -= np.stack([(np.bincount(slots, f) / np.bincount(slots))[slots] for f in folded])
        yield period


def _cycle(turns: Floats, knots: int) -> _Line:
    return _Line(np.round((turns - turns[0]) * knots, 6), knots)


def _columns(lines: Sequence[_Line]) -> csr_array:
    """A column for each knot. A row has weights on the two knots around its place in each line."""
    weights, at, first = [], [], 0
    for places, knots, holds in lines:
        below = np.floor(places)
        past, knot = places - below, (below - knots * np.floor(below / knots)).astype(np.int32)
        for side, weight in enumerate([1 - past, past] if past.any() else [1 - past]):
            weights.append(weight * holds)
            at.append(first + (knot + side) % knots)
        first += knots
    starts = np.arange(len(at[0]) + 1, dtype=np.int32) * len(at)
    parts = np.array(weights).T.ravel(), np.array(at).T.ravel(), starts
    return csr_array(parts, shape=(len(at[0]), first))
