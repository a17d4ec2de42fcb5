"""Drawing rows from a network under a mixture of interventions, a whole column at a time."""

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Codes, Seed
from causalprism.errors import InputError
from causalprism.model.mixture import NO_INTERVENTION, Mixture
from causalprism.model.network import Network, as_network, require_nodes
from causalprism.model.probability import forced_codes

# Few enough rows for the working arrays to stay in the processor's cache.
_BATCH = 2**15


def sample(
    network: Network, mixture: Mixture | None = None, *, rows: int, seed: Seed = None
) -> pd.DataFrame:
    """Independent rows, each hit by a target drawn from ``mixture``. Columns are categorical."""
    network = as_network(network)
    require_nodes(network)
    hits = NO_INTERVENTION if mixture is None else Mixture(mixture)
    codes = sample_codes(network, hits, rows, generator(seed))
    columns = {
        node.name: pd.Categorical.from_codes(codes[node.name], pd.Index(node.states))
        for node in network
    }
    return pd.DataFrame(columns, copy=False)


def sample_codes(
    network: Network, mixture: Mixture, rows: int, rng: np.random.Generator
) -> dict[str, Codes]:
    """A column of state codes for each node, in topological order."""
    rows = limits.whole(rows, "The number of rows")
    limits.require_within(limits.SAMPLE_CELLS, rows * len(network), "cells in the sample")
    forced_by_node = forced_codes(network, mixture.targets).T
    batches = [slice(start, start + _BATCH) for start in range(0, rows, _BATCH)]
    hit_by = np.zeros(rows, dtype=np.min_scalar_type(len(mixture)))
    for batch in batches if len(mixture) > 1 else ():
        hit_by[batch] = rng.choice(len(mixture), size=len(hit_by[batch]), p=mixture.weights)
    codes: dict[str, Codes] = {}
    for name, forced in zip(network.order, forced_by_node, strict=True):
        node = network[name]
        codes[name] = np.zeros(rows, dtype=np.uint8)
        # A row that is hit reads from an extra CPD row, which is certain of the forced value.
        cumulative = np.vstack([node.cpd, np.eye(len(node.states))]).cumsum(axis=1)
        thresholds = (cumulative / cumulative[:, -1:]).T[:-1].copy()
        extra_rows = np.where(forced < 0, -1, len(node.cpd) + forced.astype(np.intp))
        for batch in batches:
            family = {member: codes[member][batch] for member in (name, *node.parents)}
            cpd_rows = network.cpd_rows(name, family).astype(np.intp)
            if forced.max() >= 0:
                np.maximum(cpd_rows, extra_rows.take(hit_by[batch]), out=cpd_rows)
            draws = rng.random(len(cpd_rows))
            for threshold in thresholds:
                family[name] += draws >= threshold.take(cpd_rows)
    return codes


def generator(seed: Seed) -> np.random.Generator:
    """numpy's generator for a user's seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"A seed is a whole number from 0 up; got {seed!r}.") from None
