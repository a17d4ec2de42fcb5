"""Each changed node's distribution in the baseline, against that in the rows that were hit."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from causalprism.errors import InputError
from causalprism.mixtures.likelihood import Estimate
from causalprism.mixtures.likelihood.reporting.profiles import Profile
from causalprism.mixtures.result import Result
from causalprism.phrases import listing
from causalprism_widgets import numerals, palette
from causalprism_widgets.figures.bars import percent, sentence
from causalprism_widgets.figures.style import HIDDEN_AXIS, Figure, Trace, figure, label, scatter
from causalprism_widgets.palette import Colours

_MOST_TARGETS = 4
"""For one node. More curves than this hide each other."""
_MOST_COLUMNS = 3
_PANEL_HEIGHT = 150
_SHARES = {"tickformat": ".0%", "nticks": 3, "fixedrange": True}
_DIGITS = (1, 3, 2, 5, 4, 6, 8, 1.5)


def changed_nodes(
    result: Result,
    colours: Colours | None = None,
    *,
    nodes: Sequence[str] | None = None,
    legend: bool = True,
) -> Figure:
    """A panel for each node with a leading change, or for some ``nodes`` among them."""
    if not isinstance(result, Estimate):
        raise InputError("Only the likelihood method says which rows each target hit.")
    colours = colours or Colours.of_mixtures([result.mixture])
    profiles = {one.node: one for one in result.profiles}
    if unknown := [node for node in nodes or () if node not in profiles]:
        drawn = listing(profiles, most=len(profiles)) or "none"
        raise InputError(f"The result has no distribution of {listing(unknown)}; it has {drawn}.")
    shown = [profiles[node] for node in nodes or profiles]
    if not shown:
        return sentence("No node was changed in any row.")
    columns = min(len(shown), _MOST_COLUMNS)
    rows = math.ceil(len(shown) / columns)
    traces: list[Trace] = []
    layout: dict[str, Any] = {}
    for place, profile in enumerate(shown):
        own, (row, column) = str(place + 1 if place else ""), divmod(place, columns)
        across = [(column + 0.16 * bool(column)) / columns, (column + 1) / columns]
        down = [max(0, 1 - (row + 0.68) / (rows - 0.32)), 1 - row / (rows - 0.32)]
        layout[f"xaxis{own}"] = {**_axis(profile), "domain": across, "anchor": f"y{own}"}
        layout[f"yaxis{own}"] = {
            **(_SHARES if profile.states else HIDDEN_AXIS),
            "domain": down,
            "anchor": f"x{own}",
            "rangemode": "tozero",
        }
        samples = [(usual_name(result), palette.NO_INTERVENTION, profile.baseline)]
        for component in drawn_components(profile):
            target = result.mixture.targets[component]
            samples.append((target.brief(), colours(target), profile.hit[component]))
        named = {trace["name"] for trace in traces}
        for number, (name, colour, shares) in enumerate(samples):
            draw = _bars if profile.states else _outline
            look = draw(profile, shares, colour, label(name, 60), is_usual=not number)
            names = {"name": label(name, 40), "legendgroup": label(name, 40)}
            axes = {"xaxis": f"x{own}", "yaxis": f"y{own}"}
            traces.append(look | names | axes | {"showlegend": names["name"] not in named})
    height = _PANEL_HEIGHT * rows + 30 * legend
    return figure(traces, height=height, showlegend=legend, margin={"b": 40}, **layout)


def usual_name(result: Result) -> str:
    return "baseline" if result.baseline_rows else "rows that left the node alone"


def drawn_components(profile: Profile) -> list[int]:
    """The places in the mixture of the heaviest targets that change the node."""
    return sorted(profile.hit)[:_MOST_TARGETS]


def _outline(
    profile: Profile, shares: Sequence[float], colour: str, name: str, *, is_usual: bool
) -> Trace:
    # Bins that widen are drawn alike, as on a log scale, which could not show 0 or less.
    places = range(len(profile.edges)) if profile.is_log else profile.edges
    edges, widths = [float(f"{x:.6g}") for x in places], np.diff(places)
    heights = (np.divide(shares, widths) * widths.min()).round(4).tolist()
    bins = zip(itertools.pairwise(map(numerals.rounded, profile.edges)), shares, strict=True)
    notes = [f"{low} to {high}: {label(percent(share))}" for (low, high), share in bins]
    return scatter(
        [edges[0], *edges, edges[-1]],
        [0, *heights, heights[-1], 0],
        "lines",
        line={"color": colour, "shape": "hv", "width": 0 if is_usual else 1.6},
        fill="tozeroy",
        fillcolor=palette.faded(colour, 0.45 if is_usual else 0.14),
        text=[notes[0], *notes, notes[-1], notes[-1]],
        hovertemplate=f"{name}<br>%{{text}}<extra></extra>",
        hoverinfo="text",
    )


def _bars(
    profile: Profile, shares: Sequence[float], colour: str, name: str, *, is_usual: bool
) -> Trace:
    pairs = zip(profile.states, shares, strict=True)
    return {
        "type": "bar",
        "x": list(range(len(shares))),
        "y": [round(share, 4) for share in shares],
        "marker": {"color": palette.faded(colour, 0.55) if is_usual else colour},
        "hoverinfo": "text",
        "hovertext": [f"{name}<br>{label(s, 40)}: {label(percent(share))}" for s, share in pairs],
    }


def _axis(profile: Profile) -> Mapping[str, Any]:
    title = {"text": f"<b>{label(profile.node, 28)}</b>", "font": {"color": palette.INK}}
    look = {"title": title, "fixedrange": True, "showgrid": False, "zeroline": False}
    look |= {"showline": True, "tickangle": 0}
    if states := profile.states:
        places = list(range(0, len(states), math.ceil(len(states) / 8)))
        ticks = [label(states[place], 32 // len(places)) for place in places]
        return {**look, "tickvals": places, "ticktext": ticks}
    if not profile.is_log:
        return {**look, "nticks": 6}
    ticks_at = _round_numbers(profile.edges)
    return {**look, "tickvals": list(ticks_at), "ticktext": list(ticks_at.values())}


def _round_numbers(edges: Sequence[float]) -> dict[float, str]:
    """The roundest numbers that stay apart, by their places on an axis that counts the bins."""
    top = math.floor(math.log10(max(-edges[0], edges[-1])))
    ticks: dict[float, str] = {}
    for digit, power, sign in itertools.product(_DIGITS, range(top, top - 6, -1), (1, -1)):
        if edges[0] <= (value := sign * digit * 10.0**power) <= edges[-1]:
            place = round(float(np.interp(value, edges, range(len(edges)))), 2)
            if all(abs(place - other) > len(edges) / 7 for other in ticks):
                ticks[place] = numerals.rounded(value)
    return ticks
