"""From a user's tables to the coded rows that the solvers read."""

import numpy as np
import pandas as pd

from causalprism.errors import InputError
from causalprism.network.graphs import Graph
from causalprism.network.model import Network
from causalprism.network.rows import Observations, Rows


def observe(
    model: Network | Graph, mixed: pd.DataFrame, baseline: pd.DataFrame | None = None
) -> Observations:
    """Match the tables to the nodes and states of ``model``."""
    if not isinstance(model, Network):
        if baseline is None:
            raise InputError("A graph has no CPDs, so baseline rows are needed to estimate them.")
        states = {
            name: sorted({*map(str, mixed[name].unique()), *map(str, baseline[name].unique())})
            for name in model
        }
        model = Network.from_graph(model, states)
    return Observations(
        model, _rows(model, mixed), None if baseline is None else _rows(model, baseline)
    )


def _rows(network: Network, table: pd.DataFrame) -> Rows:
    codes = {}
    for node in network:
        column = table[node.name].astype("category").cat.remove_unused_categories()
        lookup = np.array([node.code(str(state)) for state in column.cat.categories], np.uint8)
        codes[node.name] = lookup[column.cat.codes.to_numpy()]
    return Rows(codes, table.index)
