"""Where the rows of a table or of a log fall among the points of a timeline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalprism.arrays import Booleans, Floats, Integers


@dataclass(frozen=True, eq=False)
class Placement:
    rows: Integers
    points: Integers
    """The point of each of ``rows``. A point may have several rows, or none."""
    size: int
    logged: Booleans | None = None
    """For a log: the points that it covers, at which no row means no event."""

    @cached_property
    def is_one_to_one(self) -> bool:
        return len(self.rows) == self.size and np.array_equal(self.points, np.arange(self.size))

    @cached_property
    def _order(self) -> Integers | slice:
        """A slice spares a copy."""
        is_run = np.array_equal(self.rows, np.arange(len(self.rows)))
        return slice(len(self.rows)) if is_run else self.rows

    def count(self, holds: Booleans) -> Integers:
        """At each point, for how many of its rows something holds."""
        if self.is_one_to_one:
            return holds[self._order].view(np.uint8)
        return np.bincount(self.points[holds[self._order]], minlength=self.size)

    def is_known(self, known: Booleans) -> Booleans:
        """A table knows a point if any of its rows does, and a log only if all do."""
        if self.logged is None:
            return self.count(known) > 0
        return np.asarray(self.logged & (self.count(~known) == 0))

    def total(self, values: Floats) -> Floats:
        """The sum over each point's rows, or NaN where it is not known."""
        if self.is_one_to_one and self.logged is None:
            return values[self._order]
        sums = np.bincount(self.points, np.nan_to_num(values[self._order]), self.size)
        return np.where(self.is_known(~np.isnan(values)), sums, np.nan)

    def mean(self, values: Floats) -> Floats:
        if self.is_one_to_one:
            return self.total(values)
        return np.asarray(self.total(values) / np.maximum(self.count(~np.isnan(values)), 1))
