"""A study's curves: the mean of a metric, within a band from its 20% to its 80% quantile."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from causalprism.study.needed import RowsNeeded
from causalprism.study.result import StudyResult
from causalprism.study.summary import FAMILY_NAMES, METHOD_NAMES, METRIC_NAMES, sentence
from causalprism_widgets import palette
from causalprism_widgets.figures.style import Figure, Trace, figure, scatter

METHOD_COLOURS = {"likelihood": palette.SERIES[0], "lifting": palette.SERIES[4]}
_SYMBOLS = {"likelihood": "circle", "lifting": "diamond"}
_SHARES = ("recall", "precision", "misplaced_weight")
_FROM_ZERO = {"rangemode": "tozero"}
_MOST_TICKS = 7


def study_curve(
    result: StudyResult, curve: str = "nodes", metric: str = "recall", *, legend: bool = True
) -> Figure:
    """One curve of a study: "nodes" (the paper's Figure 1), "family" (Figure 2) or "rows"."""
    across, plan = "rows" if curve == "rows" else "nodes", result.plan
    traces = _traces(result.curve(curve, metric), across, names_families=curve == "family")
    axis = _rows_axis(plan.rows) if curve == "rows" else _nodes_axis(plan.nodes)
    scale = {"range": [-0.03, 1.04]} if metric in _SHARES else _FROM_ZERO
    return _figure(traces, axis, metric, scale, showlegend=legend)


def rows_curve(
    needed: RowsNeeded, metric: str = "misplaced_weight", *, legend: bool = True
) -> Figure:
    """A metric against rows for one problem, with each estimator's answer as an upright line."""
    question, summary = needed.question, needed.curve(metric)
    shapes = [
        _rule(METHOD_COLOURS[method], x0=rows, x1=rows, yref="paper", y0=0, y1=1)
        for method in question.methods
        if (rows := needed.rows(method))
    ]
    if metric == "misplaced_weight":
        level = question.tolerance
        goal = {"text": "goal", "textposition": "end", "yanchor": "bottom", "font": {"size": 11}}
        shapes.append(
            _rule(palette.MUTED, xref="paper", x0=0, x1=1, y0=level, y1=level, label=goal)
        )
    axis = _rows_axis(sorted(set(summary["rows"])) or question.sizes, most_ticks=4)
    return _figure(
        _traces(summary, "rows"), axis, metric, _FROM_ZERO, shapes=shapes, showlegend=legend
    )


def _traces(summary: pd.DataFrame, across: str, *, names_families: bool = False) -> list[Trace]:
    bands, lines = [], []
    for _, points in summary.groupby(["method", "family"]):
        method, family = points["method"].iloc[0], points["family"].iloc[0]
        colour, name = METHOD_COLOURS[method], sentence(METHOD_NAMES[method].removeprefix("the "))
        name += f", {FAMILY_NAMES[family]}" if names_families else ""
        is_dashed = family == "erdos-renyi"
        x, low, high = (points[column].tolist() for column in (across, "low", "high"))
        shade = {"fill": "toself", "fillcolor": colour, "opacity": 0.14, "line": {"width": 0}}
        bands.append(scatter(x + x[::-1], high + low[::-1], "lines", legendgroup=name, **shade))
        hover = [
            f"{name}<br>{p['nodes']} nodes, {p['rows']:,} rows<br>"
            f"mean {p['mean']:.3g} of {p['runs']:,}<br>20–80%: {p['low']:.3g} to {p['high']:.3g}"
            for p in points.to_dict("records")
        ]
        line = scatter(
            x,
            points["mean"].tolist(),
            "lines+markers",
            name=name,
            legendgroup=name,
            hovertext=hover,
            cliponaxis=False,
            line={"color": colour, "width": 2, "dash": "dot" if is_dashed else "solid"},
            marker={"size": 7, "symbol": _SYMBOLS[method] + ("-open" if is_dashed else "")},
        )
        lines.append(line)
    return bands + lines


def _figure(
    traces: list[Trace], xaxis: dict[str, Any], metric: str, scale: dict[str, Any], **layout: Any
) -> Figure:
    yaxis = {"title": {"text": sentence(METRIC_NAMES[metric])}, "fixedrange": True, **scale}
    legend = {"tracegroupgap": 0}
    return figure(traces, xaxis=xaxis, yaxis=yaxis, legend=legend, **layout)


def _nodes_axis(nodes: Iterable[int]) -> dict[str, Any]:
    ticks = list(nodes)
    room = 0.04 * (ticks[-1] - ticks[0]) or 1
    return _axis("Nodes", ticks, [ticks[0] - room, ticks[-1] + room], 2 * _MOST_TICKS)


def _rows_axis(rows: Iterable[int], most_ticks: int = _MOST_TICKS) -> dict[str, Any]:
    ticks = list(rows)
    least, most = math.log10(ticks[0]), math.log10(ticks[-1])
    room = 0.09 * (most - least) or 0.3  # for the last label, which is the widest
    span = [least - room / 2, most + room]
    return _axis("Rows", ticks, span, most_ticks) | {"type": "log"}


def _axis(title: str, ticks: list[int], span: list[float], most_ticks: int) -> dict[str, Any]:
    """Its range is fixed beforehand, so that it holds still while points arrive."""
    shown = ticks[:: math.ceil(len(ticks) / most_ticks)]
    return {
        "title": {"text": title},
        "range": span,
        "tickvals": shown,
        "ticktext": [f"{tick:,}" for tick in shown],
        "zeroline": False,
        "fixedrange": True,
    }


def _rule(colour: str, **place: Any) -> dict[str, Any]:
    return {"type": "line", "line": {"color": colour, "width": 1.2, "dash": "dash"}, **place}
