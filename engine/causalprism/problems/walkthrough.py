"""A problem solved for the stepper: its steps, and what its first and last views compare."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causalprism.arrays import Codes, Floats
from causalprism.mixtures.lifting.exact import disentangle_exact
from causalprism.mixtures.lifting.finite import disentangle_finite
from causalprism.mixtures.lifting.loop import Detour
from causalprism.mixtures.lifting.result import NotRecoverable
from causalprism.mixtures.lifting.steps import (
    Exclude,
    Finish,
    Flow,
    Lift,
    Step,
    finish_of,
    flows_of,
)
from causalprism.model.mixture import NO_INTERVENTION, Mixture
from causalprism.model.network import Network
from causalprism.model.probability import MixtureQueries
from causalprism.model.rows import Observations, Rows
from causalprism.model.sampling import sample_codes
from causalprism.problems.problem import Problem
from causalprism.progress import Progress, silent

_SHOWN_SETTINGS = 16
_DRAWS_TO_FIND_THEM = 2_000


@dataclass(frozen=True, eq=False)
class Walkthrough:
    problem: Problem
    steps: tuple[Step, ...]
    network: Network
    """The network that lifting used, whose CPDs are estimated in sampled mode."""
    observations: Observations | None = None

    @property
    def finish(self) -> Finish:
        return finish_of(self.steps)

    def flows(self, place: int) -> dict[str, list[Flow]]:
        """For each node reached by step ``place``, where the weight has gone so far."""
        stages: dict[str, list[Flow]] = {}
        unfinished: list[Lift] = []
        for step in self.steps[: place + 1]:
            if isinstance(step, Lift) and step.split.kept >= 0:
                unfinished.append(step)
            elif isinstance(step, Exclude):
                stages[step.stage.node.name], unfinished = list(step.flows), []
        for lift in unfinished:
            flows = flows_of(lift.stage, lift.position, lift.x, lift.split.kept)
            stages.setdefault(lift.stage.node.name, []).extend(flows)
        return stages

    def counterpart(self, step: Step) -> int:
        """The place of the step that is most like ``step``, which is from an earlier solve."""
        if isinstance(step, Finish):
            return len(self.steps) - 1
        if not isinstance(step, Lift | Exclude):
            return 0
        name = step.stage.node.name
        order = self.network.order
        number = order.index(name) if name in order else min(step.stage.number, len(order) - 1)
        alike = {
            place: other
            for place, other in enumerate(self.steps)
            if isinstance(other, Lift | Exclude)
            and type(other) is type(step)
            and other.stage.number == number
        }
        if not alike:
            return len(self.steps) - 1
        if isinstance(step, Exclude):
            return next(iter(alike))
        same = (
            p for p, lift in alike.items() if isinstance(lift, Lift) and lift.target == step.target
        )
        return next(same, min(min(alike) + step.position, max(alike)))

    @cached_property
    def distributions(self) -> pd.DataFrame:
        """The probabilities of some settings: with no intervention, mixed, and rebuilt."""
        return compare_distributions(
            {
                "no intervention": (self.problem.network, NO_INTERVENTION),
                "mixture": (self.problem.network, self.problem.mixture),
                **({"rebuilt": (self.network, found)} if (found := self.finish.mixture) else {}),
            },
            likeliest_under="mixture",
        )


def walk(
    problem: Problem, *, detour: Detour | None = None, progress: Progress = silent
) -> Walkthrough:
    """Solve a problem as its settings say. A run that finds no answer still has its steps."""
    network, settings = problem.network, problem.settings
    if not settings.sampled:
        try:
            steps = disentangle_exact(
                network, problem.mixture, detour=detour, progress=progress
            ).steps
        except NotRecoverable as failure:
            steps = failure.steps
        return Walkthrough(problem, steps, network)
    rng = np.random.default_rng(settings.seed)
    mixed, baseline = (
        Rows(sample_codes(network, mixture, settings.rows, rng), pd.RangeIndex(settings.rows))
        for mixture in (problem.mixture, NO_INTERVENTION)
    )
    observations = Observations.of(network, mixed, baseline)
    result = disentangle_finite(
        observations, epsilon=settings.epsilon, delta=settings.delta, progress=progress
    )
    return Walkthrough(problem, result.steps, result.network, observations)


def compare_distributions(
    named: dict[str, tuple[Network, Mixture]], *, likeliest_under: str
) -> pd.DataFrame:
    """A column for each mixture and a row for each setting, indexed by the nodes' states.

    A network that has more than 16 settings gets those that are likeliest under one mixture.
    """
    network, mixture = named[likeliest_under]
    settings = _shown_settings(network, mixture)
    index = pd.MultiIndex.from_arrays(
        [
            np.array(network[n].states)[codes]
            for n, codes in zip(network.order, settings.T, strict=True)
        ],
        names=network.order,
    )
    columns: dict[str, Floats] = {
        name: np.exp(MixtureQueries(*pair)(settings)) for name, pair in named.items()
    }
    return pd.DataFrame(columns, index=index)


def _shown_settings(network: Network, mixture: Mixture) -> Codes:
    sizes = [len(network[name].states) for name in network.order]
    if math.prod(sizes) <= _SHOWN_SETTINGS:
        return np.array(list(itertools.product(*map(range, sizes))), dtype=np.uint8)
    codes = sample_codes(network, mixture, _DRAWS_TO_FIND_THEM, np.random.default_rng(0))
    drawn = pd.DataFrame(codes).drop_duplicates().to_numpy(dtype=np.uint8)
    likeliest = np.argsort(-MixtureQueries(network, mixture)(drawn), kind="stable")
    return drawn[likeliest[:_SHOWN_SETTINGS]]
