"""The weights if a change also makes its node go blank, as values past a detection limit may.

The fit takes a blank to say nothing. But where a changed node is blank more or less often than in
the baseline, the cause may be the change or the handling of one sample, and the rows cannot tell.
"""

import numpy as np
from scipy.special import expit, logit

from causalprism.arrays import Booleans, Floats
from causalprism.mixtures.likelihood.fit import Fit
from causalprism.mixtures.likelihood.mechanisms.family import by_node
from causalprism.mixtures.likelihood.sample import Sample
from causalprism.progress import pulse

_UNUSUAL = 3.0
"""In standard errors."""
_STEPS = 40


def weights_by_blanks(fit: Fit, baseline: Sample) -> tuple[tuple[int, ...], Floats]:
    """The changed nodes with an unusual share of blanks, and the weights that would explain it."""
    samples, changed = (fit.sample, baseline), [by_node(target) for target in fit.targets]
    nodes = sorted(set[int]().union(*changed))
    if not any(sample.is_blank(node).any() for sample in samples for node in nodes):
        return (), fit.weights
    shares = np.array([_blank_shares(sample) for sample in samples])
    variances = (1 / (shares * (1 - shares) * [[one.total] for one in samples])).sum(axis=0)
    excess = logit(shares[0]) - logit(shares[1])
    # What the unchanged columns show comes from the handling.
    usual = np.median(np.delete(excess, nodes)) if len(excess) > len(nodes) else 0.0
    is_unusual = (excess - usual) ** 2 > _UNUSUAL**2 * variances.clip(max=0.5)
    if not (nodes := [node for node in nodes if is_unusual[node]]):
        return (), fit.weights
    is_blank = np.array([fit.sample.is_blank(node) for node in nodes])
    changes = np.array([[node in own for node in nodes] for own in changed])
    return tuple(nodes), _weights(fit, is_blank, changes, expit(logit(shares[1, nodes]) + usual))


def _blank_shares(sample: Sample) -> Floats:
    blanks = [sample.counts[sample.is_blank(at)].sum() for at in range(len(sample.columns))]
    return np.add(blanks, 0.5) / (sample.total + 1)


def _weights(fit: Fit, is_blank: Booleans, changes: Booleans, untouched: Floats) -> Floats:
    """By EM, with a target having shares of blanks of its own in the nodes that it ``changes``."""
    counts, held, blanks = fit.sample.counts, fit.held, is_blank.astype(float)
    for _ in range(_STEPS):
        pulse()
        rows = held.sum(axis=1, keepdims=True)
        chances = np.where(changes, (held @ blanks.T + 0.5) / (rows + 1), untouched)
        logs = logit(chances) @ blanks + np.log1p(-chances).sum(axis=1, keepdims=True)
        held = fit.ratios * rows * np.exp(logs - logs.max(axis=0))
        held *= counts / (held.sum(axis=0) + 1e-300)
    return np.asarray(held.sum(axis=1) / fit.sample.total)
