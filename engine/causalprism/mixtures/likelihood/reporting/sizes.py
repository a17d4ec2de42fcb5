"""How large each change of a target is, and which of them are worth naming."""

import numpy as np

from causalprism.arrays import Floats, Reals
from causalprism.mixtures.likelihood.mechanisms.family import Change, Changes, Size, is_soft
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms

Sizes = dict[Change, Size]
"""The change that marks the rows most strongly comes first."""


def sizes_of(mechanisms: Mechanisms, target: Changes, held: Floats, ratios: Floats) -> Sizes:
    """``held`` is of this target's rows, and ``ratios`` has a line for every target."""
    counts = mechanisms.sample.counts
    inverse = np.linalg.pinv((ratios * counts) @ ratios.T) if is_soft(target) else np.empty(0)

    def error(slopes: Reals) -> float:
        # What a change in the weights could imitate tells nothing of the size.
        scores = held * slopes
        left = scores / counts - inverse @ (ratios @ scores) @ ratios
        return float((counts @ left**2 + 1e-12) ** -0.5)

    sizes: Sizes = {}
    for family, changes in mechanisms.parts(target):
        sizes |= zip(changes, family.sizes_of(changes, held, error), strict=False)
    return dict(sorted(sizes.items(), key=lambda pair: -pair[1].nats))


def major(sizes: Sizes) -> Sizes:
    return {change: size for change, size in sizes.items() if not size.is_minor}
