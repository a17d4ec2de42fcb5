"""Lemma 4.1 as a picture: the line of solutions meets the edge of the non-negative region."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from causalprism.arrays import Floats
from causalprism.mixtures.lifting.derivations import Derivations
from causalprism.mixtures.lifting.steps import Lift
from causalprism_widgets import numerals, palette
from causalprism_widgets.figures.style import (
    HIDDEN_AXIS,
    WIDE_LEGEND,
    Figure,
    Trace,
    figure,
    label,
    scatter,
)

_REGION = "rgba(0, 158, 115, 0.11)"
_LINE = {"color": palette.ACCENT, "width": 2.5}
_SOLUTION = {"size": 12, "color": palette.ACCENT, "line": {"color": "white", "width": 2}}
_CANDIDATE = {"size": 9, "symbol": "diamond-open", "color": palette.SERIES[4], "line": {"width": 2}}
_TILT = math.radians(20)

Projection = Callable[[Floats], Floats]


def lemma(lift: Lift, *, turn: float = 30, legend: bool = True) -> Figure:
    """A plane for two states, 3-D for three, and each coordinate along the line for more.

    The 3-D view is turned by ``turn`` degrees. It is projected here, so it needs no WebGL.
    ``legend=False`` is for a page with its own key to the line and the points.
    """
    states = len(lift.x)
    if states == 2:
        return _plane(lift, legend)
    return _space(lift, math.radians(turn), legend) if states == 3 else _coordinates(lift)


def _unknown(lift: Lift, code: int) -> str:
    return f"x<sub>{label(lift.stage.node.states[code], 12)}</sub>"


def _reach(lift: Lift) -> float:
    return float(max(lift.weight, lift.x.max()))


def _line(lift: Lift, back: float, forth: float) -> Floats:
    """Two points of the line, before it enters the region and where it leaves the picture."""
    direction = lift.scaled_a / lift.scaled_a.max()
    reach, corner = _reach(lift), lift.corner
    room = np.min((forth * reach - corner[direction > 0]) / direction[direction > 0])
    return np.asarray(corner + np.outer([-back * reach, max(room, reach / 10)], direction))


def _line_and_points(lift: Lift, project: Projection, forth: float) -> list[Trace]:
    def at(points: Floats, mode: str, **more: object) -> Trace:
        x, y = project(points).T.tolist()
        return scatter(x, y, mode, **more)

    traces = [
        at(_line(lift, 0.6, 0), "lines", line={**_LINE, "dash": "dot", "width": 1.5}),
        at(_line(lift, 0, forth), "lines", line=_LINE, name="all solutions"),
    ]
    if (candidates := lift.split.candidates) is not None:
        notes = [
            f"{_unknown(lift, code)} = 0: residual {numerals.plain(residual, 2)}"
            for code, residual in enumerate(Derivations(lift).residuals)
        ]
        traces.append(
            at(candidates, "markers", marker=_CANDIDATE, hovertext=notes, name="candidates")
        )
    point = ", ".join(numerals.plain(value, 3) for value in lift.x)
    answer = {"marker": _SOLUTION, "hovertext": [f"x = ({point})"], "name": "x"}
    return [*traces, at(lift.x[None], "markers", **answer)]


def _plane(lift: Lift, legend: bool) -> Figure:
    low, high = -0.37 * _reach(lift), 1.3 * _reach(lift)
    region = scatter(
        [0, high, high, 0], [0, 0, high, high], "none", fill="toself", fillcolor=_REGION
    )
    x_axis, y_axis = (
        {
            "range": [low, high],
            "title": {"text": _unknown(lift, code), "font": {"size": 14}},
            "fixedrange": True,
            "automargin": False,
            "nticks": 5,
            "tickformat": ".3~g",
        }
        for code in (0, 1)
    )
    return figure(
        [region, *_line_and_points(lift, lambda points: points, 1.3)],
        xaxis=x_axis,
        yaxis=y_axis,
        legend=WIDE_LEGEND,
        showlegend=legend,
        margin={"l": 54, "r": 8, "t": 4, "b": 40, "autoexpand": legend},
    )


def _space(lift: Lift, turn: float, legend: bool) -> Figure:
    right = [-math.sin(turn), math.cos(turn), 0]
    up = [-math.cos(turn) * math.sin(_TILT), -math.sin(turn) * math.sin(_TILT), math.cos(_TILT)]
    camera = np.array([right, up]).T / _reach(lift)

    def project(points: Floats) -> Floats:
        return np.asarray(points @ camera)

    axes, origin = np.eye(3) * 1.15 * _reach(lift), np.zeros(3)
    traces = []
    for one, other in itertools.combinations(axes, 2):
        x, y = project(np.array([origin, one, one + other, other])).T.tolist()
        traces.append(scatter(x, y, "none", fill="toself", fillcolor=_REGION))
    x, y = project(np.array([origin, axes[0], origin, axes[1], origin, axes[2]]) * 1.08).T.tolist()
    traces.append(scatter(x, y, "lines", line={"color": palette.MUTED, "width": 1}))
    x, y = project(axes * 1.27).T.tolist()
    traces.append(scatter(x, y, "text", text=[_unknown(lift, code) for code in range(3)]))
    # Lines down to the floor show how deep in the picture the ends of the line lie.
    ends = _line(lift, 0, 1.15)
    x, y = project(
        np.array([ends[0], ends[0] * [1, 1, 0], ends[1] * [1, 1, 0], ends[1]])
    ).T.tolist()
    traces.append(scatter(x, y, "lines", line={"color": palette.MUTED, "width": 1, "dash": "dot"}))
    return figure(
        [*traces, *_line_and_points(lift, project, 1.15)],
        xaxis={**HIDDEN_AXIS, "range": [-1.55, 1.55]},
        yaxis={**HIDDEN_AXIS, "range": [-0.8, 1.55]},
        legend=WIDE_LEGEND,
        showlegend=legend,
        margin={"l": 4, "r": 4, "t": 4, "b": 4, "autoexpand": legend},
    )


def _coordinates(lift: Lift) -> Figure:
    ends = _line(lift, 0.6, 1.6)
    back, forth = np.abs(ends - lift.corner).max(axis=1).tolist()
    top = float(ends.max()) * 1.05
    traces = [
        scatter([0, forth, forth, 0], [0, 0, top, top], "none", fill="toself", fillcolor=_REGION)
    ]
    for code, heights in enumerate(ends.T.tolist()):
        line = {"color": palette.series(code), "width": 3 if code == lift.split.zero else 1.5}
        name = {"name": _unknown(lift, code)} if len(lift.x) <= 6 else {}
        traces.append(scatter([-back, forth], heights, "lines", line=line, **name))
    notes = [f"{_unknown(lift, code)} = {x:.3g}" for code, x in enumerate(lift.x)]
    marker = {**_SOLUTION, "size": 9}
    traces.append(
        scatter([0] * len(notes), lift.x.tolist(), "markers", marker=marker, hovertext=notes)
    )
    return figure(
        traces,
        xaxis={"title": {"text": "along the line"}, "showticklabels": False, "fixedrange": True},
        yaxis={"fixedrange": True, "nticks": 5},
    )
