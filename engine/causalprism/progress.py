"""How a long solve reports on itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[float, str], object]
"""Called with the share done, from 0 to 1, and what is happening. It may raise ``Cancelled``."""


def silent(done: float, doing: str) -> None:
    """The callback for callers who do not watch."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a sub-task that fills the span from ``start`` to ``end`` of the whole."""
    return lambda done, doing: progress(start + done * (end - start), doing)


class _Watch:
    """A progress callback that can be repeated at any rate, and passes on only a few a second."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._state, self._due = progress, (0.0, ""), 0.0

    def __call__(self, done: float, doing: str) -> None:
        if (done, doing) != self._state:
            self._state, self._due = (float(done), doing), 0.0
        self.repeat()

    def repeat(self) -> None:
        if time.monotonic() >= self._due:
            self._progress(*self._state)
            self._due = time.monotonic() + _SECONDS_BETWEEN_REPORTS


_SECONDS_BETWEEN_REPORTS = 0.05
_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(progress: Progress) -> Iterator[Progress]:
    """A callback whose last report is repeated by each ``pulse`` in this thread."""
    token = _watch.set(watch := _Watch(progress))
    try:
        yield watch
    finally:
        _watch.reset(token)


def pulse() -> None:
    """Call it between short pieces of work, so that whoever is watching can cancel."""
    if watch := _watch.get():
        watch.repeat()
