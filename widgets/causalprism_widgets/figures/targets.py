"""The targets of a disentangled mixture: what each does to each node, and its weight."""

import itertools
from collections.abc import Mapping

from causalprism.mixtures.result import Result
from causalprism.model.changes import Change, effect_on
from causalprism.model.graphs import topological_order
from causalprism.model.mixture import Target
from causalprism.phrases import listing
from causalprism_widgets import palette
from causalprism_widgets.figures.bars import (
    MOST_COLUMNS,
    MOST_ROWS,
    NAME_TICKS,
    percent,
    row_axis,
    row_bars,
    row_height,
    share_axis,
    totals,
)
from causalprism_widgets.figures.style import (
    Figure,
    Trace,
    category_axis,
    figure,
    label,
)
from causalprism_widgets.palette import Colours

# A small network is shown whole, since the nodes that nothing sets are part of the answer.
_WHOLE_NETWORK = 8
GLYPHS = {"raised": "▲", "lowered": "▼", "changed": "◆"}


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
        height=top + 46 + row_height(len(shown)) * len(shown),
        margin={"t": top, "b": 46},
        barmode="overlay",
        showlegend=False,
        xaxis=category_axis(
            heads,
            domain=[0, split - 0.02],
            range=[-0.5, len(heads) - 0.5],
            side="top",
            tickangle=-90 if is_upright else 0,
            **NAME_TICKS,
        ),
        xaxis2=share_axis(caption, reach * 1.28, domain=[split, 1], anchor="y"),
        yaxis=row_axis(ticks, len(shown)),
    )


def _columns(order: tuple[str, ...], shown: list[tuple[Target, float]]) -> list[str]:
    """The nodes that the heaviest targets set, or lead with, causes first."""
    if len(order) <= _WHOLE_NETWORK:
        return list(order)
    used = dict.fromkeys(n for t, _ in shown for n in (t if t.is_hard else list(t)[:1]))
    # A size needs a wider cell than a state does, so further soft changes get few columns.
    ranked = itertools.chain(*itertools.zip_longest(*(target for target, _ in shown)))
    further = [node for node in dict.fromkeys(ranked) if node and node not in used]
    kept = [*used, *further[: max(0, _WHOLE_NETWORK - len(used))]][:MOST_COLUMNS] or list(
        order[:_WHOLE_NETWORK]
    )
    return [node for node in order if node in kept]


def short_name(target: Target) -> str:
    """A long soft target is named by what leads, so that an axis cuts no number in half."""
    return str(target) if target.is_hard else target.brief()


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
        row_bars(blanks, palette.PAGE, width=0.86, hoverinfo="skip"),
        row_bars(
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
    bars = row_bars(
        [(row, 0, weight) for row, weight in enumerate(weights)],
        [colours(target) for target, _ in shown],
        hovertext=notes,
        xaxis="x2",
    )
    if bounds is None:
        return [bars, totals(weights, weights) | {"xaxis": "x2"}]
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
    return [bars, totals(highs, weights) | {"xaxis": "x2"}]
