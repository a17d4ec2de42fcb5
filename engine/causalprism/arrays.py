"""Names for the kinds of array that the solvers pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]
"""Floats of either precision."""
Singles = NDArray[np.float32]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Codes = NDArray[np.uint8]
"""States as their positions in a node's list of states."""
MISSING = 255
"""The code of a cell without a value. ``limits.STATES`` keeps it free."""

Seed = int | np.random.Generator | np.random.SeedSequence | None
