"""The whole Workbench: five panels on one problem."""

import ipywidgets

from causalprism.problems.problem import Problem
from causalprism_widgets.stepper.lifting import LiftingStepper
from causalprism_widgets.workbench.canvas import Canvas
from causalprism_widgets.workbench.cpd import CpdGrid
from causalprism_widgets.workbench.mixture import MixtureEditor
from causalprism_widgets.workbench.store import Store
from causalprism_widgets.workbench.toolbar import Toolbar


class Workbench(ipywidgets.Box):  # type: ignore[misc]
    """Edit a problem and step through its recovery. Read or set ``problem`` at any time."""

    def __init__(self, problem: Problem | Store | None = None, *, keep_draft: bool = False) -> None:
        self.store = Store.of(problem)
        self.toolbar = Toolbar(self.store, keep_draft=keep_draft)
        self.canvas = Canvas(self.store)
        self.cpd = CpdGrid(self.store)
        self.mixture = MixtureEditor(self.store)
        self.stepper = LiftingStepper(self.store)
        panels = [self.toolbar, self.canvas, self.cpd, self.mixture, self.stepper]
        super().__init__(panels, _dom_classes=["cp-workbench", "cp-scope"])

    @property
    def problem(self) -> Problem:
        return self.store.problem

    @problem.setter
    def problem(self, problem: Problem) -> None:
        self.store.open(problem)
