"""The edits of nodes and edges that both the canvas and the CPD grid offer."""

from collections.abc import Callable
from dataclasses import replace

from causalprism.model.network import Network
from causalprism.phrases import plural
from causalprism.problems import mixture_edits as edits
from causalprism.problems import network_edits
from causalprism_widgets.workbench.store import ProblemPanel


class NetworkPanel(ProblemPanel):
    def edit_network(self, change: Callable[[Network], Network]) -> None:
        self.store.edit(lambda problem: replace(problem, network=change(problem.network)))

    def on_rename_node(self, name: str, value: str) -> None:
        self.store.edit(lambda problem: edits.rename_node(problem, name, value.strip()))
        self.store.select_node(value.strip())

    def on_remove_node(self, name: str) -> None:
        users = sum(name in component.target for component in self.problem.components)
        self.store.edit(lambda problem: edits.remove_node(problem, name))
        if users:
            self.store.select_component(None)
            self.tell(
                f"{name} was also taken out of {plural(users, 'target')}. Undo brings it back."
            )

    def on_add_edge(self, source: str, target: str) -> None:
        self.edit_network(lambda network: network_edits.add_edge(network, source, target))
        self.store.select_node(target)

    def on_remove_edge(self, source: str, target: str) -> None:
        self.edit_network(lambda network: network_edits.remove_edge(network, source, target))
