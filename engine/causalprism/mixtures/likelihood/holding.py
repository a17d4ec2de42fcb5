"""The rows that one target of a fit holds."""

import numpy as np

from causalprism.mixtures.likelihood.fit import Fit

_NEGLIGIBLE = 0.01


class Holding:
    def __init__(self, fit: Fit, index: int) -> None:
        sample = fit.sample
        self.is_set = sample.values.sets(fit.targets[index])
        self.rows = np.flatnonzero(
            fit.ratios[index] > _NEGLIGIBLE * min(1 / fit.weights[index], 50)
        )
        self.shares = np.minimum(fit.ratios[index, self.rows] * fit.weights[index], 1)
        """For each of those rows, the probability that this target hit it."""
        self.held = self.shares * sample.counts[self.rows]
        self.tally = sample.tally(self.rows, self.held, len(fit.cpds.counts))
        """How many of them use each cell."""
