"""The linear algebra that both methods use."""

from collections.abc import Iterator

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.progress import Progress, silent

CHUNK = 2048
ZERO = 1e-9
"""In a matrix with 1 on its diagonal, a smaller pivot is only rounding."""
_PANEL = 48


def chunks(count: int, progress: Progress = silent, doing: str = "") -> Iterator[slice]:
    """Stretches of time that are short enough to stay in the processor's cache."""
    for start in range(0, count, CHUNK):
        progress(start / count, doing)
        yield slice(start, start + CHUNK)


def keeps_full_rank(matrix: Floats) -> Booleans:
    """Algorithm 2: keep each cause, in turn, if the submatrix of kept causes stays at full rank.

    That is so when its pivot is not zero after the kept causes are eliminated. They are
    eliminated from the rest a panel at a time, by one matrix product, which makes O(N³) in all.
    """
    kept = np.zeros(len(matrix), bool)
    for start in range(0, len(kept), _PANEL):
        panel = matrix[:_PANEL, :_PANEL].copy()
        for cause in range(len(panel)):
            if abs(panel[cause, cause]) > ZERO:
                kept[start + cause] = True
                panel -= np.outer(panel[:, cause], panel[cause] / panel[cause, cause])
        new = np.flatnonzero(kept[start : start + _PANEL])
        solved = np.linalg.solve(matrix[np.ix_(new, new)], matrix[new, _PANEL:])
        matrix = matrix[_PANEL:, _PANEL:] - matrix[_PANEL:, new] @ solved
    return kept


def as_index(positions: Integers) -> Integers | slice:
    """The same positions as a slice if they are a run, which spares a copy."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions
