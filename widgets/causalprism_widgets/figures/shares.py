"""In what share of the rows each node was changed, in one result or in each condition."""

from collections.abc import Mapping

from causalprism.mixtures.result import Result
from causalprism.model.changes import Change
from causalprism.model.graphs import topological_order
from causalprism.model.mixture import Mixture
from causalprism_widgets import palette
from causalprism_widgets.figures.bars import (
    MOST_COLUMNS,
    MOST_ROWS,
    NAME_TICKS,
    NOTE,
    percent,
    row_axis,
    row_bars,
    row_height,
    sentence,
    share_axis,
    totals,
)
from causalprism_widgets.figures.style import (
    Figure,
    category_axis,
    figure,
    label,
)
from causalprism_widgets.palette import Colours


def node_shares(result: Result, colours: Colours | None = None, *, most: int = MOST_ROWS) -> Figure:
    """The share of rows in which each node was set, raised or lowered, split by target."""
    colours = colours or Colours.of_mixtures([result.mixture])
    shares = _shares(result.mixture)
    kept = shares[:most]
    if not kept:
        return sentence("No node was changed in any row.")
    rows = {pair: row for row, (pair, _) in enumerate(kept)}
    filled = [0.0] * len(rows)
    pieces = []
    for target, weight in sorted(result.mixture, key=lambda component: -component[1]):
        for row in (rows[pair] for pair in Mixture([(target, 1)]).shares() if pair in rows):
            pieces.append((row, filled[row], weight, target))
            filled[row] += weight
    bars = row_bars(
        [piece[:3] for piece in pieces],
        [colours(target) for *_, target in pieces],
        hovertext=[f"{label(t, 90)}<br>{label(percent(weight))}" for *_, weight, t in pieces],
    )
    caption = "share of rows" + f": the {len(kept)} largest of {len(shares):,}" * (kept != shares)
    return figure(
        [bars, totals(filled, filled)],
        height=54 + row_height(len(rows)) * len(rows),
        margin={"b": 46},
        showlegend=False,
        xaxis=share_axis(caption, filled[0] * 1.2),
        yaxis=row_axis((_pair(n, s, 20, 12) for n, s in rows), len(rows)),
    )


def condition_shares(results: Mapping[str, Result]) -> Figure:
    """For each condition, the share of its rows in which each node was set, raised or lowered."""
    most_hit = set(sorted(results, key=lambda name: results[name].mixture.weight({}))[:MOST_ROWS])
    shares = {name: results[name].mixture.shares() for name in results if name in most_hit}
    peaks: dict[tuple[str, str], float] = {}
    for own in shares.values():
        peaks |= {pair: max(share, peaks.get(pair, 0)) for pair, share in own.items()}
    if not peaks:
        return sentence("No node was changed in any condition.")
    rank = {
        name: place
        for place, name in enumerate(topological_order(next(iter(results.values())).graph))
    }
    # The leading changes come first, lest one condition's many nodes take every column.
    leading = {next(iter(own), None) for own in shares.values()}
    largest = sorted(peaks, key=lambda pair: (pair not in leading, -peaks[pair]))[:MOST_COLUMNS]
    pairs = sorted(largest, key=lambda pair: (rank[pair[0]], pair[1]))
    grid = [[own.get(pair, 0.0) for pair in pairs] for own in shares.values()]
    heads = [_pair(node, state, 14, 8) for node, state in pairs]
    longest = min(25, max(map(len, heads)))
    is_upright = len(heads) * longest > 100
    cells = {
        "type": "heatmap",
        "z": grid,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": [[0, palette.PAGE], [1, palette.ACCENT]],
        "showscale": False,
        "text": [[f"{share:.0%}" if share >= 0.005 else "" for share in row] for row in grid],
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "hoverinfo": "text",
        "hovertext": [
            [
                f"{label(name, 60)}<br>{head}: {label(percent(share))}"
                for head, share in zip(heads, row, strict=True)
            ]
            for name, row in zip(shares, grid, strict=True)
        ],
    }
    cut = [f"the {len(shares)} most hit of {len(results):,}"] * (len(results) > len(shares))
    cut += [f"the {len(pairs)} largest of {len(peaks):,} columns"] * (len(peaks) > len(pairs))
    note = {"text": f"Showing {', and '.join(cut)}.", "x": 1, "y": 0, "yanchor": "top", **NOTE}
    top = 16 + 7 * longest if is_upright else 28
    return figure(
        [cells],
        height=top + 22 + row_height(len(shares)) * len(shares),
        margin={"t": top, "b": 22},
        annotations=[note] if cut else [],
        xaxis=category_axis(heads, side="top", tickangle=-90 if is_upright else 0, **NAME_TICKS),
        yaxis=row_axis((label(name, 28) for name in shares), len(shares)),
    )


def _shares(mixture: Mixture) -> list[tuple[tuple[str, str], float]]:
    return sorted(mixture.shares().items(), key=lambda item: -item[1])


def _pair(node: str, state: str, *longest: int) -> str:
    """``Kinase = off``, or ``Mek lowered``."""
    joint = " " if isinstance(state, Change) else " = "
    return joint.join(map(label, (node, state), longest))
