"""The editor of the hidden mixture: its targets, their weights, and the two assumptions."""

from typing import Any

from causalprism.formats.number_entry import parse_number
from causalprism.model.assumptions import exclusion_faults, positivity_faults
from causalprism.model.network import require_nodes
from causalprism.problems import mixture_edits as edits
from causalprism_widgets import palette
from causalprism_widgets.rendering import render
from causalprism_widgets.workbench.store import ProblemPanel, Shown


class MixtureEditor(ProblemPanel):
    """A selected target's values are picked on the canvas, or from the menus under it."""

    heading = "Hidden mixture"

    def __init__(self, problem: Shown = None, **widget: Any) -> None:
        super().__init__(problem, "cp-mixture", **widget)

    def render(self) -> str:
        problem = self.problem
        return render(
            "workbench/mixture.html",
            heading=self.heading,
            problem=problem,
            selected=self.store.component,
            node=problem.network[self.store.node] if self.store.node else None,
            palette=palette,
            exclusion=exclusion_faults(problem.network, problem.mixture),
            positivity=positivity_faults(problem.network),
        )

    def on_add(self) -> None:
        require_nodes(self.problem.network)
        had_rest = self.problem.rest
        self.store.edit(edits.add_component)
        self.store.select_component(len(self.problem.components) - 1)
        if not had_rest:
            self.tell("The other weights were scaled down to make room.")

    def on_remove(self, index: int) -> None:
        self.store.edit(lambda problem: edits.remove_component(problem, index))
        self.store.select_component(None)

    def on_select(self, index: int) -> None:
        self.store.select_component(None if index == self.store.component else index)

    def on_select_node(self, value: str) -> None:
        self.store.select_node(value)

    def on_pick(self, index: int, name: str, value: str) -> None:
        self.store.edit(lambda problem: edits.set_value(problem, index, name, value or None))

    def on_slide(self, index: int, value: str) -> None:
        self.store.edit(
            lambda p: edits.set_weight(p, index, float(value)), gesture=("slide", index)
        )

    def on_weight(self, index: int, value: str) -> None:
        before = self.problem.components
        self.store.edit(lambda problem: edits.set_weight(problem, index, parse_number(value)))
        after = self.problem.components
        if before[:index] + before[index + 1 :] != after[:index] + after[index + 1 :]:
            self.tell("The other weights were scaled down, so that all of them sum to 1.")
