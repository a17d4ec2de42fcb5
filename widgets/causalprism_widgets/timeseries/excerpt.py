"""The stretch of a series that is on screen."""

from typing import NamedTuple

from causalprism.timeseries.candidates import Candidates

_CLOSE_TIMES = 160


class Excerpt(NamedTuple):
    subject: int = 0
    start: int | None = None
    """From 0 to 1000, along the subject's times. None leaves it to the events."""
    is_whole: int = False

    def points(self, design: Candidates) -> range:
        own, length = self._extent(design)
        return own[(len(own) - length) * self.place(design) // 1000 :][:length]

    def place(self, design: Candidates) -> int:
        """Unless moved, it holds the first window: a sensor is often worn before a log begins."""
        if self.start is not None:
            return self.start
        own, length = self._extent(design)
        first = int(design.holds(design.causes[0], own).argmax())
        return min(1000, 1000 * max(0, first - length // 3) // max(1, len(own) - length))

    def _extent(self, design: Candidates) -> tuple[range, int]:
        """The subject's times, and how many to show: the longest window several times over."""
        timeline, reach = design.timeline, max(window.end for window in design.windows)
        own = timeline.points_of(min(self.subject, len(timeline.subject_names) - 1))
        return own, len(own) if self.is_whole else min(len(own), max(_CLOSE_TIMES, 8 * reach))
