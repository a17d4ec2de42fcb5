"""The candidate causes: each event of each variable, with each window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Booleans, Integers
from causalprism.errors import Answer, InputError, OptionNeededError
from causalprism.phrases import plural
from causalprism.timeseries.timeline import Timeline
from causalprism.timeseries.variable import Variable
from causalprism.timeseries.windows import Window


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
class Candidates:
    timeline: Timeline
    variables: tuple[Variable, ...]
    windows: tuple[Window, ...]
    causes: tuple[Cause, ...]

    def occurs(self, cause: Cause, stretch: range) -> Booleans:
        """Whether the cause's event happens, along a stretch of the timeline."""
        variable = next(v for v in self.variables if v.name == cause.variable)
        return variable.occurs(cause.state)[stretch.start : stretch.stop]

    def holds(self, cause: Cause, stretch: range) -> Booleans:
        """Whether the cause's window holds its event, along a stretch of the timeline."""
        return self._inside(cause)[stretch.start : stretch.stop]

    def spans(self, cause: Cause) -> pd.DataFrame:
        """The stretches of time at which a cause is in its window: subject, start and end."""
        timeline, inside = self.timeline, self._inside(cause)
        continues = inside[1:] & inside[:-1] & (np.diff(timeline.keys(1)) == 1)
        starts, ends = inside & ~np.r_[False, continues], inside & ~np.r_[continues, False]
        return pd.DataFrame(
            {
                "subject": np.array(timeline.subject_names)[timeline.subjects[starts]],
                "start": timeline.times[starts],
                "end": timeline.times[ends],
            }
        )

    def _inside(self, cause: Cause) -> Booleans:
        keys = self.timeline.keys(cause.window.end)
        first, last = window_bounds(keys[self.occurs(cause, range(len(keys)))], keys, cause.window)
        return last > first


def list_causes(
    timeline: Timeline, variables: Sequence[Variable], windows: Sequence[Window]
) -> tuple[Cause, ...]:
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
    return causes


def require_few_causes(causes: int, times: int, *, more: bool = False) -> None:
    """``more`` says that not every cause has been counted yet."""
    least = "or more " * more
    what = f"{least}candidate causes (events × windows)"
    limits.require_within(limits.CANDIDATE_CAUSES, causes, what)
    what = f"{least}window counts (candidate causes × times)"
    limits.require_within(limits.WINDOW_CELLS, causes * times, what)


def window_bounds(keys: Integers, at: Integers, window: Window) -> tuple[Integers, Integers]:
    """The range of ``keys`` that lies in the window before each of ``at``."""
    return np.searchsorted(keys, at - window.end), np.searchsorted(keys, at - window.start, "right")


def no_complete_windows(timeline: Timeline, reach: int, fill_gaps: bool) -> OptionNeededError:
    return OptionNeededError(
        f"No time has complete windows behind it: they reach back "
        f"{plural(reach, 'step')} of {timeline.step_text}, "
        "and always meet a gap or a blank. Choose shorter windows, a longer step (or 'B' for "
        "business days), or fill the gaps if a time with no row had no event.",
        [Answer("A time with no row had no event", "fill_gaps", True)] * (not fill_gaps)
        + [Answer("Count business days", "step", "B")] * (timeline.step_text == "1 d"),
    )
