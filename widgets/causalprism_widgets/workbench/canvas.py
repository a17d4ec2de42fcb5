"""The canvas, on which the network is drawn and targets are picked."""

from typing import Any

from causalprism.problems import mixture_edits as edits
from causalprism_widgets import palette
from causalprism_widgets.rendering import render
from causalprism_widgets.workbench.network_editor import NetworkEditor
from causalprism_widgets.workbench.store import Shown


class Canvas(NetworkEditor):
    """Click to add a node; drag it to move it, or onto another node to connect them."""

    template = "workbench/canvas.html"

    def __init__(self, problem: Shown = None, **widget: Any) -> None:
        super().__init__(problem, "cp-canvas", **widget)
        self.follow(self.store, self.forget_cycle)

    def render(self) -> str:
        problem, index = self.problem, self.component
        nodes: dict[str, dict[str, Any]] = {name: {} for name in problem.network.names}
        edges: dict[tuple[str, str], dict[str, Any]] = {edge: {} for edge in problem.network.edges}
        picked = None if index is None else problem.components[index]
        for name in self.store.unapplied:
            nodes[name]["kind"] = "fault"
        if self.node:
            nodes[self.node]["kind"] = "selected"
        if picked:
            for node in problem.network:
                nodes[node.name]["choices"] = node.states
            for name, state in picked.target.items():
                nodes[name] |= {"colour": palette.series(picked.colour), "value": state}
            edges |= {edge: {"kind": "cut"} for edge in edges if edge[1] in picked.target}
        work = self.store.present.work
        graph = self.drawing(problem.positions, nodes, edges, work, isPicking=bool(picked))
        return render(self.template, canvas=self, graph=graph, picked=picked)

    def on_deselect(self) -> None:
        self.store.select_component(None)

    def on_pick(self, name: str, state: str | None) -> None:
        if (index := self.component) is not None:
            self.store.edit(lambda problem: edits.set_value(problem, index, name, state))
