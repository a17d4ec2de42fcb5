"""What a disentangled mixture says: which targets, with what weight, and which nodes change."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from causalprism.mixtures.result import Result
from causalprism.model.changes import Change, effect_on
from causalprism.model.graphs import topological_order
from causalprism.model.mixture import Mixture, Target
from causalprism.phrases import listing
from causalprism_widgets import palette
from causalprism_widgets.figures.style import (
    HIDDEN_AXIS,
    Figure,
    Trace,
    category_axis,
    figure,
    label,
    scatter,
)
from causalprism_widgets.palette import Colours

MOST_ROWS = 60
_MOST_COLUMNS = 24
# A small network is shown whole, since the nodes that nothing sets are part of the answer.
_WHOLE_NETWORK = 8
GLYPHS = {"raised": "▲", "lowered": "▼", "changed": "◆"}
_NAMES = {"fixedrange": True, "showline": False, "ticks": "", "tickfont": {"color": palette.INK}}
_NOTE = {"xref": "paper", "yref": "paper", "showarrow": False}


def percent(share: float) -> str:
    """``45.2%``. A share that is small, but not nothing, never reads as 0."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace("100.0", "100")


def heaviest_first(result: Result) -> list[int]:
    """The places of the result's components, by falling weight."""
    weights = result.mixture.weights
    return sorted(range(len(weights)), key=lambda place: -weights[place])


