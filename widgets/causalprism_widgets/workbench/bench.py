"""The whole Workbench: five panels on one problem."""

from typing import Any

from causalprism.mixtures.lifting.steps import Finish
from causalprism_widgets.panel import trait
from causalprism_widgets.stepper.base import WithStepper
from causalprism_widgets.stepper.lifting import LiftingStepper
from causalprism_widgets.workbench.canvas import Canvas
from causalprism_widgets.workbench.cpd import CpdGrid
from causalprism_widgets.workbench.mixture import MixtureEditor
from causalprism_widgets.workbench.store import ProblemGroup, Shown, Store
from causalprism_widgets.workbench.toolbar import Toolbar


class Workbench(WithStepper, ProblemGroup):
    """Edit a problem and step through its recovery."""

    def __init__(self, problem: Shown = None, *, keep_draft: bool = False, **widget: Any) -> None:
        self.store = Store.of(problem)
        self.toolbar = Toolbar(self.store, keep_draft=keep_draft)
        self.canvas = Canvas(self.store)
        self.cpd = CpdGrid(self.store)
        self.mixture = MixtureEditor(self.store)
        self.stepper: LiftingStepper = LiftingStepper(self.store)
        panels = [self.toolbar, self.canvas, self.cpd, self.mixture, self.stepper]
        super().__init__(panels, "cp-workbench cp-scope", **widget)

    @trait
    def result(self) -> Finish | None:
        return self.stepper.result
