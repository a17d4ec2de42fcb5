"""Checks, in plain words, of what the estimate takes for granted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.independence import Dependence
from causalprism.mixtures.likelihood.tables import IMPOSSIBLE
from causalprism.model.mixture import Mixture
from causalprism.model.network import Network
from causalprism.phrases import listing, plural

_FEW_ROWS = 100
_MANY_TARGETS = 20
_NOTABLE_SHARE = 0.05
_STABLE = 0.5


@dataclass(frozen=True)
class Check:
    name: str
    """A short heading, the same whether it passes or not."""
    passed: bool
    sentence: str


def independences(broken: Sequence[Dependence]) -> Check:
    if not broken:
        return Check("Graph", True, "The baseline agrees with the graph's independences.")
    pairs = listing((f"{one.other} with {one.node}" for one in broken), most=4)
    return Check(
        "Graph",
        False,
        f"The model is strained: in the baseline, the graph does not explain the link of {pairs}. "
        "An edge may be missing, or the baseline may itself be a mixture, so some targets may be "
        "making up for the graph.",
    )


def coverage(fit: Fit, network: Network) -> tuple[Check, Check]:
    """Whether the baseline shows the states, and the settings of parents, of the mixed rows."""
    sample = fit.sample
    mixed = sample.tally(np.arange(len(sample)), sample.counts, len(fit.tables.node))
    return _unseen_states(fit, mixed), _unseen_settings(fit, network, mixed)


def _unseen_states(fit: Fit, mixed: Floats) -> Check:
    tables, values = fit.tables, fit.sample.values
    in_baseline = np.concatenate([prior.seen.any(axis=0) for prior in tables.priors])
    in_mixed = np.bincount(tables.value, mixed, len(values)) > 0
    new = ["=".join(values.pairs[value]) for value in np.flatnonzero(in_mixed & ~in_baseline)]
    if not new:
        return Check("States", True, "The baseline shows every state that the mixed rows show.")
    sentence = (
        f"The baseline never shows {listing(new)}, which the mixed rows do, so it says nothing "
        "of what follows from there."
    )
    return Check("States", False, sentence)


def _unseen_settings(fit: Fit, network: Network, mixed: Floats) -> Check:
    tables, sample = fit.tables, fit.sample
    unseen = tables.totals(tables.seen) == 0
    rows = sum(
        sample.counts[span] @ unseen[sample.cells[span]].any(axis=1) for span in sample.spans()
    )
    if not rows:
        sentence = "The baseline shows every setting of parents that the mixed rows show."
        return Check("Parent settings", True, sentence)
    by_node = np.bincount(tables.node, mixed * unseen, len(network))
    nodes = [network.names[node] for node in np.argsort(-by_node, kind="stable") if by_node[node]]
    share = rows / sample.total
    sentence = (
        f"In {_percent(share)} of the mixed rows, the parents of a node have a setting that the "
        f"baseline never shows (at {listing(nodes, most=4)}). There its CPD is learnt from the "
        "mixed rows."
    )
    return Check("Parent settings", bool(share < _NOTABLE_SHARE), sentence)


def impossible_rows(fit: Fit) -> Check:
    """With known CPDs: rows that only an intervention can explain."""
    sample, rows = fit.sample, 0.0
    for span in sample.spans():
        is_impossible = fit.cpds.surprise[span] > -np.log(2 * IMPOSSIBLE)
        rows += sample.counts[span] @ is_impossible.any(axis=1)
    if not rows:
        return Check("Zeros", True, "Every row is possible under the CPDs.")
    sentence = (
        f"The CPDs give probability 0 to {_percent(rows / sample.total)} of the rows, so those are "
        "put down to interventions, however few they are. A zero that should be merely small "
        "would look the same."
    )
    return Check("Zeros", False, sentence)


def enough_rows(fit: Fit) -> Check:
    sizes = {"mixed row": fit.sample.total, "baseline row": fit.tables.baseline_rows}
    few = [plural(round(rows), name) for name, rows in sizes.items() if rows < _FEW_ROWS]
    if not few:
        return Check("Rows", True, "There are enough rows to find the heavier targets.")
    return Check("Rows", False, f"With only {listing(few)}, even a heavy target can go unnoticed.")


def simplicity(mixture: Mixture, stability: Sequence[float] | None) -> Check:
    """Any distribution is some mixture, so a good fit means little unless the mixture is simple."""
    cause = "That is what a wrong graph or a soft intervention looks like, or too few rows."
    if len(mixture) > _MANY_TARGETS:
        sentence = f"The model is strained: it needs {len(mixture):,} targets or more. {cause}"
        return Check("Targets", False, sentence)
    if stability is not None:
        shaky = float(np.dot(mixture.weights, np.less(stability, _STABLE)))
        if shaky > _NOTABLE_SHARE:
            sentence = (
                f"The model is strained: {_percent(shaky)} of the weight is on targets that most "
                f"resamples do not find. {cause}"
            )
            return Check("Targets", False, sentence)
    interventions = plural(sum(map(bool, mixture.targets)), "intervention")
    return Check("Targets", True, f"The rows are explained by {interventions}.")


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
