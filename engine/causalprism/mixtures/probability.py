"""Probabilities under do(), by the truncated factorisation.

P_t(v) is 0 unless v agrees with the target t, and otherwise the product of the CPD entries of the
nodes outside t. Leaving out nodes that have no descendant in v marginalises them, at no cost.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from causalprism.arrays import Codes, Floats
from causalprism.errors import InputError
from causalprism.mixtures.mixture import NO_INTERVENTION, Mixture, Target
from causalprism.network.model import Network


def probability(
    network: Network, setting: Mapping[str, str], under: Mixture | Mapping[str, str] | None = None
) -> float:
    """The probability of ``setting`` under a mixture, one target, or no intervention.

    ``setting`` may leave nodes out, as long as it holds the parents of each node that it holds.
    """
    mixture = under if isinstance(under, Mixture) else Mixture([(under or {}, 1.0)])
    mixture.check_against(network)
    for name in setting:
        for parent in network[name].parents:
            if parent not in setting:
                raise InputError(f"The setting gives {name} a value, but not its parent {parent}.")
    if not setting:
        return 1.0
    codes = {name: np.array([network[name].code(s)], np.uint8) for name, s in setting.items()}
    return float(np.exp(log_mixture(network, codes, mixture)[0]))


def log_targets(network: Network, codes: Mapping[str, Codes], targets: Sequence[Target]) -> Floats:
    """log P_t(v), with a row for each target t and a column for each setting v in ``codes``."""
    total = np.zeros((len(targets), len(next(iter(codes.values())))))
    for name, column in codes.items():
        node = network[name]
        with np.errstate(divide="ignore"):
            natural = np.log(node.cpd[network.cpd_rows(name, codes), column])
        forced = forced_codes(network, name, targets)[:, None]
        total += np.where(forced < 0, natural, np.where(forced == column, 0.0, -np.inf))
    return total


def log_mixture(
    network: Network, codes: Mapping[str, Codes], mixture: Mixture = NO_INTERVENTION
) -> Floats:
    """log P_mix(v) for each setting v in ``codes``."""
    terms = log_targets(network, codes, mixture.targets) + np.log(mixture.weights)[:, None]
    return np.asarray(np.logaddexp.reduce(terms, axis=0))


def forced_codes(
    network: Network, name: str, targets: Sequence[Target]
) -> np.ndarray[tuple[int], np.dtype[np.int16]]:
    """The code to which each target sets ``name``, or -1 where it leaves the node alone."""
    node = network[name]
    return np.array([node.code(t[name]) if name in t else -1 for t in targets], dtype=np.int16)
