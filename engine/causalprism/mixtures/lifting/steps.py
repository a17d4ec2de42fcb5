"""The record of a lifting run: what the stepper shows, as plain data.

A run is a ``Start``; then for each node, a ``Lift`` for each current target and an ``Exclude``;
and a ``Finish``, which comes early if a system cannot be solved.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from causalprism.arrays import Codes, Floats, Integers
from causalprism.mixtures.lifting import lemma
from causalprism.model.mixture import Mixture, Target
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.probability import factors


class Share(NamedTuple):
    target: Target
    weight: float


class Removal(NamedTuple):
    """Weight that DISENTANGLE-FINITE took from a target and gave to its relatives."""

    target: Target
    weight: float
    reason: Literal["below ε", "more than there is", "uses the excluded value"]


@dataclass(frozen=True, eq=False)
class Stage:
    """The adding of one node."""

    network: Network = field(repr=False)
    number: int
    """How many nodes were lifted before."""
    shares: tuple[Share, ...]
    """The targets so far, in the order in which they are lifted."""
    excluded_codes: Codes = field(repr=False)
    settings: Codes = field(repr=False)
    """For each target, its values on the earlier nodes, and the excluded value elsewhere."""
    log_probabilities: Floats = field(repr=False)
    """At [j, i]: log P under target j of the setting of target i."""

    @property
    def node(self) -> Node:
        return self.network[self.network.order[self.number]]

    @property
    def earlier(self) -> tuple[str, ...]:
        return self.network.order[: self.number]

    @property
    def excluded(self) -> dict[str, str]:
        """The excluded value of each earlier node."""
        return self.named(self.excluded_codes)

    def named(self, codes: Codes) -> dict[str, str]:
        return {
            n: self.network[n].states[code] for n, code in zip(self.earlier, codes, strict=True)
        }


@dataclass(frozen=True, eq=False)
class Split:
    """How one target's weight was divided: ``x`` to its lifts, and ``kept`` to itself."""

    x: Floats
    kept: float
    zero: int
    """The coordinate that was set to 0."""
    candidates: Floats | None = None
    """With samples: a row for each choice of that coordinate."""
    scaled_residuals: Floats | None = None
    pruned: tuple[Removal, ...] = ()


@dataclass(frozen=True)
class Start:
    """All the weight is on "no intervention", and no node is lifted."""


@dataclass(frozen=True, eq=False)
class Lift:
    """One linear system (c·I − a·1ᵀ) x = b, which divides a target's weight among its lifts.

    The ``scaled`` fields are divided by c, since c itself underflows in a large network.
    """

    stage: Stage = field(repr=False)
    position: int
    scaled_a: Floats
    scaled_b: Floats
    scaled_mixture: Floats
    """P_mix at each setting."""
    overlapping: Integers = field(repr=False)
    """The positions of the targets, already lifted, that do not vanish at this setting."""
    scaled_overlaps: Floats = field(repr=False)
    """A row for each of those: what it and its lifts contribute to P_mix at each setting."""
    split: Split

    @property
    def target(self) -> Target:
        return self.stage.shares[self.position].target

    @property
    def weight(self) -> float:
        """μ, the weight to divide."""
        return self.stage.shares[self.position].weight

    @property
    def setting(self) -> dict[str, str]:
        """The values of the earlier nodes, which are the same in every equation."""
        return self.stage.named(self.stage.settings[self.position])

    @property
    def settings(self) -> list[dict[str, str]]:
        """The setting of each equation."""
        node, setting = self.stage.node, self.setting
        return [{**setting, node.name: state} for state in node.states]

    @property
    def vanishes(self) -> list[bool]:
        """For each target of the stage, whether its probability is 0 at this setting."""
        return [log == -math.inf for log in self.stage.log_probabilities[:, self.position].tolist()]

    @property
    def log_c(self) -> float:
        return float(self.stage.log_probabilities[self.position, self.position])

    @property
    def c(self) -> float:
        return math.exp(self.log_c)

    @property
    def c_factors(self) -> dict[str, float]:
        """The CPD entries, by name, whose product is c."""
        return factors(self.stage.network, self.setting, self.target)

    @property
    def a(self) -> Floats:
        return self.c * self.scaled_a

    @property
    def a_factors(self) -> list[str]:
        """The name of the CPD entry by which c is multiplied in each a_l."""
        network, node = self.stage.network, self.stage.node
        row = network.cpd_row(node.name, self.setting)
        return [network.entry_name(node.name, row, state) for state in node.states]

    @property
    def b(self) -> Floats:
        return self.c * self.scaled_b

    @property
    def matrix(self) -> Floats:
        return self.c * lemma.matrix(self.scaled_a)

    @property
    def x(self) -> Floats:
        return self.split.x

    @property
    def corner(self) -> Floats:
        """Where the line of solutions becomes non-negative. With exact numbers, this is x."""
        return lemma.solve(self.scaled_a, self.scaled_b)[0]

    @property
    def residuals(self) -> Floats:
        """With samples: ‖Ax − b‖ for each candidate."""
        scaled = self.split.scaled_residuals
        return self.x[:0] if scaled is None else self.c * scaled

    @property
    def lifts(self) -> list[Target]:
        """The target whose weight each x_l is."""
        return [self.target.lifted(self.stage.node.name, s) for s in self.stage.node.states]


class Flow(NamedTuple):
    """Weight that passes from a target to itself, or to one of its lifts."""

    source: Target
    target: Target
    weight: float


@dataclass(frozen=True, eq=False)
class Exclude:
    """The end of a stage, where the new node gets its excluded value."""

    stage: Stage = field(repr=False)
    usage: Mapping[str, float]
    """The weight of the lifts that use each state."""
    state: str
    flows: tuple[Flow, ...]
    pruned: tuple[Removal, ...] = ()

    @property
    def shares(self) -> list[Share]:
        return [Share(flow.target, flow.weight) for flow in self.flows]


Verdict = Literal["verified", "equivalent", "none", "estimated"]


@dataclass(frozen=True)
class Finish:
    """The answer, if there is one, and what can be said for it."""

    mixture: Mixture | None
    verdict: Verdict
    explanation: str
    at_fault: str | None = None
    """The node at which an assumption failed."""


Step = Start | Lift | Exclude | Finish


def finish_of(steps: Sequence[Step]) -> Finish:
    """The last step of a run."""
    last = steps[-1]
    assert isinstance(last, Finish)
    return last


def flows_of(stage: Stage, position: int, x: Floats, kept: float) -> list[Flow]:
    """Where the weight of one target goes."""
    source, node = stage.shares[position].target, stage.node
    stays = [Flow(source, source, kept)] if kept > 0 else []
    return stays + [
        Flow(source, source.lifted(node.name, state), weight)
        for state, weight in zip(node.states, x.tolist(), strict=True)
        if weight > 0
    ]
