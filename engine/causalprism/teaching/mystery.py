"""A hidden mixture for a student to find from its distribution.

Exclusion and positivity hold, so by Theorem 3.1 no other mixture that respects exclusion has the
same distribution. All numbers are round, so that a slider can reach the answer exactly.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from causalprism.errors import InputError
from causalprism.mixtures.metrics import score
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.random_problems import random_mixture
from causalprism.model.sampling import generator
from causalprism.phrases import assignments, listing, plural
from causalprism.problems.problem import Problem
from causalprism.teaching.blends import contributions, seen_on

_SAME = 1e-9


class Level(NamedTuple):
    nodes: int
    targets: int
    parts: int
    """Every weight is a multiple of one over this."""


LEVELS = {
    "warm-up": Level(nodes=2, targets=1, parts=10),
    "easy": Level(nodes=2, targets=2, parts=10),
    "medium": Level(nodes=3, targets=3, parts=10),
    "hard": Level(nodes=4, targets=4, parts=20),
}


class Fit(NamedTuple):
    distance: float
    """Total variation: the share of the probability that is on the wrong settings."""
    verdict: Literal["solved", "look-alike", "off"]


@dataclass(frozen=True)
class Mystery:
    """The same level and seed always give the same mystery."""

    level: str = "easy"
    seed: int = 1

    def __post_init__(self) -> None:
        if self.level not in LEVELS:
            raise InputError(f"There is no level {self.level!r}; there are {listing(LEVELS)}.")
        generator(self.seed)

    @cached_property
    def answer(self) -> Problem:
        level, rng = LEVELS[self.level], generator(self.seed)
        network = _round_network(level.nodes, rng)
        while (
            len(drawn := random_mixture(network, targets=level.targets, seed=rng)) <= level.targets
        ):
            pass  # a target was drawn twice
        least = level.parts // 10
        spare = level.parts - least * len(drawn)
        parts = least + rng.multinomial(spare, rng.dirichlet(np.full(len(drawn), 2.0)))
        mixture = Mixture(zip(drawn.targets, (parts / level.parts).tolist(), strict=True))
        return Problem.of(network, mixture, title=f"Mystery {self.seed} ({self.level})")

    @property
    def blank(self) -> Problem:
        """The network alone, on which to build a guess."""
        return replace(self.answer, components=())

    def distribution(self, nodes: int | None = None) -> "pd.Series[float]":
        """P_mix over the first ``nodes`` nodes, which is all that the student is shown."""
        return contributions(self.answer.network, self.answer.mixture, nodes).sum(axis=1)

    def fit(self, guess: Mixture) -> Fit:
        """A look-alike has the right distribution, and so must break exclusion."""
        guessed = contributions(self.answer.network, guess).sum(axis=1)
        distance = float((guessed - self.distribution()).abs().sum()) / 2
        if distance > _SAME:
            return Fit(distance, "off")
        is_right = score(self.answer.mixture, guess).misplaced_weight < 1e-6
        return Fit(0.0, "solved" if is_right else "look-alike")

    def hints(self, guess: Mixture) -> list[str]:
        """From the gentlest to the plainest. The last two follow the guess as it improves."""
        network, true = self.answer.network, self.answer.mixture
        used = {pair for target in true.targets for pair in target.items()}
        unused = [
            assignments({node.name: state})
            for node in network
            for state in node.states
            if (node.name, state) not in used
        ]
        hints = [f"No target uses {listing(unused).replace(' and ', ' or ')}."]
        for count, name in enumerate(network.order, 1):
            ours, theirs = (seen_on(m, network.order[:count]) for m in (true, guess))
            if score(ours, theirs).misplaced_weight > 1e-6:
                earlier = network.order[: count - 1]
                start = f"You have {listing(earlier)} right. Next is" if earlier else "Start with"
                share = sum(weight for target, weight in true if name in target)
                rows = f"{share:.0%} of the rows" if share else "no row"
                hints.append(f"{start} {name}, which is forced in {rows}.")
                return [*hints, _plainest_hint(true, guess)]
        return hints


def _plainest_hint(true: Mixture, guess: Mixture) -> str:
    for target in guess.targets:
        if not true.weight(target):
            return f"{target} is not among the targets."
    hits = sorted((target for target in true.targets if target), key=len)
    for target in hits:
        if not guess.weight(target):
            return f"You lack a target that sets {plural(len(target), 'node')}: try {target}."
    worst = max(hits, key=lambda target: abs(true.weight(target) - guess.weight(target)))
    way = "more" if true.weight(worst) > guess.weight(worst) else "less"
    return f"You have every target. Give {worst} {way} weight."


def _round_network(nodes: int, rng: np.random.Generator) -> Network:
    """Binary nodes, each with one or two parents, and CPD entries from 0.2 to 0.8 in tenths."""
    names, built = "ABCD"[:nodes], []
    for place, name in enumerate(names):
        parents = sorted(rng.permutation(place)[: rng.integers(1, 3)].tolist())
        tenths = rng.choice(np.arange(2, 9), 2 ** len(parents), replace=False)
        cpd = np.column_stack([tenths, 10 - tenths]) / 10
        built.append(Node(name, ["0", "1"], [names[parent] for parent in parents], cpd=cpd))
    return Network(built)
