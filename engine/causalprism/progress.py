"""How a long solve reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], object]
"""Called with the share done, from 0 to 1, and what is happening. It may raise ``Cancelled``."""


def silent(done: float, doing: str) -> None:
    """The callback for callers who do not watch."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a sub-task that fills the span from ``start`` to ``end`` of the whole."""
    return lambda done, doing: progress(start + done * (end - start), doing)
