"""The canvas, on which the network is drawn and targets are picked."""

from typing import Any

from causalprism.model.graphs import CycleError
from causalprism.problems import mixture_edits as edits
from causalprism.problems.network_edits import unused_name
from causalprism.problems.problem import Problem
from causalprism_widgets import graphs, palette
from causalprism_widgets.rendering import render
from causalprism_widgets.workbench.network_actions import NetworkPanel
from causalprism_widgets.workbench.store import Store


class Canvas(NetworkPanel):
    """Click to add a node; drag it to move it, or onto another node to connect them."""

    template = "workbench/canvas.html"

    def __init__(self, problem: Problem | Store | None = None) -> None:
        self.is_large = False
        self._cycle: list[str] = []
        self._layouts = 0
        super().__init__(problem, "cp-canvas")
        self.store.watch(self._cycle.clear)

    def render(self) -> str:
        problem, index = self.problem, self.store.component
        nodes: dict[str, dict[str, Any]] = {name: {} for name in problem.network.names}
        edges: dict[tuple[str, str], dict[str, Any]] = {edge: {} for edge in problem.network.edges}
        picked = None if index is None else problem.components[index]
        if self.store.node:
            nodes[self.store.node]["kind"] = "selected"
        if picked:
            for node in problem.network:
                nodes[node.name]["choices"] = node.states
            for name, state in picked.target.items():
                nodes[name] |= {"colour": palette.series(picked.colour), "value": state}
            edges |= {edge: {"kind": "cut"} for edge in edges if edge[1] in picked.target}
        graphs.mark_cycle(self._cycle, nodes, edges)
        view = f"{self.store.openings} {self._layouts}"
        graph = graphs.drawing(
            problem.positions, edges, nodes, edges, view=view, isPicking=bool(picked)
        )
        return render(self.template, canvas=self, graph=graph, picked=picked)

    def on_add_node(self, x: float | None = None, y: float | None = None) -> None:
        name = unused_name("V", self.problem.network)
        at = None if x is None or y is None else (x, y)
        self.store.edit(lambda problem: edits.add_node(problem, name, at))
        self.store.select_node(name)

    def on_move_node(self, name: str, x: float, y: float) -> None:
        self.store.edit(lambda p: edits.move_node(p, name, (x, y)), gesture=("move", name))

    def on_add_edge(self, source: str, target: str) -> None:
        try:
            super().on_add_edge(source, target)
        except CycleError as refusal:
            self._cycle[:] = refusal.cycle
            raise

    def on_select(self, name: str) -> None:
        self.store.select_node(name)

    def on_deselect(self) -> None:
        self.store.select_component(None)

    def on_pick(self, name: str, state: str | None) -> None:
        if (index := self.store.component) is not None:
            self.store.edit(lambda problem: edits.set_value(problem, index, name, state))

    def on_lay_out(self) -> None:
        self._layouts += 1
        self.store.edit(edits.lay_out)

    def on_resize(self) -> None:
        self.is_large = not self.is_large
