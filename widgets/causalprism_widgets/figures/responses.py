"""The response of an effect to each event, lag by lag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalprism.arrays import Floats
from causalprism.impact.result import Impacts
from causalprism.teaching.story import Story
from causalprism_widgets import palette
from causalprism_widgets.figures.impacts import event_colours
from causalprism_widgets.figures.style import Figure, Trace, figure, label, scatter

MOST_CURVES = 6
_ACROSS = 3
_MOST_MARKED = 16
_UNITS = (("days", "1D"), ("hours", "1h"), ("minutes", "1min"), ("seconds", "1s"))
_PAPER = {"color": palette.MUTED, "width": 2, "dash": "dot"}
_TRUE = {"color": palette.INK, "width": 1.2}


def _clearest_events(found: Impacts, effect: str) -> list[int]:
    """The places of the events whose impacts on ``effect`` are clearest, in their own order."""
    p_values = found.impacts_on(effect)["p_value"].fillna(2).to_numpy()
    least = p_values.reshape(-1, len(found.design.windows)).min(axis=1)
    return sorted(np.argsort(least, kind="stable")[:MOST_CURVES].tolist())


def responses(
    found: Impacts,
    effect: str,
    *,
    story: Story | None = None,
    paper: Floats | None = None,
) -> Figure:
    """A panel for each of the clearest events, with the response and its 95% band.

    ``paper`` takes ``found.paper_alpha`` and adds those impacts, and ``story`` adds the true ones.
    """
    events = _clearest_events(found, effect)
    windows, colours = found.design.windows, event_colours(found.causes)
    rows = found.impacts_on(effect)
    curves = found.responses(rows["effect"][0]).groupby(["cause", "state"], sort=False)
    unit, size = _lag_unit(found)
    across = min(_ACROSS, len(events)) if len(events) != 4 else 2
    down = -(-len(events) // across)
    # Events that are counted share a scale. Amounts each have their own unit.
    counted = [v.name for v in found.design.variables if v.kind == "states"]
    shared = None
    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": []}
    for panel, event in enumerate(events):
        first = event * len(windows)
        cause, number = found.causes[first], str(panel + 1) if panel else ""
        curve = curves.get_group((cause.variable, cause.state))
        own = _curve(curve, curve["lag"].to_numpy() * size, colours[cause.event])
        if story:
            true = story.true_response(cause.variable, effect)
            steps = [(lag, lag, height) for lag, height in enumerate(true) if lag]
            own.insert(1, _steps(steps, size, "true", _TRUE, is_joined=True))
        if paper is not None:
            heights = paper[first : first + len(windows), found.effects.index(rows["effect"][0])]
            steps = [(*window, height) for window, height in zip(windows, heights, strict=True)]
            own.append(_steps(steps, size, "the paper's method", _PAPER, is_joined=False))
        for trace in own:
            is_keyed = trace["showlegend"] and not panel
            traces.append(
                trace | {"xaxis": f"x{number}", "yaxis": f"y{number}", "showlegend": is_keyed}
            )

        is_last_row = panel + across >= len(events)
        title = {"text": f"{unit} after" if is_last_row else ""}
        layout[f"xaxis{number}"] = {"fixedrange": True, "showgrid": False, "zeroline": False}
        layout[f"xaxis{number}"] |= {"title": title, "tickangle": 0} | _whole_ticks(curve, size)
        layout[f"yaxis{number}"] = {"fixedrange": True, "rangemode": "tozero", "nticks": 6}
        if cause.variable in counted:
            shared = shared or f"y{number}"
            layout[f"yaxis{number}"] |= {"matches": shared} if shared != f"y{number}" else {}
        text = label(cause.event, 28) + " (no estimate)" * bool(curve["alpha"].isna().all())
        layout["annotations"].append(_heading(text, number))
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.16, "ygap": 0.34}
    legend = {"y": 0, "yref": "container", "yanchor": "bottom", "x": 0, "xanchor": "left"}
    return figure(
        traces,
        grid=grid,
        margin={"t": 22, "l": 8, "r": 8, "b": 8},
        legend=legend | {"itemclick": False, "itemdoubleclick": False},
        showlegend=bool(story) or paper is not None,
        **layout,
    )


def _curve(curve: pd.DataFrame, x: Floats, colour: str) -> list[Trace]:
    known = curve["low"].notna().to_numpy()
    outline = [*curve["high"][known], *curve["low"][known][::-1]]
    band = {"fill": "toself", "fillcolor": colour, "opacity": 0.2, "line": {"width": 0}}
    notes = [
        f"{alpha:.4g} ({low:.4g} to {high:.4g})"
        for alpha, low, high in curve[["alpha", "low", "high"]].to_numpy()
    ]
    line = {"line": {"color": colour, "width": 2.5}, "marker": {"size": 6, "color": colour}}
    mode = "lines+markers" if len(x) <= _MOST_MARKED else "lines"
    if len(x) == 1:  # one lag has no band to fill
        band = {"line": {"color": colour, "width": 8}, "opacity": 0.3}
    return [
        scatter([*x[known], *x[known][::-1]], outline, "lines", **band),
        scatter(x, curve["alpha"], mode, hovertext=notes, **line),
    ]


def _steps(
    steps: Sequence[tuple[int, int, float]],
    size: float,
    name: str,
    line: dict[str, Any],
    *,
    is_joined: bool,
) -> Trace:
    """A level stretch over each span of lags."""
    points: list[tuple[float | None, float | None]] = []
    for start, end, height in steps:
        points += [((start - 0.5) * size, float(height)), ((end + 0.5) * size, float(height))]
        points += [] if is_joined else [(None, None)]
    return scatter([x for x, _ in points], [y for _, y in points], "lines", name=name, line=line)


def _lag_unit(found: Impacts) -> tuple[str, float]:
    """The largest unit of which the windows span several, and how many of it a step is."""
    step, reach = found.design.timeline.step, max(window.end for window in found.design.windows)
    if step is None:
        return "steps", 1
    sizes = ((name, step / pd.Timedelta(length)) for name, length in _UNITS)
    fitting = ((name, size) for name, size in sizes if size * reach >= 3 or size >= 1)
    return next(fitting, ("steps", 1))


def _whole_ticks(curve: pd.DataFrame, size: float) -> dict[str, Any]:
    """About four ticks, none of which falls between two lags."""
    first, last = curve["lag"].min(), curve["lag"].max()
    every = -(-last // 4) or 1
    return {"tickvals": (np.arange(first and every, last + 1, every) * size).round(2).tolist()}


def _heading(text: str, number: str) -> dict[str, Any]:
    return {
        "text": f"<b>{text}</b>",
        "xref": f"x{number} domain",
        "yref": f"y{number} domain",
        "x": 0,
        "y": 1,
        "xanchor": "left",
        "yanchor": "bottom",
        "showarrow": False,
        "font": {"color": palette.INK},
    }
