"""The problem that several panels show, with what is selected and what is half typed in it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

from causalprism.model.network import Network
from causalprism.problems.examples import example, without_outdated_story
from causalprism.problems.pending_rows import PendingRows
from causalprism.problems.problem import Problem
from causalprism_widgets.panel import Group, trait
from causalprism_widgets.store import Version, WorkStore
from causalprism_widgets.view import View


def _as_problem(given: Problem | Network) -> Problem:
    return given if isinstance(given, Problem) else Problem(given)


class Store(WorkStore[Problem]):
    """Panels that share a store stay in step. Set ``problem`` to change them all from Python."""

    def __init__(self, problem: Problem | Network) -> None:
        super().__init__(_as_problem(problem))
        self.pending: dict[str, PendingRows] = {}
        """What was last typed into each node's CPD."""
        self._node: str | None = None
        self._component: int | None = None

    @classmethod
    def of(cls, given: Shown) -> Store:
        if isinstance(given, Store):
            return given
        return cls(example("C.2") if given is None else given)

    @property
    def problem(self) -> Problem:
        return self.value

    @problem.setter
    def problem(self, given: Problem | Network) -> None:
        """With the same nodes it is an edit, so the selection and the step stay."""
        problem = _as_problem(given)
        if problem.network.names == self.value.network.names:
            super().edit(lambda _: problem)
        else:
            self.open(problem)

    @property
    def node(self) -> str | None:
        """The selected node. Unless the network is empty, there always is one."""
        network = self.problem.network
        return self._node if self._node in network else next(reversed(network.order), None)

    @property
    def component(self) -> int | None:
        """The place of the component whose values are being picked."""
        index = self._component
        return index if index is not None and index < len(self.problem.components) else None

    @property
    def unapplied(self) -> dict[str, PendingRows]:
        """The nodes that have red rows: typed in, but not part of the problem."""
        network = self.problem.network
        return {
            name: rows
            for name, rows in self.pending.items()
            if rows.faults and name in network and rows.fit(network[name])
        }

    def edit(self, change: Callable[[Problem], Problem], *, gesture: Hashable = None) -> None:
        super().edit(lambda old: without_outdated_story(old, change(old)), gesture=gesture)

    def resume(self, version: Version[Problem], *, can_undo: bool) -> None:
        self._node = self._component = None
        super().resume(version, can_undo=can_undo)

    def select_node(self, name: str) -> None:
        self._node = self.problem.network[name].name
        self.notify()

    def select_component(self, index: int | None) -> None:
        self._component = index
        self.notify()

    def notify(self) -> None:
        self._component = self.component
        super().notify()


Shown: TypeAlias = Problem | Network | Store | None
"""What a panel may be given. A pgmpy model counts as a network, and None as Example C.2."""


class ProblemTraits:
    """The traits of whatever shows a store's problem."""

    store: Store

    @trait
    def problem(self) -> Problem:
        return self.store.problem

    @problem.setter
    def problem(self, problem: Problem) -> None:
        self.store.problem = problem

    @trait
    def node(self) -> str | None:
        """The name of the selected node."""
        return self.store.node

    @node.setter
    def node(self, name: str) -> None:
        self.store.select_node(name)

    @trait
    def component(self) -> int | None:
        """The place in ``problem.components`` of the selected target, if there is one."""
        return self.store.component

    @component.setter
    def component(self, index: int | None) -> None:
        self.store.select_component(index)


class ProblemPanel(ProblemTraits, View):
    def __init__(self, problem: Shown, css_class: str, **widget: Any) -> None:
        self.store = Store.of(problem)
        super().__init__(css_class, **widget)
        self.follow(self.store)


class ProblemGroup(ProblemTraits, Group):
    """Subclasses set ``store``, and give it to their panels."""
