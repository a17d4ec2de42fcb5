"""A small mixture taken apart: what each target adds to each probability, and to a few rows."""

import numpy as np
import pandas as pd

from causalprism.errors import InputError
from causalprism.model.mixture import Mixture, Target
from causalprism.model.network import Network
from causalprism.model.sampling import sample
from causalprism.problems.walkthrough import compare_distributions


def contributions(network: Network, mixture: Mixture, nodes: int | None = None) -> pd.DataFrame:
    """π_t·P_t(v), with a row for each setting and a column for each target, in the mixture's order.

    The network has at most 16 settings. All but its first ``nodes`` nodes are summed out.
    """
    alone = {str(target): (network, Mixture([(target, 1.0)])) for target in mixture.targets}
    table = compare_distributions(alone, likeliest_under=next(iter(alone)))
    if len(table) < np.prod([len(node.states) for node in network]):
        raise InputError(f"This picture has room for {len(table)} settings; the network has more.")
    weighted = table * np.array(mixture.weights)
    return weighted.groupby(list(network.order[:nodes]), sort=False).sum()


def seen_on(mixture: Mixture, names: tuple[str, ...]) -> Mixture:
    """The mixture that is left when the other nodes are summed out."""
    return Mixture((Target({n: t[n] for n in names if n in t}), weight) for t, weight in mixture)


def look_alike(network: Network, mixture: Mixture, moved: float) -> Mixture:
    """Another mixture with the same distribution.

    Weight ``moved`` leaves "no intervention", and forces the first node to each of its values as
    often as it would have taken that value anyway.
    """
    root = network[network.order[0]]
    weights = dict(mixture)
    weights[Target()] = mixture.weight({}) - moved
    for state, chance in zip(root.states, root.cpd[0].tolist(), strict=True):
        forced = Target({root.name: state})
        weights[forced] = mixture.weight(forced) + moved * chance
    return Mixture(weights.items())


def hit_rows(
    network: Network, mixture: Mixture, rows: int, seed: int = 0
) -> list[tuple[Target, dict[str, str]]]:
    """Rows, each with the target that hit it. A small change of weight changes few of them."""
    turns = (np.random.default_rng(seed).permutation(rows) + 0.5) / rows
    hits = np.searchsorted(np.cumsum(mixture.weights), turns).tolist()
    drawn = [
        sample(network, Mixture([(target, 1.0)]), rows=rows, seed=seed).to_numpy().tolist()
        for target in mixture.targets
    ]
    return [
        (mixture.targets[hit], dict(zip(network.names, drawn[hit][row], strict=True)))
        for row, hit in enumerate(hits)
    ]
