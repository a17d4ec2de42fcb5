"""The weights if a change also makes its node go blank, as values past a detection limit may.

The fit takes a blank to say nothing. But where a changed node is blank more or less often than in
the baseline, the cause may be the change or the handling of one sample, and the rows cannot tell.
"""

from collections.abc import Iterator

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


def weights_by_blanks(fit: Fit, baseline: Sample) -> Iterator[tuple[int, Floats]]:
    """Each changed node with an unusual share of blanks, and the weights that would explain it."""
    samples = fit.sample, baseline
    if not any(sample.blanks.any() for sample in samples):
        return
    shares = np.array([(one.blanks + 0.5) / (one.total + 1) for one in samples])
    variances = (1 / (shares * (1 - shares) * [[one.total] for one in samples])).sum(axis=0)
    excess = logit(shares[0]) - logit(shares[1])
    changed = [by_node(target) for target in fit.targets]
    # What the unchanged columns show comes from the handling.
    others = np.delete(excess, list(set().union(*changed)))
    usual = np.median(others) if len(others) else 0.0
    is_unusual = (excess - usual) ** 2 > _UNUSUAL**2 * variances.clip(max=0.5)
    for node in np.flatnonzero(is_unusual).tolist():
        if (changes := np.array([node in own for own in changed])).any():
            untouched = expit(logit(shares[1, node]) + usual)
            yield node, _weights(fit, fit.sample.is_blank(node), changes, untouched)


def _weights(fit: Fit, is_blank: Booleans, changes: Booleans, untouched: float) -> Floats:
    """By EM, with each target that ``changes`` the node having a share of blanks of its own."""
    counts, weights = fit.sample.counts, fit.weights
    chances = np.where(changes, 0.5, untouched)[:, None]
    for _ in range(_STEPS):
        pulse()
        held = fit.ratios * (weights[:, None] * np.where(is_blank, chances, 1 - chances))
        held *= counts / (held.sum(axis=0) + 1e-300)
        weights = held.sum(axis=1) / fit.sample.total
        own = (held @ is_blank + 0.5) / (held.sum(axis=1) + 1)
        chances = np.where(changes, own, untouched)[:, None]
    return weights
