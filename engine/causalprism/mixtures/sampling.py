"""Drawing rows from a network under a mixture of interventions, a whole column at a time."""

import numpy as np
import pandas as pd

from causalprism import limits
from causalprism.arrays import Codes, Seed
from causalprism.errors import InputError
from causalprism.mixtures.mixture import NO_INTERVENTION, Mixture
from causalprism.mixtures.probability import forced_codes
from causalprism.network.model import Network


def sample(
    network: Network, mixture: Mixture | None = None, *, rows: int, seed: Seed = None
) -> pd.DataFrame:
    """Independent rows, each hit by a target drawn from ``mixture``. Columns are categorical."""
    codes = sample_codes(network, mixture or NO_INTERVENTION, rows, generator(seed))
    columns = {
        node.name: pd.Categorical.from_codes(codes[node.name], pd.Index(node.states))
        for node in network
    }
    return pd.DataFrame(columns, copy=False)


def sample_codes(
    network: Network, mixture: Mixture, rows: int, rng: np.random.Generator
) -> dict[str, Codes]:
    """A column of state codes for each node, in topological order."""
    if not isinstance(rows, int | np.integer) or rows < 1:
        raise InputError(f"The number of rows is a whole number from 1 up; got {rows!r}.")
    limits.require_within(limits.SAMPLE_CELLS, int(rows) * len(network), "cells in the sample")
    forced_by_node = forced_codes(network, mixture.targets).T
    hit_by = rng.choice(len(mixture), size=rows, p=mixture.weights) if len(mixture) > 1 else 0
    codes: dict[str, Codes] = {}
    for name, forced in zip(network.order, forced_by_node, strict=True):
        column = codes[name] = np.zeros(rows, dtype=np.uint8)
        cpd = network[name].cpd
        cpd_rows = network.cpd_rows(name, codes).astype(np.intp)
        if forced.max() >= 0:
            # A row that is hit reads from an extra CPD row, which is certain of the forced value.
            extra_rows = np.where(forced < 0, -1, len(cpd) + forced.astype(np.intp))
            np.maximum(cpd_rows, extra_rows[hit_by], out=cpd_rows)
            cpd = np.vstack([cpd, np.eye(cpd.shape[1])])
        cumulative = cpd.cumsum(axis=1)
        draws = rng.random(rows)
        for threshold in (cumulative / cumulative[:, -1:]).T[:-1]:
            column += draws >= threshold.take(cpd_rows)
    return codes


def generator(seed: Seed) -> np.random.Generator:
    """numpy's generator for a user's seed."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"A seed is a whole number from 0 up; got {seed!r}.") from None
