"""The edits of a problem's nodes and edges, which both the canvas and the CPD grid offer."""

from collections.abc import Callable, Hashable

from causalprism.phrases import plural
from causalprism.problems import mixture_edits
from causalprism.problems.network_edits import unused_name
from causalprism.problems.problem import Problem
from causalprism_widgets.graph_editor import GraphEditor
from causalprism_widgets.workbench.store import ProblemPanel


class NetworkEditor(ProblemPanel, GraphEditor[Problem]):
    edits = mixture_edits

    def edit_graph(self, change: Callable[[Problem], Problem], gesture: Hashable = None) -> None:
        self.store.edit(change, gesture=gesture)

    def new_node(self) -> str:
        return unused_name("V", self.problem.network)

    def on_select(self, name: str) -> None:
        self.store.select_node(name)

    def on_rename_node(self, name: str, value: str) -> None:
        super().on_rename_node(name, value)
        if name in self.store.pending:
            self.store.pending[value.strip()] = self.store.pending.pop(name)

    def on_remove_node(self, name: str) -> None:
        users = sum(name in component.target for component in self.problem.components)
        super().on_remove_node(name)
        self.tell_of_targets(name, users)

    def on_add_edge(self, source: str, target: str) -> None:
        super().on_add_edge(source, target)
        self.on_select(target)

    def tell_of_targets(self, removed: str, users: int) -> None:
        if users:
            self.store.select_component(None)
            targets = plural(users, "target")
            self.tell(f"{removed} was also taken out of {targets}. Undo brings it back.")
