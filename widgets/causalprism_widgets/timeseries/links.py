"""The graph of significant links, as ``<cp-graph>`` draws it."""

from typing import Any

import networkx as nx
import numpy as np

from causalprism.impact.result import Impacts
from causalprism.problems.layout import Point, layered
from causalprism_widgets import palette
from causalprism_widgets.graphs import drawing

MOST_PAIRS = 150
_MOST_LABELS = 8
_MOST_UPRIGHT = 16
_INKS = {
    frozenset([True]): palette.ACCENT,
    frozenset([False]): palette.SERIES[4],
    frozenset([True, False]): palette.MUTED,
}


def link_graph(found: Impacts, effect: str | None = None, *, near: bool = False) -> dict[str, Any]:
    """An arrow for each linked pair of columns, coloured by sign, with ``effect`` marked.

    ``near`` keeps only the arrows into and out of ``effect``. Of very many arrows it keeps the
    clearest, and says how many are ``left_out``.
    """
    links = found.links().sort_values("p_value", kind="stable")
    if near:
        links = links[(links["cause"] == effect) | (links["effect"] == effect)]
    numbers = links.groupby(["cause", "effect"], sort=False).ngroup()
    pairs: dict[tuple[str, str], list[Any]] = {}
    for link in links[numbers < MOST_PAIRS].sort_index().to_dict("records"):
        pairs.setdefault((link["cause"], link["effect"]), []).append(link)
    edges = {
        pair: {
            "colour": _INKS[frozenset(link["alpha"] > 0 for link in rows)],
            "title": "\n".join(map(_describe, rows)),
            "label": signed(max((link["alpha"] for link in rows), key=abs))
            * (len(pairs) <= _MOST_LABELS),
        }
        for pair, rows in pairs.items()
    }
    graph: nx.DiGraph[str] = nx.DiGraph([pair for pair in pairs if pair[0] != pair[1]])
    graph.add_nodes_from(cause for cause, _ in pairs)
    # A node with a colour keeps its name when it shrinks to a dot.
    nodes = {
        n: {"colour": palette.ACCENT if n == effect else palette.NO_INTERVENTION} for n in graph
    }
    left_out = max(0, numbers.nunique() - MOST_PAIRS)
    return drawing(_widened(layered(graph)), pairs, nodes, edges, left_out=left_out)


def _widened(positions: dict[str, Point]) -> dict[str, Point]:
    """Make room for labels, and lay a tall graph on its side, as its card is wide."""
    across, down = np.ptp(list(positions.values()) or [(0, 0)], axis=0)
    if len(positions) <= _MOST_UPRIGHT or down <= across:
        return {name: (1.4 * x, y) for name, (x, y) in positions.items()}
    stretch = 1 + min(max(map(len, positions)), 16) / 8
    return {name: (y * stretch, 2.5 * x) for name, (x, y) in positions.items()}


def signed(alpha: float) -> str:
    return f"{float(f'{alpha:.3g}'):+g}".replace("-", "−")


def _describe(link: dict[str, Any]) -> str:
    return f"{link['label']} → {link['effect']}, {link['window']}: {signed(link['alpha'])}"
