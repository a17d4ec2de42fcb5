"""The grid in which the selected node's CPD, states and parents are edited."""

import itertools
from collections.abc import Iterable

import numpy as np

from causalprism.errors import InputError
from causalprism.formats.typed import check_sum, typed_row
from causalprism.model.node import Node
from causalprism.phrases import plural
from causalprism.problems import mixture_edits as edits
from causalprism.problems import network_edits
from causalprism.problems.problem import Problem
from causalprism_widgets.rendering import render
from causalprism_widgets.workbench.network_actions import NetworkPanel
from causalprism_widgets.workbench.store import Store

_CELLS_PER_PAGE = 120


class CpdGrid(NetworkPanel):
    """A row is applied once it sums to 1. Until then it stays as typed, and its fault is shown."""

    def __init__(self, problem: Problem | Store | None = None, *, node: str | None = None) -> None:
        self.typed: dict[int, dict[int, str]] = {}
        self.faults: dict[int, str] = {}
        self._page = 0
        self._shown: Node | None = None
        super().__init__(problem, "cp-cpd")
        if node is not None:
            self.store.select_node(self.problem.network[node].name)

    def render(self) -> str:
        network, name = self.problem.network, self.store.node
        if name is None:
            return render("workbench/cpd.html", node=None)
        node = self._node(name)
        size = max(4, _CELLS_PER_PAGE // len(node.states))
        self._page = max(0, min(self._page, (len(node.cpd) - 1) // size))
        rows = range(len(node.cpd))[self._page * size :][:size]
        return render(
            "workbench/cpd.html",
            grid=self,
            node=node,
            rows=rows,
            settings=itertools.islice(network.parent_settings(name), rows.start, rows.stop),
            others=[other for other in network.names if other not in (name, *node.parents)],
        )

    def on_type(self, name: str, row: int, column: int, value: str) -> None:
        self._check_fits(self._node(name), row + 1, column + 1)
        self.typed.setdefault(row, {})[column] = value
        self._apply(name, [row])

    def on_paste(self, name: str, row: int, column: int, value: str) -> None:
        block = [line.split("\t") for line in value.strip("\r\n").splitlines()]
        self._check_fits(self._node(name), row + len(block), column + max(map(len, block)))
        for place, cells in enumerate(block, start=row):
            self.typed[place] = dict(enumerate(cells, start=column))
        self._apply(name, range(row, row + len(block)))
        self.on_leave_row()

    def on_leave_row(self) -> None:
        self.typed = {row: cells for row, cells in self.typed.items() if row in self.faults}

    def on_normalise(self, name: str) -> None:
        cpd = self._node(name).cpd.copy()
        if not self.faults:
            self.tell("Every row already sums to 1.")
        for row in self.faults:
            cpd[row] = typed_row(cpd[row], self.typed[row])
        cpd[list(self.faults)] = network_edits.scaled_to_one(cpd[list(self.faults)])
        self.on_discard()
        self.edit_network(lambda network: network_edits.set_cpd(network, name, cpd))

    def on_discard(self) -> None:
        self.typed, self.faults = {}, {}

    def on_uniform(self, name: str) -> None:
        self.on_discard()
        self.edit_network(lambda network: network_edits.make_uniform(network, name))

    def on_random(self, name: str) -> None:
        rng = np.random.default_rng()
        self.edit_network(lambda network: network_edits.make_random(network, name, rng))

    def on_add_parent(self, name: str, value: str) -> None:
        if value:
            self.on_add_edge(value, name)

    def on_add_state(self, name: str) -> None:
        self.edit_network(lambda network: network_edits.add_state(network, name))

    def on_rename_state(self, name: str, state: str, value: str) -> None:
        self.store.edit(lambda problem: edits.rename_state(problem, name, state, value.strip()))

    def on_remove_state(self, name: str, state: str) -> None:
        users = sum(c.target.get(name) == state for c in self.problem.components)
        self.store.edit(lambda problem: edits.remove_state(problem, name, state))
        if users:
            self.store.select_component(None)
            targets = plural(users, "target")
            self.tell(f"{name}={state} was also taken out of {targets}. Undo brings it back.")

    def on_page(self, by: int) -> None:
        self._page += by

    def _node(self, name: str) -> Node:
        """The node, after dropping whatever was typed for another one, or for an older CPD."""
        node = self.problem.network[name]
        if node != self._shown:
            self.on_discard()
            self._page *= self._shown is not None and self._shown.name == name
            self._shown = node
        return node

    def _check_fits(self, node: Node, rows: int, columns: int) -> None:
        if rows > len(node.cpd) or columns > len(node.states):
            raise InputError(
                f"That reaches to row {rows} and column {columns}, but the CPD of {node.name} has "
                f"{plural(len(node.cpd), 'row')} and {plural(len(node.states), 'column')}."
            )

    def _apply(self, name: str, rows: Iterable[int]) -> None:
        cpd = self.problem.network[name].cpd.copy()
        for row in rows:
            try:
                values = typed_row(cpd[row], self.typed[row])
                check_sum(values)
            except InputError as fault:
                self.faults[row] = str(fault)
            else:
                cpd[row] = values
                self.faults.pop(row, None)
        self.edit_network(lambda network: network_edits.set_cpd(network, name, cpd))
        self._shown = self.problem.network[name]
