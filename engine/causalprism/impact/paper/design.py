"""The counts W[c, t]: how often each cause's event lies in its window before each time.

Only times whose windows are all complete are used. A window that reaches before the start of a
subject's series, into a gap or over a blank may hide an event, and counting it as empty would
bias every impact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Booleans, Integers
from causalprism.impact.linear import as_index
from causalprism.phrases import listing, plural
from causalprism.timeseries.candidates import (
    Candidates,
    Cause,
    list_causes,
    no_complete_windows,
    window_bounds,
)
from causalprism.timeseries.timeline import Timeline
from causalprism.timeseries.variable import BLANK, Variable
from causalprism.timeseries.windows import Window

_TIMES_PER_CAUSE = 10
_LEAST_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Design(Candidates):
    points: Integers
    """The points of the timeline whose windows are complete."""
    counts: Integers
    """W, with a row for each cause and a column for each of ``points``."""
    notes: tuple[str, ...]

    def holds(self, cause: Cause, stretch: range) -> Booleans:
        """Z along a stretch of the timeline. It is false where the windows are incomplete."""
        used = slice(*np.searchsorted(self.points, [stretch.start, stretch.stop]))
        holds = np.zeros(len(stretch), bool)
        holds[self.points[used] - stretch.start] = self.counts[self.causes.index(cause), used] > 0
        return holds


def count_windows(
    timeline: Timeline, variables: Sequence[Variable], windows: Sequence[Window], fill_gaps: bool
) -> Design:
    reach = max(window.end for window in windows)
    keys = timeline.keys(reach)
    complete = timeline.ages >= reach
    if not fill_gaps:
        complete &= _all_known(keys, keys, windows)
    if not complete.any():
        raise no_complete_windows(timeline, reach, fill_gaps)
    variables, complete, notes = _avoid_blanks(variables, windows, keys, complete)
    points = np.flatnonzero(complete)
    notes.insert(0, f"{len(points):,} of {plural(len(timeline), 'time')} have complete windows.")
    if fill_gaps:
        notes.append("A time with no row counts as having no event.")

    causes = list_causes(timeline, variables, windows)
    # Running totals may wrap around: their differences are right as long as a count fits.
    most = max(int(row.max()) for variable in variables for row in variable.counts)
    small = np.min_scalar_type(most * min(max(window.width for window in windows), len(timeline)))
    counts = np.empty((len(causes), len(points)), small)
    bounds = [tuple(map(as_index, window_bounds(keys, keys[points], window))) for window in windows]
    totals, rows = np.zeros(len(timeline) + 1, small), iter(counts)
    for variable in variables:
        for row in variable.counts:
            np.cumsum(row, dtype=small, out=totals[1:])
            for first, last in bounds:
                np.subtract(totals[last], totals[first], out=next(rows))
    return Design(timeline, tuple(variables), tuple(windows), causes, points, counts, tuple(notes))


def _all_known(known: Integers, keys: Integers, windows: Sequence[Window]) -> Booleans:
    complete = np.ones(len(keys), bool)
    for window in windows:
        first, last = window_bounds(known, keys, window)
        complete &= last - first == window.width
    return complete


def _avoid_blanks(
    variables: Sequence[Variable],
    windows: Sequence[Window],
    keys: Integers,
    complete: Booleans,
) -> tuple[list[Variable], Booleans, list[str]]:
    """Drop the times whose windows hold a blank, as long as that leaves enough of them.

    Past that, a blank becomes a state of its own, starting with the columns that have most.
    """
    blanks = {v.name: ~v.known for v in variables if not v.known.all()}
    causes = sum(len(v.events) for v in variables) * len(windows)
    available = np.count_nonzero(complete)
    enough = max(_LEAST_SHARE * available, min(_TIMES_PER_CAUSE * causes, available / 2))
    bounds = [window_bounds(keys, keys, window) for window in windows] if blanks else []
    avoided, as_state = [], []
    for name in sorted(blanks, key=lambda name: np.count_nonzero(blanks[name])):
        totals = np.r_[0, np.cumsum(blanks[name])]
        left = complete.copy()
        for first, last in bounds:
            left &= totals[first] == totals[last]
        if np.count_nonzero(left) < enough:
            as_state.append(name)
        elif (left != complete).any():
            avoided.append(name)
            complete = left
    notes = []
    if avoided:
        notes.append(
            f"A blank in {listing(avoided)} may hide an event, so windows over one are not used. "
            "Leaving such a column out of the causes keeps more times."
        )
    if as_state:
        notes.append(
            f"Too few windows are free of blanks in {listing(as_state)}, so {BLANK} is a state "
            "there, which stands in for the events that it hides."
        )
    return [v.with_blank_state() if v.name in as_state else v for v in variables], complete, notes
