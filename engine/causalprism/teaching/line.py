"""Lemma 4.1 for one target of weight 1 and a node with two values, so that c = 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.lifting import lemma

Standing = Literal["negative", "corner", "no zero"]


@dataclass(frozen=True)
class SolutionLine:
    """The first value has probability ``alone`` when left alone, and ``mixed`` in the mixture."""

    alone: float
    mixed: float

    @property
    def a(self) -> Floats:
        return np.array([self.alone, 1 - self.alone])

    @property
    def b(self) -> Floats:
        return np.subtract([self.mixed, 1 - self.mixed], self.a)

    @property
    def matrix(self) -> Floats:
        return lemma.matrix(self.a)

    @property
    def corner(self) -> Floats:
        """The one solution that is non-negative and has a zero."""
        return lemma.solve(self.a, self.b)[0]

    def at(self, along: float) -> Floats:
        """The solution b + λ·a. As b sums to 0 and a to 1, λ is the weight that the lifts take."""
        point = self.b + along * self.a
        return np.where(np.abs(point) > lemma.ROUNDING, point, 0.0)

    def standing(self, along: float) -> Standing:
        least = self.at(along).min()
        return "negative" if least < 0 else "no zero" if least > 0 else "corner"
