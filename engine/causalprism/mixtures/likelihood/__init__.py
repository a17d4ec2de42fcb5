"""The default estimator: the mixture of greatest penalised likelihood.

P_t(v) / P(v) is 0 unless the row v agrees with the target t, and otherwise one over the CPD entries
of the nodes that t sets. So every row informs the fit, the log-likelihood of the weights is
concave, and a target touches only the rows that agree with it. ``docs/estimator.md`` has the rest.
"""

from causalprism.mixtures.likelihood.ambiguity import Ambiguity
from causalprism.mixtures.likelihood.checks import Check
from causalprism.mixtures.likelihood.estimator import estimate
from causalprism.mixtures.likelihood.result import Estimate

__all__ = ["Ambiguity", "Check", "Estimate", "estimate"]
