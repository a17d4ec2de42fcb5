"""The stretch of a series that is on screen."""

from typing import NamedTuple

from causalprism.timeseries.candidates import Candidates

_CLOSE_TIMES = 160


class Excerpt(NamedTuple):
    subject: int = 0
    start: int = 0
    """From 0 to 1000, along the subject's times."""
    is_whole: int = False

    def points(self, design: Candidates) -> range:
        """A close view has room for the longest window several times over."""
        timeline, reach = design.timeline, max(window.end for window in design.windows)
        own = timeline.points_of(min(self.subject, len(timeline.subject_names) - 1))
        length = len(own) if self.is_whole else min(len(own), max(_CLOSE_TIMES, 8 * reach))
        return own[(len(own) - length) * self.start // 1000 :][:length]
