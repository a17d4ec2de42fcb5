"""A Sankey diagram of weight flowing from "no intervention" into the targets.

It is drawn with filled lines: plotly's own Sankey trace animates each change, and reorders bars.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from causalprism.mixtures.lifting.steps import Flow
from causalprism.model.mixture import Target
from causalprism_widgets import numerals, palette
from causalprism_widgets.figures.style import HIDDEN_AXIS, Figure, figure, label, scatter
from causalprism_widgets.palette import Colours

_MOST_COLUMNS = 4
_GAPS = 0.2
_BAR = 0.022
_LEAST_LABELLED = 0.1
_LETTERS_ACROSS = 28
_ALONG = np.linspace(0, 1, 13)
_EASE = (1 - np.cos(np.pi * _ALONG)) / 2

Outline = list[tuple[float | None, float | None]]


class _Column(NamedTuple):
    node: str
    flows: Sequence[Flow]
    lifted: list[str]


def sankey(stages: Mapping[str, Sequence[Flow]], colours: Colours | None = None) -> Figure:
    """``stages`` is ``Walkthrough.flows``. Nodes at which no weight moved are left out."""
    columns = _shown(stages)
    colours = colours or Colours.of_targets(flow.target for flow in columns[-1].flows)
    shapes: dict[tuple[str, float], Outline] = defaultdict(list)
    marks: list[tuple[float, float, str, str, str]] = []
    tops: dict[Target, float] = {}
    width = _BAR * max(len(columns) - 1, 1)
    for x, (node, flows, lifted) in enumerate(columns):
        ordered = sorted(flows, key=lambda flow: tops.get(flow.source, 0))
        gap = min(0.07, _GAPS / max(len(flows) - 1, 1))
        top, new_tops = (_GAPS - gap * (len(flows) - 1)) / 2, {}
        for source, target, weight in ordered:
            colour = colours.on_the_way(target, lifted)
            shapes[colour, 1.0] += _band(x - width, x + width, top, top, weight)
            if x:
                start = tops.get(source, top)
                shapes[colour, 0.35] += _band(x - 1 + width, x - width, start, top, weight)
                tops[source] = start + weight
            middle, note = top + weight / 2, f"{label(target)}: {numerals.plain(weight)}"
            is_legible = weight + gap >= _LEAST_LABELLED
            new = _new_value(node, target, len(columns)) if len(source) < len(target) else ""
            marks.append((x - width, middle, new if x and is_legible else "", "middle left", note))
            if x == len(columns) - 1 and is_legible:
                text = numerals.plain(weight, 3) if stages else str(target)
                marks.append((x + width, middle, text, "middle right", note))
            new_tops[target], top = top, top + weight + gap
        tops = new_tops
    traces = []
    for fill, outline in sorted(shapes.items(), key=lambda item: item[0][1]):
        across, down = zip(*outline, strict=True)
        traces.append(scatter(across, down, "none", fill="toself", fillcolor=palette.faded(*fill)))
    # The nodes are named by marks too, since an axis would take a quarter of the time to draw.
    marks += [
        (x, 1 + _GAPS, label(node, 8), "bottom center", label(node))
        for x, (node, _, _) in enumerate(columns)
    ]
    xs, ys, texts, sides, notes = zip(*marks, strict=True)
    are_names = [side == "bottom center" for side in sides]
    font = {
        "color": [palette.MUTED if is_name else palette.INK for is_name in are_names],
        "size": [10 if is_name and len(columns) > 4 else 12 for is_name in are_names],
    }
    unseen = {"size": 6, "opacity": 0}
    words = {"text": texts, "textposition": sides, "textfont": font, "cliponaxis": False}
    traces.append(scatter(xs, ys, "markers+text", marker=unseen, hovertext=notes, **words))
    return figure(
        traces,
        xaxis={**HIDDEN_AXIS, "range": [-2 * width, max(len(columns) - 1, 1) + 2 * width]},
        yaxis={**HIDDEN_AXIS, "range": [1 + _GAPS, 0]},
        margin={"l": 20, "r": 40, "t": 4, "b": 20, "autoexpand": False},
        showlegend=False,
    )


def _shown(stages: Mapping[str, Sequence[Flow]]) -> list[_Column]:
    """The start, the stages at which weight moved, and the newest. Only the last few are kept."""
    names = list(stages)
    columns = [_Column("start", [Flow(Target(), Target(), 1.0)], [])]
    for number, (node, flows) in enumerate(stages.items(), start=1):
        if number == len(names) or any(len(flow.source) < len(flow.target) for flow in flows):
            columns.append(_Column(node, flows, names[:number]))
    return columns[-_MOST_COLUMNS - 1 :]


def _new_value(node: str, target: Target, columns: int) -> str:
    """``node=value``, or where that would not fit ``=value``, as the axis names the node."""
    room = _LETTERS_ACROSS // max(columns - 1, 1)
    whole = f"{node}={target[node]}"
    return label(whole if len(whole) <= room else f"={target[node]}", room)


def _band(left: float, right: float, start: float, end: float, height: float) -> Outline:
    along, ease = (_ALONG, _EASE) if start != end else (_ALONG[[0, -1]], _EASE[[0, -1]])
    x, y = left + (right - left) * along, start + (end - start) * ease
    outline = np.column_stack([np.append(x, x[::-1]), np.append(y, y[::-1] + height)]).round(4)
    return [*map(tuple, outline.tolist()), (None, None)]
