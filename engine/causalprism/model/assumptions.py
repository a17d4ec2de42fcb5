"""The two assumptions of Theorem 3.1, checked on a known problem."""

from typing import NamedTuple

import numpy as np

from causalprism.model.mixture import Mixture
from causalprism.model.network import Network


class Zero(NamedTuple):
    node: str
    entry: str
    """The first zero of that node's CPD, by name."""


def exclusion_faults(network: Network, mixture: Mixture) -> list[str]:
    """The nodes that have no value which every target avoids (Assumption 3.1)."""
    used = {pair for target in mixture.targets for pair in target.items()}
    return [n.name for n in network if all((n.name, state) in used for state in n.states)]


def positivity_faults(network: Network) -> list[Zero]:
    """The nodes whose CPD holds a zero (Assumption 3.2)."""
    return [
        Zero(node.name, network.entry_name(node.name, row, node.states[column]))
        for node in network
        if not node.cpd.all()
        for row, column in np.argwhere(node.cpd == 0)[:1]
    ]
