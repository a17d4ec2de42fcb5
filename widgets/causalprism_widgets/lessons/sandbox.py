"""The Workbench's editors on a given network, beside what exact lifting makes of the problem."""

from typing import Any

from causalprism.errors import InputError
from causalprism.mixtures.lifting import narration
from causalprism.problems.problem import Problem
from causalprism.problems.walkthrough import walk
from causalprism_widgets.figures.comparison import true_against_found
from causalprism_widgets.palette import Colours
from causalprism_widgets.rendering import render
from causalprism_widgets.view import Reply
from causalprism_widgets.workbench.canvas import Canvas
from causalprism_widgets.workbench.cpd import CpdGrid
from causalprism_widgets.workbench.mixture import MixtureEditor
from causalprism_widgets.workbench.store import ProblemGroup, ProblemPanel, Store


class GivenNetwork(Canvas):
    """A canvas on which values are picked, but the network stays as it is."""

    template = "lessons/given.html"

    def act(self, action: str, /, **args: Any) -> Reply | None:
        if action in ("select", "deselect", "pick", "move_node"):
            return super().act(action, **args)
        self.tell("This network is given. To draw your own, use the app's Workbench.")
        return None


class Recovery(ProblemPanel):
    """The last step of exact lifting alone, which follows each edit."""

    def __init__(self, store: Store) -> None:
        self._first = store.problem
        super().__init__(store, "cp-recovery")

    def render(self) -> str:
        problem = self.problem
        try:
            finish = walk(problem).finish
        except InputError as refusal:
            shown = {"heading": "No answer", "sentence": str(refusal), "tone": "none"}
            return render("lessons/recovery.html", weights=None, **shown)
        found = {"recovered": finish.mixture} if finish.mixture else {}
        return render(
            "lessons/recovery.html",
            heading=narration.heading(finish),
            sentence=finish.explanation,
            tone=finish.verdict,
            weights=true_against_found(problem.mixture, found, Colours.of_problem(problem)),
        )

    def on_reset(self) -> None:
        self.store.open(self._first)


class Sandbox(ProblemGroup):
    """Edit the mixture, and ``with_cpds`` the CPDs too, and see at once what comes back."""

    def __init__(self, problem: Problem, *, with_cpds: bool = False, **widget: Any) -> None:
        self.store = Store.of(problem)
        self.canvas = GivenNetwork(self.store)
        self.mixture = MixtureEditor(self.store)
        self.recovery = Recovery(self.store)
        cpds = [CpdGrid(self.store)] if with_cpds else []
        panels = [self.canvas, *cpds, self.mixture, self.recovery]
        super().__init__(panels, "cp-group cp-sandbox", **widget)
