"""Moving a zero around the CPDs, and seeing which of their rows lifting reads."""

from dataclasses import replace

import numpy as np

from causalprism.mixtures.lifting.steps import Lift
from causalprism.problems.network_edits import scaled_to_one, set_cpd
from causalprism.problems.problem import Problem
from causalprism.problems.walkthrough import Walkthrough


def with_entry(problem: Problem, name: str, row: int, column: int, value: float) -> Problem:
    """One CPD entry set to ``value``. The rest of its row keeps its ratios."""
    cpd = problem.network[name].cpd.copy()
    others = np.arange(cpd.shape[1]) != column
    cpd[row, others] = (1 - value) * scaled_to_one(cpd[None, row, others])[0]
    cpd[row, column] = value
    return replace(problem, network=set_cpd(problem.network, name, cpd))


def readers(walkthrough: Walkthrough) -> dict[tuple[str, int], Lift]:
    """For each node and CPD row that gives some system its vector a, the first such system."""
    found: dict[tuple[str, int], Lift] = {}
    for step in walkthrough.steps:
        if isinstance(step, Lift):
            name = step.stage.node.name
            found.setdefault((name, walkthrough.network.cpd_row(name, step.setting)), step)
    return found
