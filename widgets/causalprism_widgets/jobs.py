"""A long solve on a worker thread, with progress and Cancel."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from causalprism.errors import Cancelled
from causalprism.progress import Progress, silent
from causalprism_widgets.panel import one_change, turn
from causalprism_widgets.view import View

T = TypeVar("T")

_SECONDS_BETWEEN_REDRAWS = 0.15


class Job:
    """At most one solve for a panel. If cancelled or replaced, its result is never shown."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._current: threading.Thread | None = None
        self.done = 0.0
        self.doing = ""
        view.at_close.callback(self.cancel)

    @property
    def is_running(self) -> bool:
        return self._current is not None

    def start(
        self,
        work: Callable[[Progress], T],
        then: Callable[[T], object],
        *,
        is_quick: bool = False,
        doing: str = "Starting",
    ) -> None:
        """Run ``work`` in the background, and hand its result to ``then`` within the guard.

        Quick work is done at once, so that no progress bar flickers.
        """
        self.cancel()
        if is_quick:
            then(work(silent))
            return
        self.done, self.doing = 0.0, doing
        self._current = threading.Thread(target=self._run, args=(work, then), daemon=True)
        self._current.start()

    def cancel(self) -> None:
        self._current = None

    def wait(self) -> None:
        """Block until the result is shown. Within an action it cannot, and returns at once."""
        while (thread := self._current) and not turn.is_mine:
            thread.join()
        with one_change():
            pass  # the worker holds the turn until its result is drawn

    def _run(self, work: Callable[[Progress], T], then: Callable[[T], object]) -> None:
        drawn_at = time.monotonic()
        me = threading.current_thread()

        def progress(done: float, doing: str) -> None:
            nonlocal drawn_at
            if self._current is not me:
                raise Cancelled
            self.done, self.doing = done, doing
            if time.monotonic() - drawn_at > _SECONDS_BETWEEN_REDRAWS:
                self._view.refresh()
                drawn_at = time.monotonic()

        outcome: list[T] | Exception
        try:
            outcome = [work(progress)]
        except Exception as error:
            outcome = error
        with self._view.guarded():
            if self._current is me:
                self._current = None
                if isinstance(outcome, Exception):
                    raise outcome
                then(outcome[0])
