"""The system A·α = B of Theorem A.1, and Algorithm 2 for when A is singular.

With Z = 1[W > 0], the paper's A[c, x] is (n·N(e|c, x) − z_c·w_x) / (w_c·(n − z_c)). That is the
overlap N(e|c, x) less the overlap z_c·w_x/n that chance would give, with each row scaled to put 1
on the diagonal. Working out chance within each subject gives every subject a baseline of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.impact.linear import CHUNK, ZERO, chunks, keeps_full_rank
from causalprism.progress import Progress, silent


class Sample:
    """The times at which some effects are measured. All such effects share A."""

    def __init__(self, counts: Integers, subjects: Integers) -> None:
        self.counts = counts
        """W: causes × times."""
        self.times = counts.shape[1]
        is_first = np.r_[True, np.diff(subjects) != 0]
        self.starts = np.flatnonzero(is_first)
        self.subjects = np.cumsum(is_first) - 1
        self.sizes = np.diff(self.starts, append=self.times)
        # A window that is never empty has no E[e|c] to contrast, yet its count may vary and
        # confound other causes. It stays in the system, as "more events than its fewest".
        self.fewest = counts.min(axis=1, keepdims=True)
        self.subject_w = np.array([self._subject_sums(row) for row in counts])
        self.subject_z = np.array(
            [self._subject_sums(row > low) for row, low in zip(counts, self.fewest, strict=True)]
        )

    def _subject_sums(self, row: Integers | Booleans) -> Floats:
        if len(self.starts) > 1:
            return np.add.reduceat(row, self.starts, dtype=float)
        return np.array([np.count_nonzero(row) if row.dtype == bool else row.sum()], float)

    def present(self, at: slice) -> Booleans:
        """Z at some of the times."""
        present: Booleans = self.counts[:, at] > self.fewest
        return present

    def means(self, values: Floats) -> Floats:
        """Each subject's mean of each row of ``values``."""
        means: Floats = np.add.reduceat(values, self.starts, axis=1) / self.sizes
        return means

    def spread(self, per_subject: Floats, at: slice) -> Floats:
        """Subjects' values, ready to subtract from those at some of the times."""
        return per_subject if len(self.starts) == 1 else per_subject[:, self.subjects[at]]

    def contrasts(self, values: Floats, progress: Progress = silent) -> Floats:
        """z_c·(E[e|c] − E[e]), as causes × effects."""
        means = self.means(values)
        total = np.zeros((len(self.counts), len(values)))
        for at in chunks(self.times, progress, "Averaging the effects"):
            total += self.present(at).astype(float) @ (values[:, at] - self.spread(means, at)).T
        return total


@dataclass(frozen=True, eq=False)
class System:
    sample: Sample
    overlaps: Floats
    """N(e|c, x) = ZᵀW."""

    @cached_property
    def chance(self) -> Floats:
        """z_c·w_x/n, summed over subjects."""
        chance: Floats = (self.sample.subject_z / self.sample.sizes) @ self.sample.subject_w.T
        return chance

    @cached_property
    def scale(self) -> Floats:
        """w_c·(n − z_c)/n, which is 0 for a cause that cannot be estimated."""
        scale: Floats = self.overlaps.diagonal() - self.chance.diagonal()
        return scale

    @cached_property
    def varying(self) -> Integers:
        """The causes that have an equation."""
        return np.flatnonzero(np.abs(self.scale) > 1e-6)

    @cached_property
    def matrix(self) -> Floats:
        """A, for the varying causes."""
        excess = (self.overlaps - self.chance)[np.ix_(self.varying, self.varying)]
        matrix: Floats = excess / self.scale[self.varying, None]
        return matrix

    @cached_property
    def inverse(self) -> Floats | None:
        """A⁻¹, or None if A is singular."""
        try:
            inverse = np.linalg.inv(self.matrix).astype(float, copy=False)
        except np.linalg.LinAlgError:
            return None
        return inverse if np.abs(inverse).max(initial=0) < 1 / ZERO else None

    def order(self, contrasts: Floats) -> Integers:
        """The equations in falling order of |E[e|c] − E[e]|. Ties keep the table's order."""
        shifts = np.abs(contrasts[self.varying] / self.sample.subject_z[self.varying].sum(axis=1))
        return np.argsort(-np.round(shifts / (shifts.max(initial=0) or 1), 10), kind="stable")

    def independent(self, contrasts: Floats) -> Integers:
        """The equations that are solved for one effect: all, or those that Algorithm 2 keeps."""
        if self.inverse is not None:
            return np.arange(len(self.varying))
        order = self.order(contrasts)
        return np.sort(order[keeps_full_rank(self.matrix[np.ix_(order, order)])])

    def stand_ins(self, kept: Integers) -> dict[int, tuple[int, ...]]:
        """For each cause that was left out, the kept causes that carry its impact."""
        dropped = np.setdiff1d(np.arange(len(self.varying)), kept)
        if not len(dropped):
            return {}
        shares = np.linalg.solve(
            self.matrix[np.ix_(kept, kept)], self.matrix[np.ix_(kept, dropped)]
        )
        return {
            int(self.varying[cause]): tuple(self.varying[kept[np.abs(share) > 1e-6]].tolist())
            for cause, share in zip(dropped, shares.T, strict=True)
        }


def build_system(sample: Sample, progress: Progress = silent) -> System:
    # Single precision is twice as fast, and exact for whole numbers below 2²⁴.
    exact: Any = np.float32 if int(sample.counts.max()) * CHUNK < 2**24 else np.float64
    overlaps = np.zeros((len(sample.counts),) * 2)
    for at in chunks(sample.times, progress, "Counting overlaps"):
        overlaps += sample.present(at).astype(exact) @ sample.counts[:, at].astype(exact).T
    return System(sample, overlaps)
