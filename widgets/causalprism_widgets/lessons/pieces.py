"""Pieces for any notebook: a figure, a row of panels, and things to take away."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets

from causalprism.problems.problem import Problem
from causalprism.problems.saved import problem_to_link
from causalprism_widgets import links, notebooks
from causalprism_widgets.figures.style import Figure
from causalprism_widgets.lessons.explorable import Explorable, Knob
from causalprism_widgets.panel import Group
from causalprism_widgets.rendering import render
from causalprism_widgets.stepper.handout import handout
from causalprism_widgets.view import Download, View, file_name


class Plot(Explorable):
    """A plotly figure, drawn with the one copy of plotly.js that all panels share.

    Given a function that makes the figure, each keyword becomes a slider over its values, which
    starts at the last: ``Plot(draw, "Weights", rows=[100, 1000])``.
    """

    template = "lessons/plot.html"

    def __init__(
        self,
        figure: Figure | Callable[..., Figure],
        title: str,
        *,
        layout: Any = None,
        **sliders: Sequence[Any],
    ) -> None:
        self._draw = figure if callable(figure) else lambda: figure
        self.title = title
        knobs = {
            name: Knob(name, list(stops), stops[-1], _written) for name, stops in sliders.items()
        }
        super().__init__(**knobs, **({"layout": layout} if layout else {}))

    def render(self) -> str:
        return render(self.template, panel=self, figure=self._draw(**self.values))


def _written(value: object) -> str:
    return f"{value:,}" if isinstance(value, int | float) else str(value)


def side_by_side(*panels: ipywidgets.Widget) -> Group:
    """Panels in one row, in equal widths."""
    return Group(panels, "cp-group cp-beside")


class SaveFile(View):
    """A button that downloads a file from where the kernel runs."""

    def __init__(self, path: Path, **widget: Any) -> None:
        self._file = Download(path.name, path.read_bytes())
        super().__init__("cp-takeaway", **widget)

    def render(self) -> str:
        return render("lessons/takeaway.html", label=f"Download {self._file.name}", link=None)

    def on_download(self) -> Download:
        return self._file


class TakeAway(View):
    """A problem's handout and, on a lesson's Voilà page, a link to it in the Workbench."""

    def __init__(self, problem: Problem, **widget: Any) -> None:
        self.problem = problem
        super().__init__("cp-takeaway", **widget)

    def render(self) -> str:
        link = f"../{notebooks.APP}{links.PROBLEM}{problem_to_link(self.problem)}"
        return render("lessons/takeaway.html", label="Download the handout", link=link)

    def on_download(self) -> Download:
        name = file_name(f"{self.problem.title} handout", ".html")
        return Download(name, handout(self.problem).encode())
