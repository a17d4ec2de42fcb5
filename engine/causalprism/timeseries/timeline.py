"""Rows placed on a grid of equal steps, so that a lag is a span of time and not a count of rows.

Only the steps that have a row are held, so a gap costs nothing however long it is.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Integers
from causalprism.errors import InputError
from causalprism.phrases import plural
from causalprism.timeseries.grid import (
    Step,
    device_step,
    elapsed_since_first,
    find_grid,
    has_unit,
    resample,
)
from causalprism.timeseries.placement import Placement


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
    size: float
    """The step in seconds, or in the times' own numbers."""
    placement: Placement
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

    def keys(self, reach: int) -> Integers:
        """All subjects on one rising axis, further apart than ``reach``. Longer gaps shrink."""
        waits = np.where(np.diff(self.subjects) == 0, np.diff(self.ticks), reach + 1)
        return np.concatenate([[0], np.cumsum(np.minimum(waits, reach + 1))])

    def with_gaps_filled(self, most: int) -> "Timeline":
        """With a point for each step of a gap, up to the ``most`` last ones."""
        waits = np.where(np.diff(self.subjects) == 0, np.diff(self.ticks), 1)
        repeats = np.r_[1, np.minimum(waits, most + 1)]
        limits.require_within(limits.SERIES_STEPS, int(repeats.sum()), "steps in the series")
        places, after = np.cumsum(repeats) - 1, np.repeat(np.arange(len(self)), repeats)
        early = places[after] - np.arange(len(after))
        shift = early * self.size
        return replace(
            self,
            times=self.times[after]
            - (pd.to_timedelta(shift, "s") if has_unit(self.times) else shift),
            ticks=self.ticks[after] - early,
            subjects=self.subjects[after],
            placement=Placement(self.placement.rows, places[self.placement.points], len(after)),
        )


def place_rows(
    count: int,
    times: pd.Series | None,
    subjects: pd.Series | None,
    step: Step | None,
    *,
    may_merge: bool = False,
) -> Timeline:
    """Sort ``count`` rows and find their step, or resample them to ``step``.

    ``may_merge`` says that the rows are only readings, so irregular ones are resampled unasked.
    """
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
        order = np.lexsort((elapsed_since_first(stamps), codes[rows]))
        rows, stamps = rows[order], stamps[order]
    codes = codes[rows]
    same_subject = np.diff(codes) == 0

    if step is None and may_merge:
        step = device_step(stamps, codes)
    grid = find_grid(stamps, codes) if step is None else resample(stamps, codes, step)
    ticks, text = grid.ticks, grid.text
    notes += grid.notes
    is_first = np.r_[True, (np.diff(ticks) != 0) | ~same_subject]
    first_rows = np.flatnonzero(is_first)
    if len(first_rows) < len(rows):
        notes.append(
            f"{plural(len(rows), 'row')} were resampled to {plural(len(first_rows), 'time')}: "
            "measurements are averaged, and events and amounts are added up."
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
        step=grid.length,
        step_text=text,
        size=grid.size,
        placement=Placement(rows, np.cumsum(is_first) - 1, len(first_rows)),
        notes=tuple(notes),
    )
