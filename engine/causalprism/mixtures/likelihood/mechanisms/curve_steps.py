"""The algebra of a step of Fisher scoring on a curve's parameters, of which the last is ln σ."""

import math
from typing import NamedTuple

import numpy as np

from causalprism.arrays import Floats, Singles

_MOST_STEP = 0.7


class Sums(NamedTuple):
    """What some rows say of the parameters."""

    weights: Singles
    """Each row's information on its level."""
    border: Floats
    """The first and the last line of the information: those of the intercept and of ln σ."""
    slope: Floats

    def plus(self, other: "Sums") -> "Sums":
        return Sums(
            self.weights + other.weights, self.border + other.border, self.slope + other.slope
        )


class OwnNumbers:
    """A change's intercept, and perhaps its spread, which take up some of what its rows tell."""

    def __init__(self, sums: Sums, least: Floats) -> None:
        """``least`` has the least information on the intercept and, if it is free, the spread."""
        ends = [0, -1][: len(least)]
        self._border, self._slope = sums.border[: len(least)], sums.slope[ends]
        self._block = self._border[:, ends]
        self._block += np.diag(np.maximum(least - self._block.diagonal(), 1e-9))
        solved = np.linalg.solve(self._block, self._border)
        self.taken_information, self.taken_slope = self._border.T @ solved, self._slope @ solved

    def moves(self, step: Floats) -> tuple[float, float]:
        """Beside the parameters' ``step``, that of the intercept and of the spread's log."""
        if len(self._slope) == 1:
            return float(self._slope[0] - self._border[0] @ step) / self._block[0, 0], 0.0
        moved, grown = bounded_step(self._block, self._slope - self._border[:, :-1] @ step[:-1])
        return moved, grown - step[-1]


def joint_information(x: Singles, sums: Sums) -> Floats:
    gram = ((x * sums.weights) @ x.T).astype(float)
    information = np.empty((len(x) + 1, len(x) + 1))
    information[:-1, :-1] = gram + 1e-6 * np.diag(x.shape[1] + gram.diagonal())
    information[-1] = information[:, -1] = sums.border[1]
    return information


def bounded_step(information: Floats, slope: Floats) -> Floats:
    """Newton's step, with a bound on that of the last parameter, which is a log."""
    step = np.linalg.solve(information, slope).astype(float)
    if abs(step[-1]) > _MOST_STEP:
        step[-1] = math.copysign(_MOST_STEP, step[-1])
        rest = slope[:-1] - information[:-1, -1] * step[-1]
        step[:-1] = np.linalg.solve(information[:-1, :-1], rest)
    return step
