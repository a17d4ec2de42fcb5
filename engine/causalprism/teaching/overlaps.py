"""A diary short enough to follow by hand: a few events, their windows, and no noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalprism.arrays import Floats, Integers
from causalprism.impact.paper.system import Sample, System, build_system


@dataclass(frozen=True)
class Diary:
    """Each event of a cause adds its impact for ``width`` steps. Nothing happened before time 0."""

    events: Sequence[frozenset[int]]
    """For each cause, the times at which it occurs."""
    impacts: Sequence[float]
    width: int
    times: int = 24
    level: float = 100.0

    @cached_property
    def counts(self) -> Integers:
        """W, as causes × times."""
        window = np.arange(self.width + 1) >= 1
        marks = [np.isin(np.arange(self.times), list(at)).astype(int) for at in self.events]
        return np.array([np.convolve(row, window)[: self.times] for row in marks])

    @property
    def pushes(self) -> Floats:
        """What each cause adds at each time."""
        return np.asarray(np.array(self.impacts, dtype=float)[:, None] * self.counts)

    @property
    def effect(self) -> Floats:
        return np.asarray(self.level + self.pushes.sum(axis=0))

    @cached_property
    def system(self) -> System:
        return build_system(Sample(self.counts, np.zeros(self.times, dtype=int)))

    @property
    def has_every_cause(self) -> bool:
        """Whether each cause has an equation, which needs an event with a window in the diary."""
        return len(self.system.varying) == len(self.events)

    @property
    def shifts(self) -> Floats:
        """E[e|c] − E[e]."""
        return np.asarray(self._contrasts / self.system.sample.subject_z[:, 0])

    @property
    def right_side(self) -> Floats:
        return np.asarray(self._contrasts / self.system.scale)

    @property
    def alpha(self) -> Floats:
        """The solution of A·α = B, with NaN for a cause that Algorithm 2 leaves out."""
        kept = self.system.independent(self._contrasts)
        alpha = np.full(len(self.events), np.nan)
        alpha[kept] = np.linalg.solve(self.system.matrix[np.ix_(kept, kept)], self.right_side[kept])
        return alpha

    @property
    def _contrasts(self) -> Floats:
        return self.system.sample.contrasts(self.effect[None])[:, 0]
