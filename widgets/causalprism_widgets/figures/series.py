"""An effect over time, above the windows that its causes open."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalprism.arrays import Booleans, Floats, Integers
from causalprism.impact.result import Impacts
from causalprism.timeseries.candidates import Cause
from causalprism_widgets import palette
from causalprism_widgets.figures.impacts import event_colours, event_label
from causalprism_widgets.figures.style import Figure, Trace, category_axis, figure, label, scatter

_BUCKETS = 400
"""A longer stretch keeps the highest and the lowest value in each of this many buckets."""
_MOST_CAUSES = 6
_DENSE = 0.2
"""The marks of an event that is more frequent than this would hide its windows."""


def series_with_windows(
    found: Impacts,
    effect: str,
    causes: Sequence[Cause] | None = None,
    *,
    points: range | None = None,
    shaded: Cause | None = None,
    with_fit: bool = False,
) -> Figure:
    """One effect at ``points`` of the timeline, by default all of the first subject.

    Each event among ``causes`` gets a lane with its windows. Those of ``shaded`` also lie behind
    the series. A long stretch is thinned out, and a lane then shows how often its windows hold.
    """
    design, colours = found.design, event_colours(found.causes)
    points = points or design.timeline.points_of(0)
    causes = found.causes[:_MOST_CAUSES] if causes is None else causes
    stretch = _Stretch(found, points)
    events = {cause.event: cause for cause in causes}
    lanes = list(events)

    traces = []
    for cause in causes:
        lane, colour = lanes.index(cause.event), colours[cause.event]
        holds = design.holds(cause, points)
        strength = 0.45 if design.windows.index(cause.window) % 2 else 0.8
        bars = stretch.bars(holds)
        heights = [-0.76 * share for share in bars["y"]]
        look = {"color": colour, "opacity": strength}
        traces.append(bars | {"y": heights, "base": lane + 0.38, "yaxis": "y3", "marker": look})
        if cause == shaded and not stretch.is_thinned:
            traces.append(bars | {"marker": {"color": colour, "opacity": 0.16}, "yaxis": "y2"})
    for lane, cause in enumerate([] if stretch.is_thinned else events.values()):
        at = design.occurs(cause, points)
        if at.mean() > _DENSE:
            continue
        tick = {"symbol": "line-ns", "size": 9, "line": {"color": palette.INK, "width": 1.5}}
        x = stretch.on_axis(stretch.x[at])
        traces.append(scatter(x, [lane] * len(x), "markers", marker=tick, yaxis="y3"))
    traces += stretch.lines(found.measured(effect), label(effect, 30), palette.INK)
    if with_fit:
        traces += stretch.lines(found.fitted(effect), "from the impacts", palette.SERIES[4])

    low, locked = min(0.095 * len(lanes), 0.5), {"fixedrange": True}
    reach = stretch.on_axis(stretch.x[[0, -1]] + np.array([-0.5, 0.5]) * stretch.step)
    ticks = category_axis(map(event_label, events.values()), tickfont={"size": 10})
    return figure(
        traces,
        barmode="overlay",
        showlegend=False,
        hovermode="x",
        xaxis={**stretch.axis, **locked, "range": reach, "anchor": "y3", "zeroline": False},
        yaxis={"domain": [low + 0.03, 1], "zeroline": False, "nticks": 5, **locked},
        yaxis2={"overlaying": "y", "range": [0, 1], "visible": False, **locked},
        yaxis3={**ticks, "domain": [0, low], "range": [len(lanes) - 0.5, -0.5], **locked},
    )


class _Stretch:
    """Consecutive points of one subject. ``x`` is in milliseconds if the times are dates."""

    def __init__(self, found: Impacts, points: range) -> None:
        timeline = found.design.timeline
        self._part = slice(points.start, points.stop)
        times, ticks = timeline.times[self._part], timeline.ticks[self._part]
        self.axis: dict[str, Any] = {"type": "linear"}
        if isinstance(times, pd.DatetimeIndex):
            times = (times.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1)
            self.axis = {"type": "date"}
        elif isinstance(times, pd.TimedeltaIndex):
            times = times / pd.Timedelta(hours=1)
            self.axis["ticksuffix"] = " h"
        self.x: Floats = times.to_numpy(float)
        self.step = float(np.median(np.diff(self.x) / np.diff(ticks))) if len(ticks) > 1 else 1.0
        self.is_thinned = len(ticks) > 2 * _BUCKETS
        self._size = -(-len(ticks) // _BUCKETS) if self.is_thinned else 1
        self._starts: Integers = np.arange(0, len(ticks), self._size)
        self._lasts = np.minimum(self._starts + self._size, len(ticks)) - 1
        self._ticks = ticks

    def on_axis(self, x: Floats) -> list[Any]:
        if self.axis["type"] == "date":  # plotly would read plain numbers in the browser's zone
            return list(np.datetime_as_string(x.astype("datetime64[ms]"), "auto").tolist())
        return list(x.tolist())

    def bars(self, holds: Booleans) -> Trace:
        """A bar for each run of times or, if thinned out, for the share of each bucket."""
        if self.is_thinned:
            first, last = self._starts, self._lasts
            shares = np.add.reduceat(holds, first, dtype=float) / (last - first + 1)
            first, last, shares = first[shares > 0], last[shares > 0], shares[shares > 0]
        else:
            continues = holds[1:] & holds[:-1] & (np.diff(self._ticks) == 1)
            first = np.flatnonzero(holds & ~np.r_[False, continues])
            last = np.flatnonzero(holds & ~np.r_[continues, False])
            shares = np.ones(len(first))
        return {
            "type": "bar",
            "x": self.on_axis((self.x[first] + self.x[last]) / 2),
            "y": shares.round(2).tolist(),
            "width": (self.x[last] - self.x[first] + self.step).tolist(),
            "hoverinfo": "skip",
        }

    def lines(self, series: Floats, name: str, colour: str) -> list[Trace]:
        """The line, broken at gaps, and a dot for each value that has no neighbour."""
        values, x, ticks = series[self._part], self.x, self._ticks
        if self.is_thinned:
            ends = [extreme.reduceat(values, self._starts) for extreme in (np.fmin, np.fmax)]
            values = np.column_stack(ends).ravel()
            at = np.column_stack([self._starts, self._lasts]).ravel()
            x, ticks = x[at], ticks[at]
        gaps = np.flatnonzero(np.diff(ticks) > 3 * self._size - 2) + 1
        x, values = np.insert(x, gaps, x[gaps - 1]), np.insert(values, gaps, np.nan)
        is_blank = np.pad(np.isnan(values), 1, constant_values=True)
        lone = ~is_blank[1:-1] & is_blank[2:] & is_blank[:-2]
        line = {"color": colour, "width": 0.8 if self.is_thinned else 1.4}
        hover = {"name": name, "hoverinfo": "all", "hovertemplate": "%{y:.5g}"}
        dot = {"color": colour, "size": 3.5}
        return [
            scatter(self.on_axis(x), values.tolist(), "lines", line=line, **hover),
            scatter(self.on_axis(x[lone]), values[lone].tolist(), "markers", marker=dot),
        ]
