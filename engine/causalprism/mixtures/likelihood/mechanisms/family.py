"""What the search asks of the mechanisms, whatever kind of column they describe."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from causalprism.arrays import Floats, Integers, Reals, Singles
from causalprism.mixtures.likelihood.sample import Sample

DRIFTS = np.array([0, 0.025, 0.05, 0.1, 0.2, 0.3])
"""The drifts that are tried. Samples that differ by more than the last were treated differently."""
LARGE_DRIFT = DRIFTS[-1]
BEYOND_DRIFT = 2.75
"""No drift moves rows further from the baseline's than this, in its standard deviations."""
Z_95 = 1.959964
WORTH_OFFERING = 4.0
"""In nats. No soft change costs less, so a smaller gain need not be worked out."""
_REMEMBERED_TARGETS = 2**10


class How(IntEnum):
    STATE = 0
    """A category is set to one state. This is the paper's do(), and the only hard change."""
    TILTED = 1
    TABLE = 2
    SHIFTED = 3
    RESCALED = 4
    SET = 5
    FUNCTION = 6
    MULTIPLIED = 7


class Change(NamedTuple):
    """A new mechanism for one node. Targets that hold the same change share its fitted numbers."""

    node: int
    how: How
    start: tuple[float, ...]
    """The code of the state, or the numbers from which the fitting starts."""


Changes = frozenset[Change]
"""A target, as the search holds it."""
EMPTY: Changes = frozenset()


class Offer(NamedTuple):
    """Another way for a target to treat one node."""

    target: int
    node: int
    change: Change | None
    """None leaves the node alone."""
    gain: float
    """In evidence, over the present way, once the baseline's mechanism has followed."""


class Size(NamedTuple):
    """What a change does to the rows that it hit."""

    kind: str
    size: float
    low: float
    high: float
    value: float | None
    """The code of the state that was set or favoured, or the number near which the node was set."""
    nats: float
    """How strongly the change marks a row, which decides the one that leads."""
    effect: float = 0.0
    """The change in the mean, in standard deviations of the noise."""
    distance: float = math.inf
    """For a measurement: how far the rows lie from the baseline's, in its standard deviations."""
    like_drift: float = math.inf
    """The least drift that could give it. It is 0 if an error in the mechanism could."""
    inherited: Mapping[int, float] = MappingProxyType({})
    """For each parent, the effect that its own move has on the node."""


class Family(Protocol):
    """The mechanisms of all nodes of one kind, on one sample, at one moment of the fit.

    ``held`` is always targets × rows: how many of each row's observations each target holds.
    """

    @property
    def nodes(self) -> frozenset[int]: ...

    @property
    def evidence(self) -> float:
        """This family's part of the evidence, apart from the targets' log-ratios."""

    def on(self, sample: Sample) -> Self:
        """The same mechanisms, on other rows."""

    def refitted(self, held: Floats, targets: Sequence[Changes]) -> Self:
        """The M-step: mechanisms and changes fitted to the baseline and the weighted rows."""

    def log_ratio(self, changes: Sequence[Change], rows: Integers) -> Floats:
        """Σ (ln q − ln p) over ``changes``, on ``rows``."""

    @property
    def seeds(self) -> Sequence[Change]:
        """The changes from which new targets grow."""

    def factors(self, rows: Integers) -> Singles:
        """Rows × seeds: q / p."""

    def offers(self, held: Floats, targets: Sequence[Changes]) -> Iterator[Offer]:
        """The promising other ways for each target to treat each node."""

    def drift_evidence(self, held: Floats, targets: Sequence[Changes]) -> Floats:
        """Nodes × ``DRIFTS``: the evidence of the present fit, less that at no drift."""

    def with_drift(self, drift: float) -> Self:
        """With the baseline counting only as far as that drift allows, from the next refit."""

    def scores(self, changes: Sequence[Change], rows: Integers) -> tuple[Floats, Integers]:
        """Each row's slopes of the log-ratio, per standard error; and in which parameters."""

    def constraints(self) -> sparse.csr_array:
        """Orthonormal directions in which those parameters cannot move."""

    def sizes_of(
        self, changes: Sequence[Change], held: Floats, error: Callable[[Reals], float]
    ) -> Iterator[Size]:
        """What each of one target's ``changes`` does to its rows.

        ``error`` gives a parameter's standard error from the slope of each row's ln q in it.
        """


@lru_cache(_REMEMBERED_TARGETS)
def hard_part(target: Changes) -> tuple[Change, ...]:
    return tuple(sorted(change for change in target if change.how is How.STATE))


@lru_cache(_REMEMBERED_TARGETS)
def is_soft(target: Changes) -> bool:
    return any(change.how for change in target)


def by_node(target: Changes) -> dict[int, Change]:
    return {change.node: change for change in target}


def users(targets: Sequence[Changes]) -> dict[Change, list[int]]:
    """For each soft change, the places of the targets that hold it."""
    found: dict[Change, list[int]] = {}
    for place, target in enumerate(targets):
        for change in sorted(target.difference(hard_part(target))):
            found.setdefault(change, []).append(place)
    return found
