"""The default estimator: the mixture of greatest penalised likelihood.

Each node has a mechanism, and a target replaces some of them. ``objective`` says what is maximised,
``search`` how, and ``mechanisms`` what each kind of node supplies.
"""

from causalprism.mixtures.likelihood.estimator import estimate, fit_baseline
from causalprism.mixtures.likelihood.reporting.ambiguity import Ambiguity
from causalprism.mixtures.likelihood.reporting.checks import Check
from causalprism.mixtures.likelihood.result import Estimate

__all__ = ["Ambiguity", "Check", "Estimate", "estimate", "fit_baseline"]
