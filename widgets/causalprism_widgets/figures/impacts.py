"""Impacts with their intervals, and the averages and overlaps that they come from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalprism.impact.paper.equations import Equations
from causalprism.impact.result import Impacts
from causalprism.teaching.story import Story
from causalprism.timeseries.candidates import Cause
from causalprism_widgets import palette
from causalprism_widgets.figures.style import Figure, category_axis, figure, label, scatter

_TRUE = {"symbol": "line-ns", "size": 15, "line": {"color": palette.INK, "width": 2}}
_BEFORE = {"symbol": "x-thin", "size": 7, "line": {"color": palette.MUTED, "width": 1.5}}
_GREYS = [[0, palette.LINE], [0.5, "white"], [1, palette.LINE]]
_LEGEND = {"x": 1, "xanchor": "right", "itemclick": False, "itemdoubleclick": False}


def event_colours(causes: Sequence[Cause]) -> dict[str, str]:
    """Each event's colour, wherever it is shown."""
    events = dict.fromkeys(cause.event for cause in causes)
    return {event: palette.series(place) for place, event in enumerate(events)}


def event_label(cause: Cause) -> str:
    """A long name is cut short before the state, which may be all that tells two events apart."""
    state = cause.event.removeprefix(cause.variable)
    name = label(cause.variable, max(12, 21 - len(state)))
    return name + label(state, max(9, 21 - len(cause.variable)))


def clearest(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """All the rows of a result or, if there are too many, the smallest p-values in order."""
    return rows if len(rows) <= most else rows.sort_values("p_value", kind="stable").head(most)


def forest(
    found: Impacts,
    effect: str,
    *,
    story: Story | None = None,
    apparent: Mapping[Cause, float] | None = None,
    causes: Sequence[Cause] | None = None,
    most: int = 12,
    subjects: bool = False,
) -> Figure:
    """The impacts on one effect with their 95% intervals. A significant one is filled.

    It shows ``causes``, or else the ``most`` clearest. ``story`` adds the true impacts, and
    ``apparent`` those that each cause would have if it were the only one. ``subjects`` adds a dot
    for each subject.
    """
    rows, colours = found.impacts_on(effect), event_colours(found.causes)
    rows = clearest(rows, most) if causes is None else rows.loc[[*map(found.causes.index, causes)]]
    shown = [found.causes[place] for place in rows.index]
    places, inks = range(len(shown)), [colours[cause.event] for cause in shown]
    traces = [
        scatter([low, high], [place] * 2, "lines", line={"color": ink, "width": 2.5})
        for place, low, high, ink in zip(places, rows["low"], rows["high"], inks, strict=True)
    ]
    if subjects:
        own = found.by_subject()
        own = own[own["effect"] == rows["effect"].iloc[0]]
        names = own["subject"].to_numpy()[:: len(found.causes)]
        sizes = own["alpha"].to_numpy().reshape(len(names), -1)[:, rows.index]
        heights = np.linspace(0.15, 0.35, len(names))[:, None] + places
        dot = {"size": 5, "color": inks * len(names), "opacity": 0.45}
        texts = [label(name) for name in names for _ in places]
        traces.append(
            scatter(
                sizes.ravel().tolist(),
                heights.ravel().tolist(),
                "markers",
                hovertext=texts,
                marker=dot,
            )
        )
    if apparent:
        before = [apparent.get(cause) for cause in shown]
        traces.append(scatter(before, places, "markers", name="apparent", marker=_BEFORE))
    if story:
        true = [story.true_impact(c.variable, effect, c.window) for c in shown]
        traces.append(scatter(true, places, "markers", name="true", marker=_TRUE))
    notes = [
        f"{label(cause)}<br>{row['alpha']:.4g} ({row['low']:.4g} to {row['high']:.4g})"
        f"<br>q = {row['q_value']:.2g}"
        for cause, row in zip(shown, rows.to_dict("records"), strict=True)
    ]
    fills = np.where(rows["significant"], inks, "white").tolist()
    marker = {"size": 8, "color": fills, "line": {"color": inks, "width": 2}}
    traces.append(scatter(rows["alpha"], places, "markers", hovertext=notes, marker=marker))
    if not apparent and (rows["alpha"].notna() & ~rows["significant"]).any():
        key = {"size": 8, "color": "white", "line": {"color": palette.MUTED, "width": 2}}
        traces.append(scatter([None], [None], "markers", name="not significant", marker=key))
    traces.append(scatter([0], [0], "markers", opacity=0))  # keeps 0 in view, with a margin
    missing = {"xref": "paper", "x": 1, "text": "no estimate", "showarrow": False}
    return figure(
        traces,
        annotations=[
            {**missing, "y": int(place)} for place in np.flatnonzero(rows["alpha"].isna())
        ],
        xaxis={
            "title": {"text": f"impact on {label(effect, 18)}"},
            "tickangle": 0,
            "fixedrange": True,
        },
        yaxis=_cause_axis(shown),
        legend=_LEGEND,
        showlegend=True,
    )


def averages(
    equations: Equations,
    places: Sequence[int] | None = None,
    colours: Mapping[str, str] | None = None,
    *,
    alone: bool = False,
) -> Figure:
    """The effect's mean while each cause at ``places`` holds, against its mean at all times.

    ``alone`` takes the other causes away from both, by Corollary A.1.
    """
    at = list(range(len(equations.causes)) if places is None else places)
    shown, colours = [equations.causes[c] for c in at], colours or event_colours(equations.causes)
    seen = equations.conditional_means[at]
    means, base = (equations.alone[at], equations.baseline) if alone else (seen, equations.mean)
    rows = list(range(len(at)))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": (means - base).tolist(),
        "y": rows,
        "base": base,
        "width": 0.55,
        "marker": {"color": [colours[cause.event] for cause in shown]},
        "hovertext": [f"{label(c)}<br>{mean:.5g}" for c, mean in zip(shown, means, strict=True)],
        "hoverinfo": "text",
        "showlegend": False,
    }
    name, line = "no cause" if alone else "at all times", {"color": palette.INK, "width": 1.5}
    traces = [bars, scatter([base] * 2, [-0.5, len(at) - 0.5], "lines", name=name, line=line)]
    if alone:
        traces.append(scatter(seen, rows, "markers", name="as seen", marker=_BEFORE))
    title = {"text": f"mean of {label(equations.effect, 18)}"}
    xaxis = {"title": title, "zeroline": False, "fixedrange": True, "tickangle": 0}
    return figure(traces, xaxis=xaxis, yaxis=_cause_axis(shown), legend=_LEGEND, showlegend=True)


