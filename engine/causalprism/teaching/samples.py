"""What finite samples do to lifting: pruning by ε, mending by δ, and settings that run dry."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from causalprism.analysis.mixtures import disentangle
from causalprism.mixtures.lifting.result import LiftingResult
from causalprism.mixtures.lifting.steps import Lift
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.random_problems import random_mixture, random_network
from causalprism.model.sampling import generator
from causalprism.problems.problem import Problem, Settings
from causalprism.problems.walkthrough import Walkthrough

_WEIGHTS = (0.3, 0.25, 0.2, 0.15, 0.1)


class Tally(NamedTuple):
    """The targets that were reported, against the true ones."""

    found: int
    missed: int
    false: int


def tally(true: Mixture, reported: Mixture) -> Tally:
    real, given = set(true.targets), set(reported.targets)
    return Tally(len(real & given), len(real - given), len(given - real))


def sampled(problem: Problem, **settings: float) -> Problem:
    """The problem, to be solved from rows."""
    return replace(problem, settings=Settings(sampled=True, **settings))  # type: ignore[arg-type]


def problem_of_size(nodes: int, seed: int) -> Problem:
    """A random network with three values a node. Its mixture is as hard at any size.

    There are always the same five weights, on no intervention and four targets of 1 to 3 nodes.
    """
    rng = generator(seed)
    network = random_network(nodes, seed=rng)
    while len(mixture := random_mixture(network, targets=4, size=(1, 3), seed=rng)) < 5:
        pass  # a target was drawn twice
    return Problem.of(network, Mixture(zip(mixture.targets, _WEIGHTS, strict=True)))


def rows_read(walkthrough: Walkthrough) -> pd.DataFrame:
    """For each system of a sampled run: its ``stage``, from 1, and the ``rows`` on its setting."""
    total = walkthrough.problem.settings.rows
    systems = [
        (step.stage.number + 1, round(total * step.c * float(step.scaled_mixture.sum())))
        for step in walkthrough.steps
        if isinstance(step, Lift)
    ]
    return pd.DataFrame(systems, columns=["stage", "rows"])


def rare_value(rows: int, in_baseline: int, in_mixed: int, delta: float) -> LiftingResult:
    """The paper's algorithm on one node, Alarm, which rings in so many of each table's rows."""
    network = Network([Node("Alarm", ["quiet", "rings"], cpd=[0.5, 0.5])])
    baseline, mixed = (
        pd.DataFrame({"Alarm": ["quiet"] * (rows - rings) + ["rings"] * rings})
        for rings in (in_baseline, in_mixed)
    )
    result = disentangle(network, mixed, baseline=baseline, method="lifting", delta=delta)
    assert isinstance(result, LiftingResult)
    return result
