"""Probabilities under do(), by the truncated factorisation.

P_t(v) is 0 unless v agrees with the target t, and otherwise the product of the CPD entries of the
nodes outside t. Leaving out the last nodes of a topological order marginalises them, at no cost.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from causalprism.arrays import Codes, Floats, Integers
from causalprism.errors import InputError
from causalprism.model.mixture import Mixture, Target
from causalprism.model.network import Network, as_network

FREE = -1
"""The code of a node that a target leaves alone."""

_MOST_CELLS_AT_ONCE = 2**24


def probability(
    network: Network, setting: Mapping[str, str], under: Mixture | Mapping[str, str] | None = None
) -> float:
    """The probability of ``setting`` under a mixture, one target, or no intervention.

    ``setting`` may leave nodes out, as long as it holds the parents of each node that it holds.
    """
    network = as_network(network)
    mixture = under if isinstance(under, Mixture) else Mixture([(under or {}, 1.0)])
    mixture.check_against(network)
    for name, state in setting.items():
        network[name].code(state)
        for parent in network[name].parents:
            if parent not in setting:
                raise InputError(f"The setting gives {name} a value, but not its parent {parent}.")
    return sum(
        weight * float(np.prod(list(factors(network, setting, target).values())))
        for target, weight in mixture
        if agrees(target, setting)
    )


def agrees(target: Target, setting: Mapping[str, str]) -> bool:
    """Whether no node of ``setting`` has another value in ``target``."""
    return all(setting.get(name, state) == state for name, state in target.items())


def factors(network: Network, setting: Mapping[str, str], target: Target) -> dict[str, float]:
    """The CPD entries, by name, whose product is P_target(setting) where the two agree."""
    entries = {}
    for name, state in setting.items():
        if name not in target:
            row, node = network.cpd_row(name, setting), network[name]
            entries[network.entry_name(name, row, state)] = float(node.cpd[row, node.code(state)])
    return entries


def forced_codes(network: Network, targets: Sequence[Target]) -> Integers:
    """A row for each target: the code that it gives each node, in topological order, or FREE."""
    column = {name: index for index, name in enumerate(network.order)}
    forced = np.full((len(targets), len(network)), FREE, dtype=np.int16)
    for row, target in zip(forced, targets, strict=True):
        for name, state in target.items():
            code = network[name].code(state)
            row[column[name]] = code
    return forced


class Factorisation:
    """A network laid out for many queries at once, in logs, so that nothing underflows.

    A batch of settings has a row of codes for each, over the first nodes in topological order.
    """

    def __init__(self, network: Network) -> None:
        nodes = [network[name] for name in network.order]
        column = {name: index for index, name in enumerate(network.order)}
        self._entries = np.concatenate([node.cpd.ravel() for node in nodes])
        self._starts = np.cumsum([0, *(node.cpd.size for node in nodes[:-1])])
        members, strides = [], []
        for node in nodes:
            sizes = [*network.parent_sizes(node.name), len(node.states)]
            members.append([column[name] for name in (*node.parents, node.name)])
            strides.append(np.prod(sizes) // np.cumprod(sizes))
        self._members, self._strides = np.concatenate(members), np.concatenate(strides)
        self._bounds = np.cumsum([0, *map(len, members)])

    def entries(self, settings: Codes) -> Floats:
        """The CPD entry of each node at each setting."""
        nodes = settings.shape[1]
        used = slice(self._bounds[nodes])
        offsets = settings[:, self._members[used]] * self._strides[used]
        cells = np.add.reduceat(offsets, self._bounds[:nodes], axis=1)
        return np.asarray(self._entries[cells + self._starts[:nodes]])

    def log_targets(self, settings: Codes, forced: Integers) -> Floats:
        """log P_t(v), with a row for each target in ``forced`` and a column for each setting."""
        forced = forced[:, : settings.shape[1]]
        is_free = (forced == FREE).astype(float)
        entries = self.entries(settings)
        is_zero = entries == 0
        logs = is_free @ np.log(np.where(is_zero, 1, entries)).T
        if is_zero.any():
            logs[is_free @ is_zero.T > 0] = -np.inf
        batch = max(1, _MOST_CELLS_AT_ONCE // max(settings.size, 1))
        for start in range(0, len(forced), batch):
            some = forced[start : start + batch, None]
            logs[start : start + batch][((some != settings) & (some != FREE)).any(2)] = -np.inf
        return np.asarray(logs)


class MixtureQueries:
    """Answers log P_mix(v) for a known mixture, and tells nothing else about it."""

    def __init__(self, network: Network, mixture: Mixture) -> None:
        self._factorisation = Factorisation(network)
        self._forced = forced_codes(network, mixture.targets)
        self._log_weights = np.log(mixture.weights)[:, None]

    def __call__(self, settings: Codes) -> Floats:
        terms = self._factorisation.log_targets(settings, self._forced) + self._log_weights
        return np.asarray(np.logaddexp.reduce(terms, axis=0))
