"""The figures that only the lessons use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalprism.model.mixture import Mixture
from causalprism.teaching.line import SolutionLine
from causalprism.teaching.samples import Tally
from causalprism_widgets import numerals, palette
from causalprism_widgets.figures.style import Figure, category_axis, figure, label, scatter
from causalprism_widgets.palette import Colours

_REGION = "rgba(0, 158, 115, 0.11)"


def stacked(
    parts: pd.DataFrame,
    mixture: Mixture,
    colours: Colours | None,
    *,
    goal: "pd.Series[float] | None" = None,
    top: float | None = None,
) -> Figure:
    """A bar for each setting, built of what each target adds. ``parts`` is from ``contributions``.

    Each bar carries its total or, if there is a ``goal`` to reach, a mark at that height. Without
    ``colours`` the parts are not told apart.
    """
    places = list(range(len(parts)))
    totals = parts.sum(axis=1)
    layers = [("the mixture gives", totals, palette.tinted(palette.ACCENT, 0.45))]
    if colours:
        layers = [(f"{label(t)} adds", parts[str(t)], colours(t)) for t in mixture.targets]
    traces = [
        {
            "type": "bar",
            "x": places,
            "y": heights.tolist(),
            "width": 0.62,
            "marker": {"color": colour, "line": {"color": "white", "width": 1}},
            "hovertext": [f"{words} {numerals.plain(height)}" for height in heights],
            "hoverinfo": "text",
        }
        for words, heights, colour in layers
    ]
    marked = totals if goal is None else goal
    if goal is not None:
        x = [edge for place in places for edge in (place - 0.42, place + 0.42, None)]
        y = [height for value in goal for height in (value, value, None)]
        traces.append(scatter(x, y, "lines", line={"color": palette.INK, "width": 2.5}))
    numbers = [
        {
            "x": place,
            "y": value,
            "text": numerals.plain(round(value, 4)),
            "font": {"color": palette.INK, "size": 13 if len(parts) <= 8 else 11},
            "bgcolor": "white",
            "borderpad": 0,
            "showarrow": False,
            "yanchor": "bottom",
            "yshift": 2,
        }
        for place, value in enumerate(marked)
    ]
    settings = parts.index.to_frame()
    ticks = (
        "<br>".join(label(f"{name}={state}") for name, state in row.items())
        for _, row in settings.iterrows()
    )
    return figure(
        traces,
        annotations=numbers,
        barmode="stack",
        showlegend=False,
        xaxis=category_axis(ticks, fixedrange=True, tickangle=0, range=[-0.5, len(parts) - 0.5]),
        yaxis={
            "title": {"text": "probability"},
            "range": [0, 1.12 * max(top or 0, totals.max(), marked.max())],
            "fixedrange": True,
        },
    )


def line_of_solutions(line: SolutionLine, along: float) -> Figure:
    """The plane of x, with the reader's point on the line."""
    entry = float(line.corner.sum())

    def stretch(start: float, end: float, **look: Any) -> dict[str, Any]:
        x, y = np.array([line.at(start), line.at(end)]).T.tolist()
        return scatter(x, y, "lines", line={"color": palette.ACCENT, **look})

    def point(at: Any, **marker: Any) -> dict[str, Any]:
        return scatter([float(at[0])], [float(at[1])], "markers", marker=marker)

    note = {"text": ["weights that can exist"], "textfont": {"color": palette.GOOD}}
    traces = [
        scatter([0, 1, 0], [0, 0, 1], "none", fill="toself", fillcolor=_REGION),
        scatter([0.03], [1.03], "text", textposition="top right", **note),
        stretch(-3, 4, width=1.5, dash="dot"),
        stretch(entry, 1, width=3),
        point(line.corner, size=20, color="white", line={"color": palette.SERIES[2], "width": 2.5}),
        point(line.at(along), size=12, color=palette.INK),
    ]
    span = [min(-0.62, float(line.at(along).min()) - 0.1), 1.2]
    x_axis, y_axis = (
        {"range": span, "title": {"text": f"x<sub>{code}</sub>", "font": {"size": 14}}}
        | {"fixedrange": True, "dtick": 0.5}
        for code in (0, 1)
    )
    return figure(traces, xaxis=x_axis, yaxis=y_axis)


def errors_against(stops: Sequence[str], tallies: Sequence[Tally], chosen: int) -> Figure:
    """False and missed targets at each ε."""
    places = list(range(len(stops)))
    lines = {
        "false targets": ([one.false for one in tallies], palette.SERIES[4], "diamond"),
        "true targets missed": ([one.missed for one in tallies], palette.SERIES[0], "circle"),
    }
    traces = [
        scatter(
            places,
            counts,
            "lines+markers",
            name=name,
            hovertext=[f"{name}: {count}" for count in counts],
            line={"color": colour},
            marker={"symbol": symbol, "size": 8},
            cliponaxis=False,
        )
        for name, (counts, colour, symbol) in lines.items()
    ]
    band = {"type": "rect", "x0": chosen - 0.4, "x1": chosen + 0.4, "yref": "paper", "y0": 0}
    shade = {"y1": 1, "fillcolor": palette.ACCENT, "opacity": 0.12, "line": {"width": 0}}
    return figure(
        traces,
        shapes=[band | shade],
        xaxis=category_axis(
            stops, title={"text": "ε"}, fixedrange=True, range=[-0.5, len(stops) - 0.5]
        ),
        yaxis={"title": {"text": "targets"}, "rangemode": "tozero", "fixedrange": True},
    )


def rows_by_stage(systems: pd.DataFrame, rows: int, most_nodes: int) -> Figure:
    """A dot for each system of ``rows_read``, on a log scale with a shelf for 0."""
    shelf = -0.6
    spread = np.random.default_rng(0).uniform(-0.28, 0.28, len(systems))
    counts = systems["rows"].to_numpy()
    marker = {
        "color": np.where(counts > 0, palette.ACCENT, palette.SERIES[4]).tolist(),
        "size": 7,
        "opacity": 0.55,
    }
    dots = scatter(
        (systems["stage"] + spread * (systems["stage"] > 1)).tolist(),
        np.where(counts > 0, np.log10(np.maximum(counts, 1)), shelf).tolist(),
        "markers",
        marker=marker,
        hovertext=[f"{count:,} of {rows:,} rows" for count in counts.tolist()],
    )
    powers = range(len(str(rows)))
    return figure(
        [dots],
        xaxis={
            "title": {"text": "nodes added so far"},
            "range": [0.5, most_nodes + 0.5],
            "dtick": 1,
            "showgrid": False,
            "fixedrange": True,
        },
        yaxis={
            "title": {"text": "rows on the setting"},
            "range": [shelf - 0.3, np.log10(rows) + 0.3],
            "tickvals": [shelf, *powers],
            "ticktext": ["none", *(f"{10**power:,}" for power in powers)],
            "zeroline": False,
            "fixedrange": True,
        },
    )
