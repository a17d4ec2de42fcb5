"""A recovered mixture beside the true one: their weights, and their distributions."""

from collections.abc import Mapping

import pandas as pd

from causalprism.model.mixture import Mixture, Target
from causalprism.phrases import assignments
from causalprism_widgets import numerals, palette
from causalprism_widgets.figures.style import (
    WIDE_LEGEND,
    Figure,
    category_axis,
    figure,
    label,
    scatter,
)
from causalprism_widgets.figures.targets import short_name
from causalprism_widgets.palette import Colours

_MOST_FALSE_TARGETS = 2
_MARKERS = (
    {"symbol": "circle", "size": 10, "color": "white", "line": {"color": palette.INK, "width": 2}},
    {
        "symbol": "diamond",
        "size": 9,
        "color": palette.ACCENT,
        "line": {"color": "white", "width": 1},
    },
)


def false_targets(true: Mixture, *found: Mixture) -> list[Target]:
    """The targets that were found but are not true, heaviest first."""
    false = {target: None for one in found for target in one.targets if not true.weight(target)}
    return sorted(false, key=lambda target: -max(one.weight(target) for one in found))


def true_against_found(
    true: Mixture, found: Mapping[str, Mixture], colours: Colours | None = None
) -> Figure:
    """A bar for each true weight, and a marker for each named estimate of it."""
    colours = colours or Colours.of_targets(true.targets)
    targets = [*true.targets, *false_targets(true, *found.values())[:_MOST_FALSE_TARGETS]]
    places = list(range(len(targets)))

    def notes(name: str, mixture: Mixture) -> list[str]:
        return [
            f"{label(t)}<br>{label(name)}: {numerals.plain(mixture.weight(t))}" for t in targets
        ]

    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": "true",
            "x": [true.weight(target) for target in targets],
            "y": places,
            "width": 0.6,
            "marker": {"color": [colours(target) for target in targets]},
            "hovertext": notes("true", true),
            "hoverinfo": "text",
        }
    ]
    for number, (name, mixture) in enumerate(found.items()):
        weights = [mixture.weight(target) for target in targets]
        look = {"marker": _MARKERS[number % len(_MARKERS)], "cliponaxis": False}
        traces.append(
            scatter(
                weights, places, "markers", name=label(name), hovertext=notes(name, mixture), **look
            )
        )
    ticks = (label(short_name(target), 34) for target in targets)
    return figure(
        traces,
        legend={**WIDE_LEGEND, "itemsizing": "constant"},
        xaxis={"title": {"text": "weight"}, "rangemode": "tozero", "fixedrange": True},
        yaxis=category_axis(
            ticks, range=[len(targets) - 0.5, -0.5], fixedrange=True, ticklabelstandoff=9
        ),
    )


def distributions(table: pd.DataFrame) -> Figure:
    """``table`` is from ``compare_distributions``. Its last column is drawn as markers."""
    nodes = [str(name) for name in table.index.names]
    settings = [dict(zip(nodes, states, strict=True)) for states in table.index]
    places = list(range(len(table)))
    traces = []
    for number, name in enumerate(table.columns):
        values = table[name].tolist()
        notes = [
            f"{label(assignments(setting), 90)}<br>{label(name)}: {numerals.plain(value)}"
            for setting, value in zip(settings, values, strict=True)
        ]
        trace = scatter(places, values, "markers", name=label(name), hovertext=notes)
        if number == len(table.columns) - 1:
            traces.append({**trace, "marker": _MARKERS[0], "cliponaxis": False})
        else:
            del trace["mode"]
            colour = palette.tinted(palette.ACCENT, 0.6) if number == 0 else palette.STRAY
            traces.append({**trace, "type": "bar", "marker": {"color": colour}})
    is_short = (
        len(nodes) <= 4 and len(table) * max(len(s) for row in table.index for s in row) <= 50
    )
    ticks = ("<br>".join(map(label, row)) if is_short else "" for row in table.index)
    title = f"values of {label(', '.join(nodes), 50)}" if is_short else "settings (hover to read)"
    # Left to find its own margins, plotly would draw the figure three times.
    lines = len(nodes) if is_short else 0
    return figure(
        traces,
        margin={"l": 62, "r": 8, "t": 30, "b": 36 + 16 * lines, "autoexpand": False},
        xaxis=category_axis(
            ticks, title={"text": title, "standoff": 12}, fixedrange=True, tickangle=0
        ),
        yaxis={
            "title": {"text": "probability"},
            "rangemode": "tozero",
            "fixedrange": True,
            "exponentformat": "power",
        },
    )
