"""DISENTANGLE-FINITE (Appendix D): lifting with frequencies in place of probabilities.

The listing's step 4, read literally, lets the weights pass 1. Here a target and its lifts always
hold together what the target held, as in the authors' program.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from causalprism.arrays import Floats
from causalprism.errors import InputError
from causalprism.mixtures.lifting import lemma
from causalprism.mixtures.lifting.frequencies import RowFrequencies
from causalprism.mixtures.lifting.loop import lift_all
from causalprism.mixtures.lifting.result import LiftingResult
from causalprism.mixtures.lifting.steps import Exclude, Finish, Lift, Removal, Split, Stage, Start
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.model.node import Node
from causalprism.model.rows import Observations, family_counts
from causalprism.phrases import plural
from causalprism.progress import Progress, silent

EPSILON = 1e-3


def disentangle_finite(
    observations: Observations,
    *,
    epsilon: float = EPSILON,
    delta: float | None = None,
    progress: Progress = silent,
) -> LiftingResult:
    """Weights below ``epsilon`` are pruned. ``delta``, by default 1/rows, mends zeros in CPDs."""
    check_parameters(epsilon, delta)
    mixed, baseline = observations.mixed, observations.baseline
    progress(0.0, "Counting rows")
    network = _positive_network(observations, delta or 1 / (baseline or mixed).total)
    steps = list(lift_all(network, RowFrequencies(network, mixed), _FiniteRules(epsilon), progress))
    systems = [step for step in steps if isinstance(step, Lift)]
    empty = sum(not system.scaled_mixture.any() for system in systems)
    rows, equations = plural(round(mixed.total), "row"), plural(len(systems), "system")
    explanation = f"The paper's algorithm read {rows} at a few settings."
    if empty:
        explanation += f" No row fell on the settings of {empty:,} of its {equations}."
    found = Mixture([step for step in steps if isinstance(step, Exclude)][-1].shares)
    return LiftingResult(
        mixture=found,
        method="lifting",
        graph=network.graph,
        network=network,
        steps=(Start(), *steps, Finish(found, "estimated", explanation)),
        rows=mixed.total,
        baseline_rows=baseline.total if baseline else None,
        rows_left_out=mixed.left_out + (baseline.left_out if baseline else 0),
        notes=observations.notes,
    )


def check_parameters(epsilon: float, delta: float | None) -> None:
    if not isinstance(epsilon, Real) or not isinstance(delta, Real | None):
        raise InputError(f"ε and δ are numbers; got {epsilon!r} and {delta!r}.")
    if not 0 <= epsilon < 1:
        raise InputError(f"ε is {epsilon:g}; it is a weight, from 0 up to but not including 1.")
    if delta is not None and not (delta >= 1e-100 and math.isfinite(delta)):
        raise InputError(f"δ is {delta:g}; it is a small positive number, such as 1/rows.")


def _positive_network(observations: Observations, delta: float) -> Network:
    """CPDs by maximum likelihood, or as known, with δ added to each row that holds a zero."""
    network, baseline = observations.network, observations.baseline
    nodes = []
    for node in network:
        counts = node.cpd if baseline is None else family_counts(network, node.name, baseline)
        totals = counts.sum(axis=1, keepdims=True)
        cpd = counts / np.where(totals > 0, totals, 1)
        cpd += delta * (cpd == 0).any(axis=1, keepdims=True)
        nodes.append(Node(node.name, node.states, node.parents, cpd=cpd / cpd.sum(axis=1)[:, None]))
    return Network(nodes)


@dataclass
class _FiniteRules:
    epsilon: float
    forces_exclusion: bool = True

    def split(self, stage: Stage, position: int, a: Floats, b: Floats) -> Split:
        (target, weight), node = stage.shares[position], stage.node
        least = max(self.epsilon, lemma.ROUNDING)
        candidates, residuals = lemma.candidates(a, b)
        zero = int(residuals.argmin())
        x, pruned = candidates[zero].copy(), []
        if (total := float(x.sum())) > weight:
            pruned.append(Removal(target, total - weight, "more than there is"))
            x *= weight / total
        for code, share in enumerate(x.tolist()):
            if 0 < share < least:
                x[code] = 0
                if share > lemma.ROUNDING:
                    lift = target.lifted(node.name, node.states[code])
                    pruned.append(Removal(lift, share, "below ε"))
        total = float(x.sum())
        kept = weight - total
        if kept < least and total:
            if kept > lemma.ROUNDING:
                pruned.append(Removal(target, kept, "below ε"))
            x, kept = x * weight / total, 0.0
        return Split(x, kept, zero, candidates, residuals, tuple(pruned))