def target_matrix(result: Result, colours: Colours | None = None) -> Figure:
    """A row for each target: what it does to each node, and its weight and interval."""
    colours = colours or Colours.of_mixtures([result.mixture])
    places = heaviest_first(result)[:MOST_ROWS]
    every = list(result.mixture)
    shown = [every[place] for place in places]
    bounds = [result.intervals[place] for place in places] if result.intervals else None
    nodes = _columns(topological_order(result.graph), shown)
    has_others = any(target.keys() - nodes for target, _ in shown)
    heads = [label(node, 14) for node in nodes] + ["others"] * has_others
    longest = min(14, max(map(len, heads)))
    is_upright = len(heads) * (longest + 1) > 66
    split = min(0.68, 0.16 + 0.07 * len(heads))
    caption = "weight, with its 95% interval" if bounds else "weight"
    if len(every) > len(shown):
        caption = f"weight: the {len(shown)} heaviest of {len(every):,}"
    reach = max(high for _, high in bounds) if bounds else shown[0][1]
    top = 16 + 7 * longest if is_upright else 28
    ticks = (label(short_name(target), 34) for target, _ in shown)
    return figure(
        [
            *_cells([target for target, _ in shown], nodes, colours),
            *_weights(shown, bounds, colours),
        ],
        height=top + 46 + _row_height(len(shown)) * len(shown),
        margin={"t": top, "b": 46},
        barmode="overlay",
        showlegend=False,
        xaxis=category_axis(
            heads,
            domain=[0, split - 0.02],
            range=[-0.5, len(heads) - 0.5],
            side="top",
            tickangle=-90 if is_upright else 0,
            **_NAMES,
        ),
        xaxis2=_share_axis(caption, reach * 1.28, domain=[split, 1], anchor="y"),
        yaxis=_row_axis(ticks, len(shown)),
    )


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
    bars = _bars(
        [piece[:3] for piece in pieces],
        [colours(target) for *_, target in pieces],
        hovertext=[f"{label(t, 90)}<br>{label(percent(weight))}" for *_, weight, t in pieces],
    )
    caption = "share of rows" + f": the {len(kept)} largest of {len(shares):,}" * (kept != shares)
    return figure(
        [bars, _totals(filled, filled)],
        height=54 + _row_height(len(rows)) * len(rows),
        margin={"b": 46},
        showlegend=False,
        xaxis=_share_axis(caption, filled[0] * 1.2),
        yaxis=_row_axis((_pair(n, s, 20, 12) for n, s in rows), len(rows)),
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
    largest = sorted(peaks, key=lambda pair: (pair not in leading, -peaks[pair]))[:_MOST_COLUMNS]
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
    note = {"text": f"Showing {', and '.join(cut)}.", "x": 1, "y": 0, "yanchor": "top", **_NOTE}
    top = 16 + 7 * longest if is_upright else 28
    return figure(
        [cells],
        height=top + 22 + _row_height(len(shares)) * len(shares),
        margin={"t": top, "b": 22},
        annotations=[note] if cut else [],
        xaxis=category_axis(heads, side="top", tickangle=-90 if is_upright else 0, **_NAMES),
        yaxis=_row_axis((label(name, 28) for name in shares), len(shares)),
    )


def _shares(mixture: Mixture) -> list[tuple[tuple[str, str], float]]:
    return sorted(mixture.shares().items(), key=lambda item: -item[1])


def _columns(order: tuple[str, ...], shown: list[tuple[Target, float]]) -> list[str]:
    """The nodes that the heaviest targets set, or lead with, causes first."""
    if len(order) <= _WHOLE_NETWORK:
        return list(order)
    used = dict.fromkeys(n for t, _ in shown for n in (t if t.is_hard else list(t)[:1]))
    # A size needs a wider cell than a state does, so further soft changes get few columns.
    ranked = itertools.chain(*itertools.zip_longest(*(target for target, _ in shown)))
    further = [node for node in dict.fromkeys(ranked) if node and node not in used]
    kept = [*used, *further[: max(0, _WHOLE_NETWORK - len(used))]][:_MOST_COLUMNS] or list(
        order[:_WHOLE_NETWORK]
    )
    return [node for node in order if node in kept]


def short_name(target: Target) -> str:
    """A long soft target is named by what leads, so that an axis cuts no number in half."""
    return str(target) if target.is_hard else target.brief()


def _pair(node: str, state: str, *longest: int) -> str:
    """``Kinase = off``, or ``Mek lowered``."""
    joint = " " if isinstance(state, Change) else " = "
    return joint.join(map(label, (node, state), longest))


def _effects(values: Mapping[str, str]) -> str:
    return listing((effect_on(*pair) for pair in values.items()), most=6)


def _cell_text(value: str, letters: int) -> str:
    """A size that does not fit gives way to its direction, as half of a number would mislead."""
    if not isinstance(value, Change):
        return label(value, letters)
    text = value.replace("towards ", "→", 1)
    return label(text) if len(text) <= letters else GLYPHS[value.direction]


def _cells(targets: list[Target], nodes: list[str], colours: Colours) -> list[Trace]:
    cells = []
    for row, target in enumerate(targets):
        cells += [(row, nodes.index(n), s, {n: s}) for n, s in target.items() if n in nodes]
        if others := {n: s for n, s in target.items() if n not in nodes}:
            cells.append((row, len(nodes), f"({len(others)})", others))
    columns = max([len(nodes), *(column + 1 for _, column, *_ in cells)])
    blanks = [(row, at - 0.46, 0.92) for row in range(len(targets)) for at in range(columns)]
    letters = max(3, min(12, 56 // columns))  # plotly would shrink a longer state past reading
    fills = [colours(targets[row]) for row, *_ in cells]
    return [
        _bars(blanks, palette.PAGE, width=0.86, hoverinfo="skip"),
        _bars(
            [(row, column - 0.46, 0.92) for row, column, *_ in cells],
            fills,
            width=0.86,
            text=[_cell_text(text, letters) for *_, text, _ in cells],
            hovertext=[label(_effects(values), 120) for *_, values in cells],
            textfont={"color": [palette.text_on(fill) for fill in fills]},
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
        ),
    ]


def _weights(
    shown: list[tuple[Target, float]], bounds: list[tuple[float, float]] | None, colours: Colours
) -> list[Trace]:
    weights = [weight for _, weight in shown]
    notes = [f"{label(target, 90)}<br>{label(percent(weight))}" for target, weight in shown]
    bars = _bars(
        [(row, 0, weight) for row, weight in enumerate(weights)],
        [colours(target) for target, _ in shown],
        hovertext=notes,
        xaxis="x2",
    )
    if bounds is None:
        return [bars, _totals(weights, weights) | {"xaxis": "x2"}]
    lows, highs = zip(*bounds, strict=True)
    bars["hovertext"] = [
        f"{note} ({label(percent(low))} to {label(percent(high))})"
        for note, low, high in zip(notes, lows, highs, strict=True)
    ]
    bars["error_x"] = {
        "array": [high - weight for high, weight in zip(highs, weights, strict=True)],
        "arrayminus": [weight - low for low, weight in zip(lows, weights, strict=True)],
        "color": palette.INK,
        "thickness": 1.3,
        "width": 3,
    }
    return [bars, _totals(highs, weights) | {"xaxis": "x2"}]


def _bars(spans: list[tuple[int, float, float]], colour: str | list[str], **more: Any) -> Trace:
    """``spans`` holds the row, start and length of each bar."""
    return {
        "type": "bar",
        "orientation": "h",
        "y": [row for row, _, _ in spans],
        "base": [start for _, start, _ in spans],
        "x": [length for _, _, length in spans],
        "width": 0.64,
        "marker": {"color": colour, "line": {"color": "white", "width": 0.5}},
        "hoverinfo": "text",
        **more,
    }


def _totals(ends: Iterable[float], shares: list[float]) -> Trace:
    texts = [f" {label(percent(share))}" for share in shares]
    look = {"textposition": "middle right", "textfont": {"color": palette.INK}, "cliponaxis": False}
    return scatter(ends, range(len(texts)), "text", text=texts, **look)


def _share_axis(title: str, reach: float, **more: Any) -> dict[str, Any]:
    step = next(step for step in (0.001, 0.005, 0.02, 0.05, 0.1, 0.25, 0.5) if reach <= 5.2 * step)
    ticks = [step * place for place in range(6) if step * place <= 1]
    look = {"tickvals": ticks, "tickformat": ".1~%", "tickangle": 0, "fixedrange": True}
    return {"title": {"text": title}, "range": [0, reach], **look, **more}


def _row_axis(labels: Iterable[str], rows: int) -> Mapping[str, Any]:
    return category_axis(labels, range=[rows - 0.5, -0.5], **_NAMES)


def _row_height(rows: int) -> int:
    return 30 if rows <= 8 else 24 if rows <= 20 else 19


def sentence(text: str) -> Figure:
    note = {"text": text, **_NOTE}
    return figure([], height=90, xaxis=HIDDEN_AXIS, yaxis=HIDDEN_AXIS, annotations=[note])
