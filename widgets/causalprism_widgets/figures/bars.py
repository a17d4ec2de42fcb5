"""The parts of a figure with a row for each share: its bars, their labels and their axes."""

from collections.abc import Iterable, Mapping
from typing import Any

from causalprism_widgets import palette
from causalprism_widgets.figures.style import (
    HIDDEN_AXIS,
    Figure,
    Trace,
    category_axis,
    figure,
    label,
    scatter,
)

MOST_ROWS = 60
MOST_COLUMNS = 24
NAME_TICKS = {
    "fixedrange": True,
    "showline": False,
    "ticks": "",
    "tickfont": {"color": palette.INK},
}
NOTE = {"xref": "paper", "yref": "paper", "showarrow": False}


def percent(share: float) -> str:
    """``45.2%``. A share that is small, but not nothing, never reads as 0."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace("100.0", "100")


def row_bars(spans: list[tuple[int, float, float]], colour: str | list[str], **more: Any) -> Trace:
    """``spans`` holds the row, start and length of each bar."""
    return {
        "type": "bar",
        "orientation": "h",
        "y": [row for row, _, _ in spans],
        "base": [start for _, start, _ in spans],
        "x": [length for _, _, length in spans],
        "width": 0.64,
        "marker": {"color": colour, "line": {"color": "white", "width": 0.5}},
        "hoverinfo": "text",
        **more,
    }


def totals(ends: Iterable[float], shares: list[float]) -> Trace:
    texts = [f" {label(percent(share))}" for share in shares]
    look = {"textposition": "middle right", "textfont": {"color": palette.INK}, "cliponaxis": False}
    return scatter(ends, range(len(texts)), "text", text=texts, **look)


def share_axis(title: str, reach: float, **more: Any) -> dict[str, Any]:
    step = next(step for step in (0.001, 0.005, 0.02, 0.05, 0.1, 0.25, 0.5) if reach <= 5.2 * step)
    ticks = [step * place for place in range(6) if step * place <= 1]
    look = {"tickvals": ticks, "tickformat": ".1~%", "tickangle": 0, "fixedrange": True}
    return {"title": {"text": title}, "range": [0, reach], **look, **more}


def row_axis(labels: Iterable[str], rows: int) -> Mapping[str, Any]:
    return category_axis(labels, range=[rows - 0.5, -0.5], **NAME_TICKS)


def row_height(rows: int) -> int:
    return 30 if rows <= 8 else 24 if rows <= 20 else 19


def sentence(text: str) -> Figure:
    note = {"text": text, **NOTE}
    return figure([], height=90, xaxis=HIDDEN_AXIS, yaxis=HIDDEN_AXIS, annotations=[note])
