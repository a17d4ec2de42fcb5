"""The grid in which the selected node's CPD, states and parents are edited.

Its actions name no node or state, since a rename may be on its way when they are sent.
"""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from causalprism.model.network import Network, require_nodes
from causalprism.model.node import Node
from causalprism.problems import mixture_edits as edits
from causalprism.problems import network_edits
from causalprism.problems.pending_rows import PendingRows
from causalprism_widgets.rendering import render
from causalprism_widgets.workbench.network_editor import NetworkEditor
from causalprism_widgets.workbench.store import Shown

_CELLS_PER_PAGE = 120


class CpdGrid(NetworkEditor):
    """A row is applied once it sums to 1. Until then it stays as typed, and its fault is shown."""

    def __init__(self, problem: Shown = None, *, node: str | None = None, **widget: Any) -> None:
        self._pages: dict[str, int] = {}
        super().__init__(problem, "cp-cpd", **widget)
        if node is not None:
            self.node = node

    @property
    def selected(self) -> Node:
        require_nodes(self.problem.network)
        return self.problem.network[self.node or ""]

    @property
    def pending(self) -> PendingRows:
        rows = self.store.pending.get(self.selected.name)
        return rows if rows and rows.fit(self.selected) else PendingRows(self.selected.cpd)

    def render(self) -> str:
        network, name = self.problem.network, self.node
        if name is None:
            return render("workbench/cpd.html", node=None)
        node = network[name]
        size = max(4, _CELLS_PER_PAGE // len(node.states))
        page = max(0, min(self._pages.get(name, 0), (len(node.cpd) - 1) // size))
        self._pages = {name: page}
        rows = range(len(node.cpd))[page * size :][:size]
        return render(
            "workbench/cpd.html",
            network=network,
            node=node,
            pending=self.pending,
            rows=rows,
            settings=itertools.islice(network.parent_settings(name), rows.start, rows.stop),
            others=[other for other in network.names if other not in (name, *node.parents)],
            elsewhere=[other for other in self.store.unapplied if other != name],
        )

    def on_type(self, row: int, column: int, value: str) -> None:
        pending = self.pending
        self._apply(pending.with_rows({row: {**pending.cells.get(row, {}), column: value}}))

    def on_paste(self, row: int, column: int, value: str) -> None:
        lines = enumerate(value.strip("\r\n").splitlines(), start=row)
        cells = {place: dict(enumerate(line.split("\t"), start=column)) for place, line in lines}
        self._apply(self.pending.with_rows(cells).waiting())

    def on_leave_row(self) -> None:
        if self.node:
            self.store.pending[self.node] = self.pending.waiting()

    def on_normalise(self) -> None:
        if not self.pending.faults:
            self.tell("Every row already sums to 1.")
        self._apply(self.pending.normalised())

    def on_discard(self) -> None:
        self._apply(PendingRows(self.selected.cpd))

    def on_uniform(self) -> None:
        self.on_discard()
        self._edit(network_edits.make_uniform)

    def on_random(self) -> None:
        self._edit(network_edits.make_random, np.random.default_rng())

    def on_rename(self, value: str) -> None:
        self.on_rename_node(self.selected.name, value)

    def on_remove(self) -> None:
        self.on_remove_node(self.selected.name)

    def on_add_parent(self, value: str) -> None:
        if value:
            self.on_add_edge(value, self.selected.name)

    def on_remove_parent(self, parent: str) -> None:
        self.on_remove_edge(parent, self.selected.name)

    def on_add_state(self) -> None:
        self._edit(network_edits.add_state)

    def on_rename_state(self, column: int, value: str) -> None:
        name, state = self.selected.name, self.selected.states[column]
        self.store.edit(lambda problem: edits.rename_state(problem, name, state, value.strip()))

    def on_remove_state(self, column: int) -> None:
        name, state = self.selected.name, self.selected.states[column]
        users = sum(c.target.get(name) == state for c in self.problem.components)
        self.store.edit(lambda problem: edits.remove_state(problem, name, state))
        self.tell_of_targets(f"{name}={state}", users)

    def on_page(self, by: int) -> None:
        name = self.selected.name
        self._pages = {name: self._pages.get(name, 0) + by}

    def _edit(self, change: Callable[..., Network], *args: object) -> None:
        name = self.selected.name
        self.store.edit(lambda old: replace(old, network=change(old.network, name, *args)))

    def _apply(self, pending: PendingRows) -> None:
        if not pending.fit(self.selected):
            self._edit(network_edits.set_cpd, pending.cpd)
        self.store.pending[self.selected.name] = pending
        self.store.notify()
