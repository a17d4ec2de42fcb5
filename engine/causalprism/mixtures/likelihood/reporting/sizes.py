"""How large each change of a target is, and which of them are worth naming."""

from collections.abc import Collection

import numpy as np

from causalprism.arrays import Floats, Reals
from causalprism.mixtures.likelihood.mechanisms.family import Change, Changes, How, Size, is_soft
from causalprism.mixtures.likelihood.mechanisms.together import Mechanisms
from causalprism.mixtures.likelihood.structure.orders import Edge

_UNDONE = 1.3
_MOST_UNDONE = 1.0
"""In nats a row. A stronger change is named, whatever the parents did."""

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

    sizes = mechanisms.sizes(target, held, error)
    return dict(sorted(sizes.items(), key=lambda pair: -pair[1].nats))


def major(sizes: Sizes, drift: float, added: Collection[Edge]) -> Sizes:
    """Those that neither ``drift`` nor an error in a mechanism or an ``added`` edge could give."""
    return {
        change: size
        for change, size in sizes.items()
        if size.like_drift > drift and not _undoes(change.node, size, added)
    }


def _undoes(node: int, size: Size, added: Collection[Edge]) -> bool:
    """Whether the node only fails to follow its added parents, as if a hidden cause linked them."""
    expected = sum(effect for parent, effect in size.inherited.items() if (parent, node) in added)
    return (
        size.effect * expected < 0
        and abs(size.effect) < _UNDONE * abs(expected)
        and size.nats < _MOST_UNDONE
    )


def genes_of(sizes: Sizes) -> Sizes:
    return {change: size for change, size in sizes.items() if change.how is How.MULTIPLIED}
