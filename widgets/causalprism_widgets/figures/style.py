"""What all figures share: the look, and labels that stay text."""

import html
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import plotly.graph_objects as go

from causalprism_widgets import palette

Figure: TypeAlias = Any
"""A ``plotly.graph_objects.Figure``, which has no type annotations."""
Trace = dict[str, Any]

_AXIS = {
    "gridcolor": palette.LINE,
    "linecolor": palette.LINE,
    "zerolinecolor": palette.NO_INTERVENTION,
    "automargin": True,
    "title": {"standoff": 6, "font": {"size": 12}},
    "ticklabelstandoff": 4,
}
_TEMPLATE = {
    "layout": {
        "font": {"family": palette.FONT, "size": 12, "color": palette.MUTED},
        "colorway": palette.SERIES,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "hoverlabel": {"bgcolor": "white", "font": {"color": palette.INK}, "align": "left"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemwidth": 30},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
HIDDEN_AXIS = {"visible": False, "fixedrange": True}
WIDE_LEGEND = {
    "xref": "container",
    "x": 1,
    "xanchor": "right",
    "yref": "container",
    "yanchor": "top",
}
"""It may take the width of the whole figure, where long labels leave the axes little."""


def figure(traces: Iterable[Trace], **layout: Any) -> Figure:
    """A figure in the house style, from plain dicts in plotly.js's own nested spelling."""
    # Validation would take longer than solving and drawing together.
    spec = {"data": list(traces), "layout": {"template": _TEMPLATE, **layout}}
    return go.Figure(spec, _validate=False)


def label(text: object, longest: int = 200) -> str:
    """A user's text, cut to length, which plotly will not read as HTML, LaTeX or a template."""
    words = str(text)
    words = words if len(words) <= longest else f"{words[: longest - 1]}…"
    return html.escape(words, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def scatter(x: Iterable[Any], y: Iterable[Any], mode: str, **more: Any) -> Trace:
    """A trace that is out of the legend and silent on hover, unless it has a name or hover text."""
    return {
        "type": "scatter",
        "x": list(x),
        "y": list(y),
        "mode": mode,
        "showlegend": "name" in more,
        "hoverinfo": "text" if "hovertext" in more else "skip",
        **more,
    }


def category_axis(labels: Iterable[str], **more: Any) -> Mapping[str, Any]:
    """An axis whose places 0, 1, … carry ``labels``, which need not be distinct."""
    ticks = list(labels)
    places = list(range(len(ticks)))
    return {"tickvals": places, "ticktext": ticks, "showgrid": False, "zeroline": False, **more}
