"""What the estimator is given: arrays on an axis of equal steps, with NaN for what is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers, Reals


@dataclass(frozen=True, eq=False)
class Diary:
    """Subjects follow one another along the axis."""

    causes: Reals
    """Steps × causes: how often or how much each occurred, or a measurement."""
    effects: Reals
    """Steps × effects."""
    subjects: Integers
    unlogged: Booleans
    """The steps that a log does not cover. Unlike scattered blanks, they are never filled in."""
    clock: Floats | None
    """The local time in days since a Monday's midnight, if the steps have dates."""
    step: float | None
    """The length of a step in days, if it has one."""
    levels: Reals
    """Steps × levels: how often each whole number occurs, for causes that could be codes."""

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def starts(self) -> Integers:
        return np.flatnonzero(np.diff(self.subjects, prepend=-1))

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.starts, append=len(self))

    @cached_property
    def ages(self) -> Integers:
        """How many steps each lies after its subject's first."""
        return np.arange(len(self)) - np.repeat(self.starts, self.lengths)

    @cached_property
    def unknown_causes(self) -> Floats:
        """The share of the causes that is unknown at each step."""
        return np.asarray(
            np.einsum("tc->t", np.isnan(self.causes), dtype=int) / self.causes.shape[1]
        )

    def of_subject(self, place: int) -> "Diary":
        at = slice(self.starts[place], self.starts[place] + self.lengths[place])
        return Diary(
            self.causes[at],
            self.effects[at],
            self.subjects[at],
            self.unlogged[at],
            None if self.clock is None else self.clock[at],
            self.step,
            self.levels[at],
        )

    def of_effects(self, places: Sequence[int]) -> "Diary":
        is_all = len(places) == self.effects.shape[1]
        return self if is_all else replace(self, effects=self.effects[:, places])


def sum_behind(values: Floats | Booleans, first: int, last: int) -> Floats:
    """At each step, the sum of ``values`` from ``first`` to ``last`` steps before it."""
    totals = np.cumsum(values, axis=0, dtype=float)
    totals = np.concatenate([np.zeros((last + 1, *values.shape[1:])), totals])
    return np.asarray(totals[last + 1 - first :][: len(values)] - totals[: len(values)])


def centred(values: Reals) -> Reals:
    """Each column less the mean of its known values, and 0 where it is unknown."""
    blank, filled = np.isnan(values), values.copy()
    np.putmask(filled, blank, 0)
    # Down a few long columns, einsum adds several times faster than sum.
    known = len(values) - np.einsum("tc->c", blank, dtype=int)
    filled -= np.einsum("tc->c", filled, dtype=float) / np.maximum(known, 1)
    np.putmask(filled, blank, 0)
    return filled
