"""A simulated drug trial on single cells, whose proteins are measured as skewed intensities.

The drug lowers Mek in most cells, and in some of those it lowers Akt too. Erk and Growth then
fall because their parents do, and the drug does not touch them.
"""

import networkx as nx
import numpy as np
import pandas as pd

from causalprism.arrays import Seed
from causalprism.model.graphs import Graph
from causalprism.model.sampling import generator

HITS: dict[tuple[str, ...], float] = {(): 0.3, ("Mek",): 0.5, ("Mek", "Akt"): 0.2}
"""The share of treated cells in which each set of proteins is lowered."""
UNKNOWN_EDGE = ("Ras", "PI3K")
"""The link that the ``known_graph`` lacks."""

_FOLD = 4.0
_NOISE = 0.35
# Causes first: each protein's usual intensity, and how its logarithm follows each parent's.
_PROTEINS: dict[str, tuple[float, dict[str, float]]] = {
    "EGFR": (400, {}),
    "Ras": (150, {"EGFR": 0.8}),
    "PI3K": (90, {"EGFR": 0.5, "Ras": 0.6}),
    "Mek": (220, {"Ras": 0.7}),
    "Akt": (120, {"PI3K": 0.6}),
    "Erk": (300, {"Mek": 0.8}),
    "Growth": (60, {"Erk": 0.5, "Akt": 0.4}),
}


def known_graph() -> Graph:
    """The pathway as the experimenter believes it to be."""
    edges = ((parent, name) for name, (_, parents) in _PROTEINS.items() for parent in parents)
    return nx.DiGraph([edge for edge in edges if edge != UNKNOWN_EDGE])


def simulate_cells(cells: int = 3000, *, is_treated: bool, seed: Seed = 0) -> pd.DataFrame:
    """A column of intensities for each protein."""
    rng = generator(seed)
    hit = rng.choice(len(HITS), cells, p=list(HITS.values()))
    logs = {}
    for name, (_, parents) in _PROTEINS.items():
        is_lowered = np.array([is_treated and name in lowered for lowered in HITS])[hit]
        logs[name] = rng.normal(-np.log(_FOLD) * is_lowered, _NOISE)
        for parent, slope in parents.items():
            logs[name] += slope * logs[parent]
    return pd.DataFrame({n: _PROTEINS[n][0] * np.exp(logs[n]) for n in logs}).round(1)
