"""A problem: a network, a mixture and how to solve it, as one value that never changes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from causalprism import limits
from causalprism.errors import InputError
from causalprism.mixtures.lifting.finite import EPSILON, check_parameters
from causalprism.model.mixture import Mixture, Target, checked_component
from causalprism.model.network import Network, as_network
from causalprism.model.rounding import FLOAT_ERROR
from causalprism.problems import layout


class Component(NamedTuple):
    """One line of the mixture editor. While it is being built, its target may be empty."""

    target: Target
    weight: float
    colour: int
    """A place in the palette, which the component keeps when others come and go."""


@dataclass(frozen=True)
class Settings:
    """Whether to solve from exact probabilities or from samples, and the sampled mode's numbers."""

    sampled: bool = False
    rows: int = 10_000
    epsilon: float = EPSILON
    delta: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        rows = limits.whole(self.rows, "The number of rows")
        limits.require_within(limits.WORKBENCH_ROWS, rows, "rows to sample")
        if not 0 <= self.seed < 2**63:
            raise InputError(
                f"A seed is a whole number from 0 up, of 18 digits or fewer; got {self.seed}."
            )
        check_parameters(self.epsilon, self.delta)


@dataclass(frozen=True)
class Problem:
    """What the Workbench edits, saves and solves.

    The weight that the components leave goes to "no intervention". Nodes that have no position
    are laid out. A pgmpy model may be given as the network.
    """

    network: Network = field(default_factory=Network)
    components: tuple[Component, ...] = ()
    settings: Settings = field(default_factory=Settings)
    positions: Mapping[str, layout.Point] = field(default_factory=dict, hash=False)
    title: str = "Untitled problem"
    story: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "network", as_network(self.network))
        limits.require_within(limits.WORKBENCH_TARGETS, len(self.components), "targets")
        for target, weight, _ in self.components:
            checked_component((target, weight))
            for name, state in target.items():
                self.network[name].code(state)
        total = sum(component.weight for component in self.components)
        if total > 1 + FLOAT_ERROR:
            raise InputError(f"The weights sum to {total:.6g}, which is more than 1.")
        placed = {n: self.positions[n] for n in self.network.names if n in self.positions}
        for name, point in placed.items():
            if not all(abs(coordinate) < 1e7 for coordinate in point):
                raise InputError(f"Node {name} is at {point}, which is off the canvas.")
        if len(placed) < len(self.network):
            placed = layout.layered(self.network.graph) | placed
        object.__setattr__(self, "positions", placed)

    @classmethod
    def of(
        cls, network: Network, mixture: Mixture, *, title: str = "Untitled problem", story: str = ""
    ) -> Problem:
        """The problem of recovering ``mixture`` on ``network``."""
        hits = [(target, weight) for target, weight in mixture if target]
        components = tuple(Component(*hit, colour) for colour, hit in enumerate(hits))
        return cls(network, components, title=title, story=story)

    @property
    def rest(self) -> float:
        """The weight that no component has."""
        left = 1 - math.fsum(component.weight for component in self.components)
        return left if left > FLOAT_ERROR else 0.0

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture([({}, self.rest), *((c.target, c.weight) for c in self.components)])