def overlaps(
    equations: Equations, places: Sequence[int] | None = None, *, faded: Sequence[int] = ()
) -> Figure:
    """A in colour, for the causes at ``places``. Rows and columns in ``faded`` are grey."""
    at = np.arange(len(equations.causes)) if places is None else np.array(places)
    cells, is_faded = equations.matrix[np.ix_(at, at)].round(3), np.isin(at, faded)
    gap = 2 if len(at) <= 20 else 0
    heat = {
        "type": "heatmap",
        "z": np.where(is_faded | is_faded[:, None], np.nan, cells).tolist(),
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, palette.SERIES[4]], [0.5, palette.PAGE], [1, palette.ACCENT]],
        "colorbar": {"thickness": 8, "outlinewidth": 0, "tickvals": [-1, 0, 1], "xpad": 4},
        "xgap": gap,
        "ygap": gap,
        "hovertemplate": "%{z}<extra></extra>",
        "hoverongaps": False,
    }
    every = max(1, len(at) // 8)
    axis = {
        "tickvals": list(range(0, len(at), every)),
        "ticktext": [str(place + 1) for place in at[::every]],
        **dict.fromkeys(["showgrid", "zeroline", "showline"], False),
        "fixedrange": True,
        "ticks": "",
        "tickangle": 0,
    }
    pale = heat | {
        "z": cells.tolist(),
        "colorscale": _GREYS,
        "showscale": False,
        "hoverinfo": "skip",
    }
    traces = [pale, heat] if faded else [heat]
    return figure(traces, xaxis={**axis, "side": "top"}, yaxis={**axis, "autorange": "reversed"})


def _cause_axis(causes: Sequence[Cause]) -> Mapping[str, Any]:
    ticks = (f"{event_label(cause)}, {cause.lags}" for cause in causes)
    reach = [len(causes) - 0.5, -0.5]
    return category_axis(ticks, range=reach, fixedrange=True, tickfont={"size": 11})
