"""Many short series in one regression, each with a level of its own.

Subtracting each subject's mean would tie a row's noise to the lagged values of later rows, and
bias every coefficient by about 1 ÷ the length. So a row is compared with the mean of the rows
after it (forward orthogonal deviations), and its instruments hold only what came before it.
"""

import numpy as np

from causalprism.arrays import Floats, Integers, Reals
from causalprism.impact.adjusted.baseline import Baseline
from causalprism.impact.linear import as_index


def pool(matrix: Reals, groups: Integers, baseline: Baseline) -> tuple[Floats, Floats]:
    """The rows free of the baseline and of the groups' levels, and their instruments.

    A group is a subject, or one subject's rows at one time of day.
    """
    order = np.argsort(groups, kind="stable")
    back, subjects, matrix = as_index(np.argsort(order)), groups[order], matrix[as_index(order)]
    starts = np.flatnonzero(np.diff(subjects, prepend=-1))
    sizes = np.diff(starts, append=len(subjects))

    def each_row(values: Floats | Integers) -> Floats:
        return np.asarray(np.repeat(values, sizes, axis=0), float)

    def means(values: Reals) -> Floats:
        return np.asarray(np.add.reduceat(values, starts, dtype=float) / sizes[:, None])

    calendar = baseline.columns[order].toarray()
    varying = calendar - each_row(means(calendar))
    inverse = np.linalg.pinv(varying.T @ varying, 1e-10, hermitian=True)
    values = matrix - matrix.mean(axis=0, dtype=float)
    values -= calendar @ (inverse @ (varying.T @ values))
    values -= values.mean(axis=0)

    levels = means(values)
    within = values - each_row(levels)
    so_far = np.cumsum(within, axis=0)  # each subject's rows add up to 0
    before = (np.arange(len(subjects)) - each_row(starts))[:, None]
    after = each_row(sizes)[:, None] - before - 1
    forward = (within + so_far / np.maximum(after, 1)) * np.sqrt(after / (after + 1))

    # The best guess of a subject's level from its rows so far, by how much levels differ.
    noise = (within**2).sum(axis=0) / max(len(subjects) - len(starts), 1)
    between = np.maximum(levels.var(axis=0) - noise * np.mean(1 / sizes), 0)
    earlier = so_far - within + before * each_row(levels)
    weight = between / (before * between + noise + 1e-100)
    instruments = (values - weight * earlier) * np.sqrt(after / (after + 1) / (1 + weight))
    return forward[back], instruments[back]
