"""What both panels share: runs that arrive in the background, and figures that follow them."""

import time
from collections.abc import Callable, Generator, Hashable
from contextlib import closing

from markupsafe import Markup

from causalprism.progress import Progress
from causalprism.study.runs import Run
from causalprism.study.summary import METRIC_NAMES, sentence
from causalprism_widgets.jobs import Job
from causalprism_widgets.view import View

# Drawing shares a core with solving, and gets at most about a tenth of it.
_PAUSE_PER_SECOND_OF_DRAWING = 9
_LONGEST_PAUSE = 2.0

METRIC_OPTIONS = [(metric, sentence(name)) for metric, name in METRIC_NAMES.items()]
METRIC_MEANINGS = {
    "recall": "The share of the true targets that were found. Higher is better.",
    "precision": "The share of the reported targets that are true. Higher is better.",
    "misplaced_weight": "The share of all the weight that is on the wrong target. Lower is better.",
    "rmse": "The typical error in a weight. Lower is better, but many tiny false targets lower it.",
    "false_positive_rmse": "The typical weight given to a false target. Lower is better.",
    "false_negative_rmse": "The typical weight of a target that was missed. Lower is better.",
}


class LiveRuns:
    """Collects runs on a ``Job``. Cancelling keeps those that have finished."""

    def __init__(self, view: View) -> None:
        self.job = Job(view)
        self._runs: list[Run] = []
        self._drawn: tuple[Hashable, int, Markup] | None = None
        self._next_drawing = 0.0

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(self._runs)

    def start(self, source: Callable[[Progress], Generator[Run, None, None]]) -> None:
        self.clear()
        runs = self._runs

        def collect(progress: Progress) -> None:
            with closing(source(progress)) as arriving:
                for run in arriving:
                    runs.append(run)

        self.job.start(collect, lambda _: None)

    def cancel(self) -> None:
        self.job.cancel()
        self._runs = list(self._runs)  # a run that is still under way ends in the old list

    def clear(self) -> None:
        self.job.cancel()
        self._runs, self._drawn = [], None

    def drawing(self, choice: Hashable, draw: Callable[[], Markup]) -> Markup:
        """The last drawing, unless ``choice`` differs or it is time to show newer runs."""
        count, started = len(self._runs), time.monotonic()
        choice = (choice, self.job.is_running)
        if self._drawn and self._drawn[0] == choice:
            _, shown, html = self._drawn
            if shown == count or (shown and self.job.is_running and started < self._next_drawing):
                return html
        html = draw()
        pause = _PAUSE_PER_SECOND_OF_DRAWING * (time.monotonic() - started)
        self._next_drawing = started + min(pause, _LONGEST_PAUSE)
        self._drawn = (choice, count, html)
        return html
