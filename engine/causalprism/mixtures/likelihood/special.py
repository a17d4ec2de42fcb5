"""The log of the gamma function. Importing scipy's would take longer than a small solve."""

import math

import numpy as np

from causalprism.arrays import Floats


def log_gamma(x: Floats) -> Floats:
    """ln Γ(x) for x > 0, to 1e-6, by Stirling's series at x + 4."""
    z = x + 4
    series = (z - 0.5) * np.log(z) - z + (1 / 12 - 1 / (360 * z * z)) / z
    return np.asarray(series + math.log(2 * math.pi) / 2 - np.log(x * (x + 1) * (x + 2) * (x + 3)))
