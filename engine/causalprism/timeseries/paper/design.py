"""The counts W[c, t]: how often each cause's event lies in its window before each time.

Only times whose windows are all complete are used. A window that reaches before the start of a
subject's series, into a gap or over a blank may hide an event, and counting it as empty would
bias every impact.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Booleans, Integers
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.phrases import listing, plural
from causalprism.timeseries.events import BLANK, Variable
from causalprism.timeseries.timeline import Timeline
from causalprism.timeseries.windows import Window

_TIMES_PER_CAUSE = 10
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Cause:
    """A candidate cause: a variable in a state, with a window."""

    variable: str
    state: str
    reference: str
    window: Window
    event: str
    """``meal``, ``dose=high`` or ``glucose > 110``."""
    lags: str
    """The window in words, such as ``10–25 min``."""

    def __str__(self) -> str:
        return f"{self.event} [{self.lags}]"


@dataclass(frozen=True, eq=False)
class Design:
    timeline: Timeline
    variables: tuple[Variable, ...]
    windows: tuple[Window, ...]
    causes: tuple[Cause, ...]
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

    def occurs(self, cause: Cause, stretch: range) -> Booleans:
        """Whether the cause's event happens, along a stretch of the timeline."""
        variable = next(v for v in self.variables if v.name == cause.variable)
        return variable.occurs(cause.state, self.timeline)[stretch.start : stretch.stop]


def count_windows(
    timeline: Timeline, variables: Sequence[Variable], windows: Sequence[Window], fill_gaps: bool
) -> Design:
    reach = max(window.end for window in windows)
    keys = _keys(timeline, reach)
    complete = timeline.ages >= reach
    if not fill_gaps:
        complete &= _all_known(keys, keys, windows)
    if not complete.any():
        raise OptionNeededError(
            f"No time has complete windows behind it: they reach back "
            f"{plural(reach, 'step')} of {timeline.step_text}, "
            "and always meet a gap. Choose shorter windows, a longer step (or 'B' for business "
            "days), or fill the gaps if a time with no row had no event.",
            [Answer("A time with no row had no event", "fill_gaps", True)] * (not fill_gaps)
            + [Answer("Count business days", "step", "B")] * (timeline.step_text == "1 d"),
        )
    variables, complete, notes = _avoid_blanks(timeline, variables, windows, keys, complete)
    points = np.flatnonzero(complete)
    notes.insert(0, f"{len(points):,} of {plural(len(timeline), 'time')} have complete windows.")
    if fill_gaps:
        notes.append("A time with no row counts as having no event.")

    named = [(window, window.text(timeline.step)) for window in windows]
    causes = tuple(
        Cause(v.name, state, v.reference, window, v.event_name(state), lags)
        for v in variables
        for state in v.events
        for window, lags in named
    )
    if not causes:
        raise InputError("No cause has a state besides its reference state, so there is no event.")
    require_few_causes(len(causes), len(timeline))
    # Running totals may wrap around: their differences are right as long as a count fits.
    small = np.min_scalar_type(min(max(window.width for window in windows), len(timeline)))
    counts = np.empty((len(causes), len(points)), small)
    bounds = [tuple(map(as_index, _bounds(keys, keys[points], window))) for window in windows]
    totals, rows = np.zeros(len(timeline) + 1, small), iter(counts)
    for variable in variables:
        for state in variable.events:
            np.cumsum(variable.occurs(state, timeline), dtype=small, out=totals[1:])
            for first, last in bounds:
                np.subtract(totals[last], totals[first], out=next(rows))
    return Design(timeline, tuple(variables), tuple(windows), causes, points, counts, tuple(notes))


def require_few_causes(causes: int, times: int, *, more: bool = False) -> None:
    """``more`` says that not every cause has been counted yet."""
    least = "or more " * more
    what = f"{least}candidate causes (events × windows)"
    limits.require_within(limits.CANDIDATE_CAUSES, causes, what)
    what = f"{least}window counts (candidate causes × times)"
    limits.require_within(limits.WINDOW_CELLS, causes * times, what)


def as_index(positions: Integers) -> Integers | slice:
    """The same positions as a slice if they are a run, which spares a copy."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def _keys(timeline: Timeline, reach: int) -> Integers:
    """All subjects on one rising axis, further apart than any window reaches."""
    waits = np.where(np.diff(timeline.subjects) == 0, np.diff(timeline.ticks), reach + 1)
    return np.concatenate([[0], np.cumsum(np.minimum(waits, reach + 1))])


def _bounds(keys: Integers, at: Integers, window: Window) -> tuple[Integers, Integers]:
    """The range of ``keys`` that lies in the window before each of ``at``."""
    return np.searchsorted(keys, at - window.end), np.searchsorted(keys, at - window.start, "right")


def _all_known(known: Integers, keys: Integers, windows: Sequence[Window]) -> Booleans:
    complete = np.ones(len(keys), bool)
    for window in windows:
        first, last = _bounds(known, keys, window)
        complete &= last - first == window.width
    return complete


def _avoid_blanks(
    timeline: Timeline,
    variables: Sequence[Variable],
    windows: Sequence[Window],
    keys: Integers,
    complete: Booleans,
) -> tuple[list[Variable], Booleans, list[str]]:
    """Drop the times whose windows hold a blank, as long as that leaves enough of them.

    Past that, a blank becomes a state of its own, starting with the columns that have most.
    """
    blanks = {v.name: ~v.is_known(timeline) for v in variables if v.codes.min() < 0}
    causes = sum(len(v.events) for v in variables) * len(windows)
    available = np.count_nonzero(complete)
    enough = max(_LEAST_SHARE * available, min(_TIMES_PER_CAUSE * causes, available / 2))
    bounds = [_bounds(keys, keys, window) for window in windows] if blanks else []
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


def shaded_spans(design: Design, cause: Cause) -> pd.DataFrame:
    """The stretches of time at which a cause is in its window: subject, start and end."""
    timeline = design.timeline
    keys = _keys(timeline, cause.window.end)
    first, last = _bounds(keys[design.occurs(cause, range(len(timeline)))], keys, cause.window)
    inside = last > first
    continues = inside[1:] & inside[:-1] & (np.diff(keys) == 1)
    starts, ends = inside & ~np.r_[False, continues], inside & ~np.r_[continues, False]
    return pd.DataFrame(
        {
            "subject": np.array(timeline.subject_names)[timeline.subjects[starts]],
            "start": timeline.times[starts],
            "end": timeline.times[ends],
        }
    )
